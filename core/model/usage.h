/* What /proc says of a process, of the whole target or of the machine, apart from any sample. */
#pragma once

#include "core/model/record.h"

/* In place of a pid. */
#define USAGE_TARGET 0
#define USAGE_MACHINE UINT32_MAX

#define STATE_EXITED 'X'

enum cpu_part {
	CPU_USER,
	CPU_SYSTEM,
	CPU_IO_WAIT,
	CPU_STEAL,
	CPU_PART_COUNT,
};

#define CPU_SHARE_SCALE 10000

struct machine_usage {
	uint16_t cpu[CPU_PART_COUNT]; /* of all CPUs' time since the previous reading */
	uint64_t memory_total;
};

/* It holds until the next reading with its pid. Sizes are in bytes. */
struct usage_reading {
	uint64_t time;
	uint64_t resident; /* after an exit, the last that was read. The machine's: memory in use */
	uint64_t peak;	   /* the most that is known of since the previous reading */
	uint64_t started;  /* as in the process's identity */
	uint32_t pid;
	uint32_t processes; /* the target's: how many `resident` is the sum of */
	uint32_t serial;    /* set by the profile: later readings have greater ones */
	char state;	    /* 'R', 'S', 'D' and so on, or 0 */
	union {
		char name[COMM_SIZE];
		struct machine_usage machine;
	};
};
