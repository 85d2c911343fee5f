/*
 * Reads a running process's memory through a cache. A system call costs as much as a whole sample,
 * and samples come in bursts, so bytes that were fetched after a sample was taken serve it again.
 */
#pragma once

#include "core/base/util.h"

/* Set `pid`; the rest starts as zero. */
struct target_memory {
	uint32_t pid;
	uint32_t tid;	  /* a thread to read through if the main one has exited */
	uint64_t sampled; /* the time of the current sample */
	uint64_t fresh;	  /* a later time: what target_read gives was fetched since then */
	bool is_denied, is_gone;
	struct memory_line *lines;
};

void target_begin_sample(struct target_memory *memory, uint64_t time);

/* Reads bytes that were fetched at `since` or later. On failure they are all zero. */
bool target_read_since(struct target_memory *memory, uint64_t since, uint64_t address, void *bytes,
		       size_t size);

static inline bool target_read(struct target_memory *memory, uint64_t address, void *bytes,
			       size_t size)
{
	return target_read_since(memory, memory->fresh, address, bytes, size);
}

/* An unsigned number of up to 8 bytes, or 0 if it cannot be read. */
static inline uint64_t target_number(struct target_memory *memory, uint64_t address, size_t size)
{
	uint64_t value = 0;

	target_read(memory, address, &value, size);
	return value;
}

static inline uint64_t target_word(struct target_memory *memory, uint64_t address)
{
	return target_number(memory, address, sizeof(uint64_t));
}

/* Reads a C string, cut to fit. It is empty on failure. */
void target_string(struct target_memory *memory, uint64_t address, char *text, size_t size);

void target_memory_free(struct target_memory *memory);
