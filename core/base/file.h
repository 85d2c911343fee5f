/* Reading small files that the kernel or the user provides, such as those in /proc and /sys. */
#pragma once

#include "core/base/text.h"

/* The whole file, which the caller frees; NULL with errno set on failure. */
char *file_read_text(const char *path_format, ...) printf_like(1, 2);

/* The decimal number that a file starts with, or `fallback`. */
long long file_read_number(const char *path, long long fallback);

/* Writes everything, across short writes and signals. False with errno set on failure. */
bool file_write_all(int fd, const void *bytes, size_t size);
