/* What heap.bpf.c and its loader share. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define HEAP_SITES_MAX 2048
#define HEAP_BLOCKS_MAX 131072

/* The events that take samples. Each has a descriptor for each CPU. */
enum heap_output {
	OUTPUT_ALLOC,
	OUTPUT_HEAP,
	HEAP_OUTPUTS,
};

/* The processor's flags, packed. */
enum {
	FLAG_CARRY = 1,
	FLAG_PARITY = 2,
	FLAG_ZERO = 4,
	FLAG_SIGN = 8,
	FLAG_OVERFLOW = 16,
	FLAG_COMBINATIONS = 32,
};

#define CONDITION_ALWAYS UINT32_MAX

enum heap_site_kind {
	SITE_CALL,
	SITE_RESULT, /* with a `size`, it stands for the call too */
	SITE_FREE,
};

/* In place of a register's offset. */
#define SITE_NONE UINT16_MAX

/* What a probe finds, and where. A register is known by its offset in `struct pt_regs`. */
struct heap_site {
	uint16_t kind, is_stepped;
	uint16_t size, count; /* of a call: their product is allocated */
	uint16_t freed;	      /* the block that is freed or resized */
	uint16_t out;	      /* where the new block's address is to be stored */
	uint16_t frame, result;
	int32_t frame_offset, result_offset; /* to add to those */
	uint32_t condition; /* a bit for each combination of flags in which the probe counts */
};

/* A probe's cookie: its process in our pid namespace, and its site's position. */
static inline uint64_t heap_cookie(uint32_t pid, uint32_t site)
{
	return (uint64_t)pid << 32 | site;
}

/* The loader maps this into its memory. */
struct heap_settings {
	uint64_t is_running;
	uint64_t has_heap; /* frees are matched */
	uint64_t cpu_count;
	uint64_t pc_offset, link_offset; /* as in a site; the second is SITE_NONE on x86-64 */

	uint64_t fixed_interval; /* bytes for each sample, or 0 to keep to `rate` */
	uint64_t rate;		 /* samples a second on each CPU */

	/* The program adds to the first, and the loader to the second as it removes blocks. */
	uint64_t block_count, swept_count;
};

/* Each CPU has its own. */
struct heap_counts {
	uint64_t hits, stepped_hits;
	uint64_t calls, results; /* of the outermost allocations: those entered and those ended */
	uint64_t unmatched;	 /* samples or frees that had no room */
};

struct heap_key {
	uint64_t pid, address;
};

struct heap_block {
	uint64_t id, time;
};

/* A sample's raw data. */
struct heap_sample {
	uint64_t id, weight;
};

/* In the ring buffer, for each sampled block that is freed. */
struct heap_free {
	uint64_t id, time, pid;
};
