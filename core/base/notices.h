/*
 * What the user should be told: a fallback, a loss, a missing name and its fix. Any thread adds
 * notices; only tui/ shows them. Each text is kept once, and is safe for a terminal.
 */
#pragma once

#include "core/base/error.h"

struct notices;

never_null struct notices *notices_create(void);
void notices_destroy(struct notices *notices);

/* It takes a lock and formats, so not for every sample. A NULL `notices` discards the text. */
void notice(struct notices *notices, const char *format, ...) printf_like(2, 3);

/* Tells of an error that the run survives, and destroys it. NULL is no error. */
void notice_error(struct notices *notices, struct error *error);

size_t notices_count(struct notices *notices);

/* Oldest first. The text lives as long as `notices`. */
const char *notices_get(struct notices *notices, size_t position);
