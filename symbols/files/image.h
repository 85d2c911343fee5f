/*
 * A file mapped read-only. Another process may truncate it at any time, so a SIGBUS handler maps
 * zeros over the lost part; other faults go to the previous handler. A zero always follows the last
 * byte, so every string in a mapped image is terminated.
 */
#pragma once

#include <stdatomic.h>

#include "core/base/error.h"
#include "core/base/reader.h"

struct image {
	const uint8_t *data;
	size_t size;
	struct guard *guard; /* NULL unless it is a mapped file */
	void *heap;	     /* what to free, if it is on the heap */
};

/* Whether the target uses a binary. It also stands for the binary's debug files. */
struct file_use {
	_Atomic uint64_t unused_since; /* by clock_now; 0 while a process has it mapped */
};

/* A mapped file of the target's, which must be released in time. See releaser.h. */
struct watched_image {
	const uint8_t *data;
	size_t size;
	const char *path;
	const struct file_use *use;
	bool is_debug_file;

	/* The releaser writes these. */
	uint64_t next_check;
	_Atomic uint64_t deleted_since; /* or 0 */
	atomic_bool is_copy;		/* it is in memory, and no longer holds the file */
	bool reported;
};

must_check struct error *image_map(int fd, size_t size, struct image *image);
void image_free(struct image *image);

/* Takes a mapped file's pages out of our resident memory. They come back if they are read. */
void image_release_pages(const struct image *image);

/* Whether a read has faulted because the file was truncated. */
bool image_truncated(const struct image *image);

/* Lists a mapped file for image_each_watched. `path` and `use` must outlast the image. */
void image_watch(const struct image *image, const char *path, const struct file_use *use,
		 bool is_debug_file);

/* NULL unless it is watched. */
const struct watched_image *image_watched(const struct image *image);

/* No image is mapped or freed meanwhile. */
void image_each_watched(void (*visit)(void *context, struct watched_image *image), void *context);

/*
 * These replace the memory behind an image in one step, so other threads may go on reading it.
 * The first is for image_each_watched's visitor. The second needs a file with the same content.
 */
bool image_copy_to_memory(struct watched_image *image);
bool image_move_to_file(const struct image *image, int fd);

static inline struct reader image_reader(const struct image *image)
{
	return reader_over(image->data, image->size);
}
