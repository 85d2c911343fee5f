#include "core/base/privilege.h"

#include <linux/capability.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "core/base/file.h"

/* From Linux 5.8, and so missing from older headers. */
#ifndef CAP_PERFMON
#define CAP_PERFMON 38
#define CAP_BPF 39
#endif

#define INITIAL_USER_NAMESPACE 0xeffffffdU

#define CAPABILITY(name)                                                                           \
	[NEEDS_##name] = {CAP_##name,                                                              \
			  "give root CAP_" #name " (for a container, --cap-add " #name ")"}

static const struct {
	int number;
	const char *fix;
} capabilities[] = {
	CAPABILITY(PERFMON), CAPABILITY(BPF),	   CAPABILITY(SYS_ADMIN), CAPABILITY(SYS_PTRACE),
	CAPABILITY(SYSLOG),  CAPABILITY(IPC_LOCK), CAPABILITY(SETUID),
};

static bool in_user_namespace(void)
{
	struct stat space;

	return stat("/proc/self/ns/user", &space) == 0 && space.st_ino != INITIAL_USER_NAMESPACE;
}

static bool has_effective_capability(int number)
{
	struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};

	return syscall(SYS_capget, &header, sets) == 0 &&
	       sets[CAP_TO_INDEX(number)].effective >> number % 32 & 1;
}

bool has_capability(enum capability capability)
{
	/* These two were split off CAP_SYS_ADMIN, which still implies them. */
	bool is_implied = (capability == NEEDS_PERFMON || capability == NEEDS_BPF) &&
			  has_effective_capability(CAP_SYS_ADMIN);

	return (is_implied || has_effective_capability(capabilities[capability].number)) &&
	       !in_user_namespace();
}

const char *privilege_fix(enum capability capability)
{
	if (geteuid() != 0)
		return "use sudo";
	if (in_user_namespace())
		return "use sudo on the host, since root of a rootless container has no privilege";
	if (!has_capability(capability))
		return capabilities[capability].fix;
	return "lift the seccomp filter or security module that refuses even root (for a "
	       "container, --security-opt seccomp=unconfined)";
}

const char *memory_read_fix(void)
{
	long long ptrace_scope = file_read_number("/proc/sys/kernel/yama/ptrace_scope", 0);

	if (ptrace_scope > 2)
		return "kernel.yama.ptrace_scope is 3, which only a reboot lowers";
	if (ptrace_scope > 0 && geteuid() != 0)
		return "use sudo, or 'sudo sysctl kernel.yama.ptrace_scope=0'";
	return privilege_fix(NEEDS_SYS_PTRACE);
}

struct error *error_privilege(enum capability capability, const char *format, ...)
{
	autofree char *reason = FORMATTED(format);
	struct error *error = error_new("%s: %s", reason, privilege_fix(capability));

	error->code = EPERM;
	error->needs_sudo = geteuid() != 0;
	return error;
}

void raise_limit(int resource)
{
	struct rlimit limit;

	if (getrlimit(resource, &limit) == 0) {
		limit.rlim_cur = limit.rlim_max;
		setrlimit(resource, &limit);
	}
}
