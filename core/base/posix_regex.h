/* Translates POSIX extended regular expressions, with GNU's escapes, to PCRE2's syntax. */
#pragma once

#include "core/base/text.h"

/* Appends to `out`. Returns NULL, or the reason why `in` is invalid; PCRE2 finds the others. */
const char *posix_regex_translate(const char *in, bool ignores_case, struct buffer *out);
