/* Building text, and making untrusted text safe to show. */
#pragma once

#include "core/base/vec.h"

/* A growable byte array, NUL-terminated once written to. A zeroed struct is empty. */
struct buffer {
	char *data;
	size_t size, capacity;
};

void buffer_add(struct buffer *buffer, const void *bytes, size_t size);
void buffer_add_text(struct buffer *buffer, const char *text);
void buffer_add_byte(struct buffer *buffer, uint8_t byte);
void buffer_printf(struct buffer *buffer, const char *format, ...) printf_like(2, 3);
void buffer_clear(struct buffer *buffer);
void buffer_free(struct buffer *buffer);

static inline const char *buffer_text(const struct buffer *buffer)
{
	return buffer->data ? buffer->data : "";
}

#define autobuffer cleanup(buffer_free)

/* Decodes one UTF-8 character and returns its length; 0 at the end or on an invalid sequence. */
size_t text_decode(const char *text, uint32_t *character);

/*
 * Rewrites text in place as valid UTF-8 with nothing that a terminal would act on. White space
 * controls become spaces; other controls, direction overrides and invalid bytes become '?'.
 */
char *text_sanitize(char *text);

/* As text_sanitize, but line breaks stay. */
char *text_sanitize_lines(char *text);

/* Returns the longest suffix of whole characters that fits in `size` bytes. */
const char *text_tail(const char *text, size_t size);

/* A number as text, returned by value so that it can be used inside a printf call. */
struct figure {
	char text[32];
};

struct figure figure_count(uint64_t count);	     /* 14,190 */
struct figure figure_duration(uint64_t nanoseconds); /* 1.42 s */
struct figure figure_bytes(uint64_t bytes);	     /* 3.5 MiB */

/* The ending of a regular noun after this count. */
static inline const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

/* Returns the edit distance between two words, for "did you mean". */
size_t text_distance(const char *a, const char *b);
