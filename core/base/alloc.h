/*
 * Allocation that does not return failure. When memory runs out a reserve is released, which buys
 * the time to stop sampling and save the profile. Sizes that come from untrusted input must be
 * bounded before they get here.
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

/* One zeroed object. */
#define xnew(type) ((type *)xcalloc(1, sizeof(type)))

/* Sets the reserve aside. `last_resort` runs if that is spent too, and must not return. */
void alloc_keep_reserve(void (*last_resort)(void));

/* Whether an allocation has failed, so that the program now lives on its reserve. */
bool alloc_exhausted(void);

static inline char *xstrdup_or_null(const char *text)
{
	return text ? xstrdup(text) : NULL;
}
