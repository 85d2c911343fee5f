/* Capability checks, and advice for permission errors. Root in a container can lack any of them. */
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

/* Whether this process has it for the whole machine, and not only within a user namespace. */
bool has_capability(enum capability capability);

/* Returns advice on how to get the capability, such as "use sudo". */
const char *privilege_fix(enum capability capability);

/* Returns advice for reading another process's memory, which Yama restricts too. */
const char *memory_read_fix(void);

/* Returns the error "REASON: ADVICE", with `needs_sudo` set unless this process is root. */
never_null struct error *error_privilege(enum capability capability, const char *format, ...)
	printf_like(2, 3);

/* Raises a soft limit, such as RLIMIT_MEMLOCK, to the hard one. */
void raise_limit(int resource);
