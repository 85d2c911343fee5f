/*
 * Errors are values: a function that can fail returns `struct error *`, NULL on success, and its
 * results go to out-parameters. A message names the cause and, where there is one, the fix.
 */
#pragma once

#include "core/base/alloc.h"

struct error {
	char *message;
	int code;	 /* the errno that caused it, or 0 */
	bool usage;	 /* the command line is at fault: exit status 2 */
	bool needs_sudo; /* the same command would work as root */
};

never_null struct error *error_new(const char *format, ...) printf_like(1, 2);
never_null struct error *error_usage(const char *format, ...) printf_like(1, 2);

/* The message is followed by ": " and the text of `code`. */
never_null struct error *error_errno(int code, const char *format, ...) printf_like(2, 3);

/* Returns NULL unless `code` means that the process or the system is out of file descriptors. */
struct error *error_if_no_descriptors(int code);

/* Puts "context: " before the message. Returns NULL for NULL. */
struct error *error_context(struct error *error, const char *format, ...) printf_like(2, 3);

/* Adds to the end of the message. */
never_null struct error *error_append(struct error *error, const char *format, ...)
	printf_like(2, 3);

void error_destroy(struct error *error);

/* Returns the first error that is not NULL, and destroys the other. */
struct error *error_first(struct error *first, struct error *second);

/* Returns from the calling function if `call` fails. */
#define TRY(call)                                                                                  \
	do {                                                                                       \
		struct error *try_error_ = (call);                                                 \
		if (try_error_)                                                                    \
			return try_error_;                                                         \
	} while (0)
