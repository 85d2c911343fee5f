/*
 * machine_has FEATURE: succeeds if the kernel lets this process use it. It shares no code with
 * stacktop, so the tests can decide what to skip without trusting the program under test.
 */
#include <linux/bpf.h>
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/personality.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tests/workloads/workload.h"

/* Older headers lack these. */
#define FSOPEN 430
#define RING_BUFFER_MAP 27

/* The linker's name for the address of the file's first byte. */
extern const char __executable_start[];

static volatile uint64_t watched;

static FRAME void work(void)
{
	watched++;
	SPIN(1000000);
}

/* Whether the event opens for sampling on this thread, and counts something in work(). */
static bool counts(struct perf_event_attr attr)
{
	uint64_t count = 0;

	attr.size = sizeof(attr);
	attr.sample_period = 1000000;
	attr.exclude_kernel = attr.exclude_hv = true;

	int fd = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);

	work();
	return fd >= 0 && read(fd, &count, sizeof(count)) > 0 && count;
}

static bool has_sampling(void)
{
	return counts((struct perf_event_attr){.type = PERF_TYPE_SOFTWARE,
					       .config = PERF_COUNT_SW_CPU_CLOCK});
}

static bool has_cycles(void)
{
	return counts((struct perf_event_attr){.type = PERF_TYPE_HARDWARE,
					       .config = PERF_COUNT_HW_CPU_CYCLES});
}

static bool has_watchpoints(void)
{
	return personality(ADDR_NO_RANDOMIZE) >= 0 &&
	       counts((struct perf_event_attr){.type = PERF_TYPE_BREAKPOINT,
					       .bp_type = HW_BREAKPOINT_W,
					       .bp_addr = (uintptr_t)&watched,
					       .bp_len = sizeof(watched)});
}

static bool has_uprobes(void)
{
	FILE *file = fopen("/sys/bus/event_source/devices/uprobe/type", "r");
	char type[16] = "";

	if (!file)
		return false;

	bool has_type = fgets(type, sizeof(type), file);

	fclose(file);
	return has_type &&
	       counts((struct perf_event_attr){.type = (uint32_t)strtoul(type, NULL, 10),
					       .uprobe_path = (uintptr_t) "/proc/self/exe",
					       .probe_offset = (uintptr_t)work -
							       (uintptr_t)__executable_start});
}

static bool has_tracefs(void)
{
	return access("/sys/kernel/tracing/events", R_OK | X_OK) == 0 ||
	       access("/sys/kernel/debug/tracing/events", R_OK | X_OK) == 0 ||
	       syscall(FSOPEN, "tracefs", 0) >= 0;
}

/* A ring buffer, and a program of the type that attaches to a perf event. */
static bool has_bpf(void)
{
	static const struct bpf_insn return_zero[] = {{.code = BPF_ALU64 | BPF_MOV | BPF_K},
						      {.code = BPF_JMP | BPF_EXIT}};
	static union bpf_attr map, program;

	map.map_type = RING_BUFFER_MAP;
	map.max_entries = (uint32_t)getpagesize();
	program.prog_type = BPF_PROG_TYPE_PERF_EVENT;
	program.insns = (uintptr_t)return_zero;
	program.insn_cnt = 2;
	program.license = (uintptr_t) "GPL";
	return syscall(SYS_bpf, BPF_MAP_CREATE, &map, sizeof(map)) >= 0 &&
	       syscall(SYS_bpf, BPF_PROG_LOAD, &program, sizeof(program)) >= 0;
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		bool (*works)(void);
	} features[] = {{"sampling", has_sampling},	  {"cycles", has_cycles},
			{"watchpoints", has_watchpoints}, {"uprobes", has_uprobes},
			{"tracefs", has_tracefs},	  {"BPF", has_bpf}};

	for (size_t i = 0; argc > 1 && i < sizeof(features) / sizeof(*features); i++)
		if (strcmp(argv[1], features[i].name) == 0)
			return !features[i].works();
	return 2;
}
