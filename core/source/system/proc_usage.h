/* Reads a process's state and size, and the machine's load, from /proc. Sizes are in bytes. */
#pragma once

#include "core/model/usage.h"

struct proc_size {
	char state;	   /* of its main thread, or of another if that has exited */
	uint64_t resident; /* 0 for a kernel thread, and during an exit */
	uint64_t peak;	   /* since its last exec */
};

/* False if it is gone, or hidden from us. It takes none of the process's memory locks. */
bool proc_read_size(uint32_t pid, struct proc_size *size);

struct proc_machine {
	uint64_t ticks[CPU_PART_COUNT], all_ticks; /* of all CPUs, since the machine started */
	uint64_t memory_used, memory_total;	   /* what is not available counts as used */
};

bool proc_read_machine(struct proc_machine *machine);
