/* What instant.bpf.c and its loader share. */
#pragma once

#include "core/instant/read_plan.h"

/* The key of the plan for processes that have none of their own yet. */
#define GUESSED_PID UINT32_MAX

struct instant_settings {
	uint64_t epoch;
	uint64_t copy_size;			    /* the smallest stack copy of any event */
	uint64_t namespace_device, namespace_inode; /* ours; the inode is 0 for the initial one */

	/* Offsets in the running kernel's structures; 0 if unknown. */
	uint32_t task_mm, mm_start_code, mm_end_code;
	uint32_t task_pid, task_leader, pid_level, pid_numbers, namespace_number;
};

/* Set before loading. The verifier knows them, and skips the code that they rule out. */
struct instant_constants {
	uint32_t has_task_regs; /* the helper for a thread's user registers, from Linux 5.15 */
	uint32_t sp_offset;	/* in those */
};
