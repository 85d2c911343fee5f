/* Whole-file reads, as of /proc and /sys, and complete writes. */
#pragma once

#include "core/base/text.h"

/* Returns the whole file, which the caller frees, or NULL with errno set. */
char *file_read_text(const char *path_format, ...) printf_like(1, 2);

/* One read and no allocation, of at most `size` less one. Adds a NUL. Returns the length, or -1. */
ssize_t file_read_start(const char *path, char *text, size_t size);

/* Returns the decimal number that a file starts with, or `fallback`. */
long long file_read_number(const char *path, long long fallback);

/* Retries after short writes and signals. Returns false with errno set on failure. */
bool file_write_all(int fd, const void *bytes, size_t size);
