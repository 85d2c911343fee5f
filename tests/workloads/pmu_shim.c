/*
 * Preloaded into stacktop, this simulates a processor's counters. It refuses what the kernel's
 * driver refuses, and opens cpu-clock for the rest, so that a cycle is a nanosecond.
 *
 *   SHIM_PMUS=FOLDER   replaces /sys/bus/event_source/devices
 *   SHIM_DRIVER=NAME   amd, amd-6.1, intel (Sapphire Rapids), arm-6.1 or any
 *   SHIM_LOG=FILE      gets a line for each counter that is opened for samples
 *   SHIM_SHARE=2       counters are on the PMU for one part in so many of the time
 */
#include <dlfcn.h>
#include <errno.h>
#include <glob.h>
#include <stdio.h>
#include <sys/syscall.h>

#include "tests/workloads/shim.h"

#define IBS_TYPE 11
#define MEM_LOADS 0x01cd
#define MEM_LOADS_AUX 0x8203

ssize_t shim_read(int fd, void *bytes, size_t size) __asm__("read");
int shim_glob(const char *pattern, int flags, int (*on_error)(const char *, int),
	      glob_t *found) __asm__("glob");

/* By descriptor. */
static bool is_counter[1024];
static uint64_t configs[1024];

static bool driver_is(const char *prefix)
{
	return starts_with(getenv("SHIM_DRIVER") ?: "", prefix);
}

static int amd_refusal(const struct perf_event_attr *attr, int pid)
{
	if (attr->precise_ip > 2)
		return EOPNOTSUPP;
	if (!attr->precise_ip && attr->type != IBS_TYPE)
		return 0;
	if (attr->exclude_guest || attr->exclude_kernel || attr->exclude_user || attr->exclude_hv)
		return EINVAL;
	return pid >= 0 && driver_is("amd-6.1") ? EINVAL : 0;
}

static int refusal(const struct perf_event_attr *attr, int pid, int group)
{
	bool wants_source = attr->config == MEM_LOADS && attr->sample_type & PERF_SAMPLE_DATA_SRC;

	if (driver_is("amd"))
		return amd_refusal(attr, pid);
	if (driver_is("intel") && wants_source && (group < 0 || configs[group] != MEM_LOADS_AUX))
		return ENODATA;
	return driver_is("arm-6.1") && attr->config >> PERF_PMU_TYPE_SHIFT ? ENOENT : 0;
}

static void log_counter(const struct perf_event_attr *attr, int cpu)
{
	autofclose FILE *log = fopen(getenv("SHIM_LOG") ?: "/dev/null", "ae");

	if (log && attr->sample_regs_user)
		fprintf(log, "type=%u config=%#llx precise=%u cpu=%d\n", attr->type, attr->config,
			attr->precise_ip, cpu);
}

static long open_event(system_call *real, const long *words)
{
	const struct perf_event_attr *attr = (void *)words[0];
	struct perf_event_attr timer = *attr;
	bool counter = attr->type != PERF_TYPE_SOFTWARE;
	int code = counter ? refusal(attr, (int)words[1], (int)words[3]) : 0;

	if (code) {
		errno = code;
		return -1;
	}
	if (counter) {
		log_counter(attr, (int)words[2]);
		timer.type = PERF_TYPE_SOFTWARE;
		timer.config = timer.config1 = timer.precise_ip = 0;
	}

	long fd = real(SYS_perf_event_open, &timer, words[1], words[2], words[3], words[4]);

	if (fd >= 0 && fd < (long)ARRAY_SIZE(configs)) {
		is_counter[fd] = counter && attr->sample_regs_user;
		configs[fd] = attr->config;
	}
	return fd;
}

int close(int fd)
{
	if (fd >= 0 && fd < (int)ARRAY_SIZE(is_counter))
		is_counter[fd] = false;
	return (int)syscall(SYS_close, fd);
}

/* A counter reads as its value, its time enabled and its time running. */
ssize_t shim_read(int fd, void *bytes, size_t size)
{
	ssize_t result = syscall(SYS_read, fd, bytes, size);

	if (result >= 24 && fd < (int)ARRAY_SIZE(is_counter) && is_counter[fd])
		((uint64_t *)bytes)[2] /= strtoul(getenv("SHIM_SHARE") ?: "1", NULL, 10);
	return result;
}

int shim_glob(const char *pattern, int flags, int (*on_error)(const char *, int), glob_t *found)
{
	typeof(glob) *real = dlsym(RTLD_NEXT, "glob");
	char moved[4096];

	snprintf(moved, sizeof(moved), "%s/*", getenv("SHIM_PMUS") ?: "");
	return real(same_text(pattern, "/sys/bus/event_source/devices/*") ? moved : pattern, flags,
		    on_error, found);
}
