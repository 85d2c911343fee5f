/* The system call that a blocked thread is in, read from /proc without stopping the thread. */
#pragma once

#include "core/model/wait.h"

struct blocked_call {
	uint64_t sp, pc; /* where it entered the kernel; 0 for a kernel thread */
	uint64_t arguments[3];
	bool has_arguments;	 /* false outside a system call, as in a page fault */
	enum wait_reason reason; /* as far as the call shows it */
};

/* It fails with EAGAIN if the thread can run. */
bool blocked_call_read(uint32_t pid, uint32_t tid, struct blocked_call *call);
