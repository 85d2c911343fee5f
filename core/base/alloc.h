/*
 * Allocation that never returns NULL. When memory runs out a reserve is released, so that sampling
 * can stop and the profile can be saved. The caller must bound sizes from untrusted input.
 */
#pragma once

#include <stdarg.h>

#include "core/base/util.h"

#define never_null __attribute__((returns_nonnull))

never_null void *xmalloc(size_t size);
never_null void *xcalloc(size_t count, size_t size);
never_null void *xreallocarray(void *old, size_t count, size_t size);
never_null char *xstrdup(const char *text);
never_null char *xstrndup(const char *text, size_t length);
never_null void *xmemdup(const void *bytes, size_t size);
never_null char *xasprintf(const char *format, ...) printf_like(1, 2);
never_null char *xvasprintf(const char *format, va_list arguments) printf_like(1, 0);

/* For a thread that must not stall: the first touch of a huge page can take tens of ms. */
never_null void *xmalloc_small_pages(size_t size);

/* In a printf-like function: its formatted arguments, which the caller frees. */
#define FORMATTED(format)                                                                          \
	({                                                                                         \
		va_list arguments_;                                                                \
		va_start(arguments_, format);                                                      \
		char *text_ = xvasprintf(format, arguments_);                                      \
		va_end(arguments_);                                                                \
		text_;                                                                             \
	})

/* Returns one zeroed object. */
#define xnew(type) ((type *)xcalloc(1, sizeof(type)))

/* After much has been freed: gives the heap's free pages back to the kernel. */
void alloc_trim(void);

/* Allocates the reserve. `last_resort` runs if that is used up too, and must not return. */
void alloc_keep_reserve(void (*last_resort)(void));

/* Whether an allocation has failed, and the reserve has been released. */
bool alloc_exhausted(void);

static inline char *xstrdup_or_null(const char *text)
{
	return text ? xstrdup(text) : NULL;
}
