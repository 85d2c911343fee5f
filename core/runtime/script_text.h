/* Converts the characters of a script's string to UTF-8. */
#pragma once

#include "core/base/text.h"

/*
 * Appends `size` bytes of characters that take `unit` bytes each: 1 (Latin-1), 2 or 4. U+DC80 to
 * U+DCFF become the bytes that they stand for in Python's file names, so the result may be invalid
 * UTF-8. NUL, other surrogates and values beyond Unicode become U+FFFD. Any other unit appends
 * nothing.
 */
void script_text_add(struct buffer *utf8, const void *data, size_t size, unsigned unit);
