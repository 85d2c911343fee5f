/*
 * A file that is written out of sight and takes its place in one step, so that a failure
 * leaves an earlier file alone. It is private to its owner, who under sudo is the caller. A device
 * or a pipe is written in place.
 *
 * We often run as root in folders that others can write to, so a symbolic link or a pipe that
 * another user put in the way is refused.
 */
#pragma once

#include "core/base/notices.h"

struct output_file;

must_check struct error *output_file_create(const char *path, struct notices *notices,
					    struct output_file **file);

/* Removes the file unless it was published. NULL is no file. */
void output_file_destroy(struct output_file *file);

FILE *output_file_stream(const struct output_file *file);

/* False for a device or a pipe, where what is written cannot be taken back. */
bool output_file_is_replaceable(const struct output_file *file);

/* Flushes the stream and gives the file its name. It can be written and published again. */
must_check struct error *output_file_publish(struct output_file *file);

/* Removes the file with `path`'s last name from this one's folder, unless it is gone already. */
must_check struct error *output_file_remove_beside(const struct output_file *file,
						   const char *path);

/* Flushes any stream, and tells whether a write to it has failed. */
must_check struct error *output_flush(FILE *stream);
