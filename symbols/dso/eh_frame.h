/*
 * Finds a DSO's .eh_frame and the entry (FDE) for an address, with or without .eh_frame_hdr and
 * section headers. Addresses are the ELF file's virtual addresses. Thread-safe.
 */
#pragma once

#include "symbols/dso/dso.h"

/* A row of .eh_frame_hdr's search table. Both are relative to `table_base`. */
struct eh_frame_row {
	int32_t start, fde;
};

struct eh_frame {
	uint64_t address; /* of .eh_frame */
	const uint8_t *bytes;
	size_t size; /* may be too large, up to the end of its segment */
	bool is_64_bit;

	/* Sorted by start. The file's own table, or one on the heap where it has none. */
	const struct eh_frame_row *rows;
	struct eh_frame_row *own_rows;
	size_t row_count;
	uint64_t table_base;
};

struct eh_frame_entry {
	uint64_t start, end; /* the code that it covers */
	uint64_t fde;	     /* the entry's own address */
};

/* Found at first use, and lasts as long as the DSO. NULL if there is none. */
const struct eh_frame *dso_eh_frame(struct dso *dso);

/* False if no entry covers the address, or `frame` is NULL. */
bool eh_frame_find(const struct eh_frame *frame, uint64_t address, struct eh_frame_entry *entry);
