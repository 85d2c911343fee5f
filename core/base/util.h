/* Small macros that every layer uses: attributes, bounds and scope-bound clean-up. */
#pragma once

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define ALIGN_UP(value, power_of_two) (((value) + (power_of_two)-1) & ~((size_t)(power_of_two)-1))
#define CLAMP(value, low, high) MAX(low, MIN(value, high))
#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define DIGITS "0123456789"
#define HEX_DIGITS DIGITS "abcdef"

/* Returns -1, 0 or 1, for qsort. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
#define container_of(pointer, type, member)                                                        \
	((type *)(void *)((char *)(pointer)-offsetof(type, member)))

#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#define must_check __attribute__((warn_unused_result))
#define printf_like(text, first) __attribute__((format(printf, text, first)))

/* Repeats a system call that a signal interrupts. */
#define RETRY(call)                                                                                \
	({                                                                                         \
		ssize_t result_;                                                                   \
		while ((result_ = (call)) < 0 && errno == EINTR)                                   \
			continue;                                                                  \
		result_;                                                                           \
	})

/* Calls function(&variable) when the variable leaves scope. */
#define cleanup(function) __attribute__((cleanup(function), unused))
#define autofree cleanup(free_pointer)
#define autoclose cleanup(close_descriptor)
#define autofclose cleanup(close_stream)

/* Moves a pointer out of a variable, so that its clean-up does nothing. */
#define take(variable)                                                                             \
	({                                                                                         \
		__auto_type taken_ = (variable);                                                   \
		(variable) = NULL;                                                                 \
		taken_;                                                                            \
	})

static inline int take_descriptor(int *fd)
{
	int taken = *fd;

	*fd = -1;
	return taken;
}

static inline void free_pointer(void *pointer)
{
	free(*(void **)pointer);
}

static inline void close_descriptor(int *fd)
{
	if (*fd >= 0)
		close(take_descriptor(fd));
}

static inline void close_stream(FILE **file)
{
	if (*file)
		fclose(*file);
}

/* Whether two strings are equal. NULL equals only NULL. */
static inline bool same_text(const char *a, const char *b)
{
	return a == b || (a && b && strcmp(a, b) == 0);
}

static inline bool starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

static inline bool ends_with(const char *text, const char *suffix)
{
	size_t length = strlen(text), suffix_length = strlen(suffix);

	return length >= suffix_length && strcmp(text + length - suffix_length, suffix) == 0;
}

/* Whether the text is not empty, and has only these characters. */
static inline bool consists_of(const char *text, const char *characters)
{
	return *text && !text[strspn(text, characters)];
}

/* Each of these takes a list that ends with NULL. */

static inline bool is_any_of(const char *text, const char *const *texts)
{
	while (*texts && !same_text(text, *texts))
		texts++;
	return *texts;
}

static inline bool starts_with_any(const char *text, const char *const *prefixes)
{
	while (text && *prefixes && !starts_with(text, *prefixes))
		prefixes++;
	return text && *prefixes;
}

static inline bool ends_with_any(const char *text, const char *const *suffixes)
{
	while (*suffixes && !ends_with(text, *suffixes))
		suffixes++;
	return *suffixes;
}

static inline const char *path_basename(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}
