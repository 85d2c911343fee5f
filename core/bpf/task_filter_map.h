/* What task_filter.bpf.c and its loader share. */
#pragma once

#include <linux/types.h>

/* The kernel's limit on 64-bit machines, whatever kernel.pid_max says. */
#define TID_LIMIT (1U << 22)

enum followed_children {
	FOLLOW_NONE,
	FOLLOW_THREADS,
	FOLLOW_ALL,
};

/* The loader maps this into its memory, and changes it without a system call. */
struct filter_state {
	__u64 namespace_device, namespace_inode; /* ours; the inode is 0 for the initial one */
	__u64 followed;				 /* an enum followed_children */
	__u8 tids[TID_LIMIT / 8];		 /* a bit for each thread of the target */
};
