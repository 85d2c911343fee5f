/*
 * A file mapped read-only. Another process may truncate it at any time, so a SIGBUS handler maps
 * zeros over the lost part; other faults go to the previous handler. A zero always follows the last
 * byte, so every string in a mapped image is terminated.
 */
#pragma once

#include "core/base/error.h"
#include "core/base/reader.h"

struct image {
	const uint8_t *data;
	size_t size;
	struct guard *guard; /* NULL unless it is a mapped file */
	void *heap;	     /* what to free, if it is on the heap */
};

must_check struct error *image_map(int fd, size_t size, struct image *image);
void image_free(struct image *image);

/* Takes a mapped file's pages out of our resident memory. They come back if they are read. */
void image_release_pages(const struct image *image);

/* Whether a read has faulted because the file was truncated. */
bool image_truncated(const struct image *image);

static inline struct reader image_reader(const struct image *image)
{
	return reader_over(image->data, image->size);
}
