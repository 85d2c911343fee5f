/*
 * The target waits while it is read, and a system call for each object would be too slow. A
 * thread's stack changes little, so one call first fetches what its recent reads used: one range in
 * each page, since the kernel's work is mostly in finding the page.
 */
#pragma once

#include <stdint.h>
#include <sys/uio.h>

#include "core/base/vec.h"

#define USED_RANGES_MAX 1024
#define FETCHED_BYTES_MAX (256 * KIB)

struct used_range {
	uint64_t start, end;
	uint32_t offset, fetched; /* where its bytes are, and how many of them */
	uint64_t fetched_start;
	uint8_t history; /* a bit for each recent read that used it; the latest is lowest */
};

typedef VEC(struct used_range) used_ranges;

struct fetched_memory {
	used_ranges *ranges;			 /* of the thread that is being read */
	uint16_t positions[4 * USED_RANGES_MAX]; /* in `ranges`, by page; they may be stale */
	struct iovec wanted[USED_RANGES_MAX];
	uint8_t bytes[FETCHED_BYTES_MAX];
};

/* Begins a read of a thread. `ranges` is that thread's, and must outlive the read. */
void fetched_memory_begin(struct fetched_memory *memory, uint32_t tid, used_ranges *ranges);

/* NULL if the bytes were not fetched. */
const void *fetched_memory_find(struct fetched_memory *memory, uint64_t address, size_t size);

/* Notes that this read has used the bytes, whether or not they were fetched. */
void fetched_memory_use(struct fetched_memory *memory, uint64_t address, size_t size);
