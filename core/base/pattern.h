/*
 * A search or filter pattern: a POSIX extended regular expression that ignores case unless it has a
 * capital. It also matches as plain text, so "libstdc++" and "operator[]" need no escapes.
 * Matching changes a pattern's scratch state, so only one thread may use it at a time.
 */
#pragma once

#include "core/base/notices.h"

struct pattern;

/* Never fails: an invalid expression, such as one that is half typed, matches as plain text. */
never_null struct pattern *pattern_create(const char *text);
void pattern_destroy(struct pattern *pattern);

/* Makes the pattern warn when a match exceeds the time or memory limit, and so fails. */
never_null struct pattern *pattern_report_to(struct pattern *pattern, struct notices *notices);

/* Returns a usage error if `text` is not a valid expression, or is too large to compile. */
must_check struct error *pattern_check(const char *text);

bool pattern_matches(const struct pattern *pattern, const char *text);

/* Whether it matches the name or any alias. `aliases` is NULL, or has one on each line. */
bool pattern_matches_name(const struct pattern *pattern, const char *name, const char *aliases);

/* Finds the bytes to highlight: the leftmost, longest match. False if it cannot be located. */
bool pattern_find(const struct pattern *pattern, const char *text, size_t *start, size_t *end);

/* Returns an expression that matches only `text`. The caller frees it. */
never_null char *pattern_exact(const char *text);
