/* What to tell a user whom the kernel has refused. Root in a container can lack any capability. */
#pragma once

#include "core/base/error.h"

enum capability {
	NEEDS_PERFMON,
	NEEDS_BPF,
	NEEDS_SYS_ADMIN,
	NEEDS_SYS_PTRACE,
	NEEDS_SYSLOG,
	NEEDS_IPC_LOCK,
	NEEDS_SETUID,
};

/* Whether we have it for the whole machine, and not only within a user namespace. */
bool has_capability(enum capability capability);

/* How to get it, as a phrase: "use sudo", or what root lacks here. */
const char *privilege_fix(enum capability capability);

/* The same, for reading another process's memory, which Yama restricts too. */
const char *memory_read_fix(void);

/* "REASON: FIX", marked as `needs_sudo` unless we are root already. */
never_null struct error *error_privilege(enum capability capability, const char *format, ...)
	printf_like(2, 3);

/* Raises a soft limit, such as RLIMIT_MEMLOCK, to the hard one. */
void raise_limit(int resource);
