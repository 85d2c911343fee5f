/*
 * Bytes of someone else's file, mapped read-only. The file may be cut short at any time, so a
 * SIGBUS handler puts zeros in place of what is gone; faults elsewhere go to the handler before it.
 * A zero always follows the last byte, so no string in a mapped image runs out of it.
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

/* Whether a read has met the end of a file that shrank. */
bool image_truncated(const struct image *image);

static inline struct reader image_reader(const struct image *image)
{
	return reader_over(image->data, image->size);
}
