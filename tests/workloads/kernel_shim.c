/*
 * Preloaded into stacktop, this simulates other kernels and their failures.
 *
 *   SHIM_KERNEL=510     refuses the attributes that came after Linux 5.10, and so on
 *   SHIM_ERRNO=1        fails every perf_event_open, as a container's seccomp filter does
 *   SHIM_ONLINE=FILE    takes the list of online CPUs from this file, and reports if it is missing
 *   SHIM_DEAD_CPU=1     this CPU has gone offline since the list was read
 *   SHIM_NO_PROC=1      has nothing mounted at /proc
 *   SHIM_HIDDEN_MAPS=1  refuses to open any /proc/PID/maps
 *   SHIM_PERSONALITY=1  refuses to change the personality, as Docker's seccomp profile does
 *   SHIM_STALL=300      pauses for so many ms as a second generation of samples opens on CPU 1
 *   SHIM_SLOW_FILE=500  pauses for so many ms as the first file's unwind tables are read
 */
#include <dlfcn.h>
#include <errno.h>
#include <linux/fcntl.h>
#include <linux/ioctl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>

#include "tests/workloads/shim.h"

int open(const char *path, int flags, ...);
int ioctl(int fd, unsigned long request, ...);
int personality(unsigned long persona);
void *dwarf_getcfi_elf(void *elf);

static long setting(const char *name, long fallback)
{
	const char *text = getenv(name);

	return text ? strtol(text, NULL, 10) : fallback;
}

static long version_needed(const struct perf_event_attr *attr)
{
	if (attr->read_format & PERF_FORMAT_LOST)
		return 600;
	if (attr_has_flag(attr, ATTR_INHERIT_THREAD))
		return 513;
	if (attr_has_flag(attr, ATTR_BUILD_ID))
		return 512;
	if (attr->sample_type & PERF_SAMPLE_DATA_PAGE_SIZE)
		return 511;
	if (attr->context_switch)
		return 403;
	return attr->use_clockid ? 401 : 0;
}

static int refusal(const struct perf_event_attr *attr, int cpu)
{
	if (version_needed(attr) > setting("SHIM_KERNEL", 9999))
		return EINVAL;
	if (cpu == setting("SHIM_DEAD_CPU", -2))
		return ENODEV;
	return (int)setting("SHIM_ERRNO", 0);
}

static void stall(const struct perf_event_attr *attr, int cpu)
{
	static int generations;

	if (attr->sample_stack_user && cpu == 1 && ++generations == 2)
		nanosleep(&(struct timespec){.tv_nsec = setting("SHIM_STALL", 0) * 1000000}, NULL);
}

static long open_event(system_call *real, const long *words)
{
	stall((void *)words[0], (int)words[2]);

	int code = refusal((void *)words[0], (int)words[2]);

	if (!code)
		return real(SYS_perf_event_open, words[0], words[1], words[2], words[3], words[4]);
	errno = code;
	return -1;
}

int ioctl(int fd, unsigned long request, ...)
{
	bool is_pagemap_scan = _IOC_TYPE(request) == 'f' && _IOC_NR(request) == 16;
	va_list list;

	va_start(list, request);
	long argument = va_arg(list, long);
	va_end(list);

	if (!is_pagemap_scan || setting("SHIM_KERNEL", 9999) >= 607)
		return (int)syscall(SYS_ioctl, fd, request, argument);
	errno = ENOTTY;
	return -1;
}

int personality(unsigned long persona)
{
	if (persona == 0xffffffff || !setting("SHIM_PERSONALITY", 0))
		return (int)syscall(SYS_personality, persona);
	errno = EPERM;
	return -1;
}

void *dwarf_getcfi_elf(void *elf)
{
	static void *(*real)(void *);

	if (!real) {
		real = dlsym(RTLD_NEXT, "dwarf_getcfi_elf");
		nanosleep(&(struct timespec){.tv_nsec = setting("SHIM_SLOW_FILE", 0) * 1000000},
			  NULL);
	}
	return real(elf);
}

static bool is_hidden(const char *path)
{
	if (!ends_with(path, "/maps") || !setting("SHIM_HIDDEN_MAPS", 0))
		return false;
	errno = EACCES;
	return true;
}

int open(const char *path, int flags, ...)
{
	va_list list;

	va_start(list, flags);
	mode_t mode = va_arg(list, mode_t);
	va_end(list);

	if (strcmp(path, "/sys/devices/system/cpu/online") == 0) {
		path = getenv("SHIM_ONLINE") ?: path;
		if (access(path, R_OK) != 0)
			fputs("shim: the list of CPUs is missing\n", stderr);
	}
	if (strncmp(path, "/proc/", strlen("/proc/")) == 0 && setting("SHIM_NO_PROC", 0))
		path = "/nonexistent";
	if (is_hidden(path))
		return -1;
	return (int)syscall(SYS_openat, AT_FDCWD, path, flags, mode);
}
