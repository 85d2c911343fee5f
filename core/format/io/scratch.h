/*
 * A growing array of bytes of which only a set amount stays in memory. The rest goes to a temporary
 * file that has no name, and is created only when it is needed.
 */
#pragma once

#include "core/base/error.h"
#include "core/base/notices.h"
#include "core/base/vec.h"

struct scratch_page {
	uint64_t number;
	bool dirty;
	uint8_t *bytes;
};

/* Set the first two; the rest starts as zero. */
struct scratch {
	size_t max_memory; /* 0 is no limit */
	struct notices *notices;

	uint64_t size;
	VEC(struct scratch_page) cache; /* by page number, modulo the pages that fit */
	FILE *file;
	int failure; /* the first errno from the file, after which reads are not valid */
};

void scratch_free(struct scratch *scratch);
size_t scratch_memory(const struct scratch *scratch);

/* Each adds to the end, and returns the offset. Reserved bytes are zero. */
uint64_t scratch_add(struct scratch *scratch, const void *bytes, size_t size);
uint64_t scratch_reserve(struct scratch *scratch, size_t size);

/* After a failure, reads give zeros. */
void scratch_read(struct scratch *scratch, uint64_t offset, void *bytes, size_t size);
void scratch_write(struct scratch *scratch, uint64_t offset, const void *bytes, size_t size);

/* Fails if the file could not be written or read. */
must_check struct error *scratch_check(const struct scratch *scratch);
