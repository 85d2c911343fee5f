/*
 * What the user searches and filters with: an extended regular expression that ignores case unless
 * it has a capital. It also matches as plain text, so "libstdc++" and "operator[]" just work.
 */
#pragma once

#include "core/base/error.h"

struct pattern;

/* Never fails: text that is no valid expression, as while it is being typed, is plain text. */
never_null struct pattern *pattern_create(const char *text);
void pattern_destroy(struct pattern *pattern);

/* A usage error if `text` is no valid expression. */
must_check struct error *pattern_check(const char *text);

bool pattern_matches(const struct pattern *pattern, const char *text);

/* Whether it matches the name or any one of the aliases, which are NULL or one a line. */
bool pattern_matches_name(const struct pattern *pattern, const char *name, const char *aliases);

/* As pattern_matches, and gives the bytes of the match. */
bool pattern_find(const struct pattern *pattern, const char *text, size_t *start, size_t *end);

/* An expression that matches `text` and nothing else. The caller frees it. */
never_null char *pattern_exact(const char *text);
