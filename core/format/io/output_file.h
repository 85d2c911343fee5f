/*
 * A file that is written under no name and then renamed into place, so that a failure leaves an
 * earlier file intact. Only its owner, who under sudo is the caller, can read it. A device or a
 * pipe is written in place.
 *
 * stacktop often runs as root in folders that others can write to, so a symbolic link or a pipe
 * that belongs to another user is refused.
 */
#pragma once

#include "core/base/notices.h"

struct output_file;

must_check struct error *output_file_create(const char *path, struct notices *notices,
					    struct output_file **file);

/* Removes the file unless it was published. Accepts NULL. */
void output_file_destroy(struct output_file *file);

/* If the file is replaceable, the descriptor of its stream can also be read. */
FILE *output_file_stream(const struct output_file *file);

/* False for a device or a pipe, which cannot be written a second time. */
bool output_file_is_replaceable(const struct output_file *file);

/* False once a published file has been moved, removed or replaced. */
bool output_file_is_at_its_path(const struct output_file *file);

/* Flushes the stream and renames the file into place. More can be written afterwards. */
must_check struct error *output_file_publish(struct output_file *file);

/* Removes `path`'s base name from the folder of `file`. A missing file is not an error. */
must_check struct error *output_file_remove_beside(const struct output_file *file,
						   const char *path);

/* Flushes any stream, and returns an error if any write to it has failed. */
must_check struct error *output_flush(FILE *stream);
