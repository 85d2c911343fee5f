/* stacktop doctor: sampling and probes. Each feature is tried, since settings can mislead. */
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "core/base/file.h"
#include "core/base/privilege.h"
#include "core/base/remote_memory.h"
#include "core/bpf/instant_program.h"
#include "core/source/event_set/event_set.h"
#include "core/source/event_set/fallback.h"
#include "core/source/live/copy_size.h"
#include "core/source/perf_event/attr.h"
#include "core/source/probe/probe.h"
#include "core/source/ring/ring_budget.h"
#include "core/source/system/procfs.h"
#include "symbols/kernel/kallsyms.h"
#include "tui/cli/doctor.h"

#define ENOUGH_DESCRIPTORS 4096
#define ENOUGH_RATE 4000

static enum health check_privilege(void)
{
	long long paranoid = file_read_number(PARANOID_PATH, 2);
	struct perf_event_attr attr = attr_of_dummy();
	int code = attr_try_here(&attr, -1);

	if (code) {
		struct error *error =
			event_open_error(&(struct event){.name = "anything"}, &attr, 0, code);

		print_finding(HEALTH_BROKEN, "privilege", "%s", error->message);
		error_destroy(error);
		return HEALTH_BROKEN;
	}

	bool machine = attr_try_here(&attr, sched_getcpu()) == 0;

	attr.exclude_kernel = 0;

	bool kernel = attr_try_here(&attr, -1) == 0;

	print_finding(machine ? HEALTH_OK : HEALTH_LIMITED, "privilege",
		      "%s, %s (perf_event_paranoid is %lld)",
		      machine ? "the whole machine" : "your own processes",
		      kernel ? "kernel included" : "outside the kernel", paranoid);
	if (!machine)
		print_fix("%s, or: sudo sysctl kernel.perf_event_paranoid=%s",
			  privilege_fix(NEEDS_PERFMON),
			  kernel ? "0" : "1 for the kernel, =0 for every process");
	return HEALTH_OK;
}

static void check_counters(void)
{
	cleanup(pmu_list_free) pmu_list pmus = {0};
	autobuffer struct buffer names = {0};
	struct error *error = event_try_named("cycles");

	pmu_list_read(PMU_ROOT, &pmus);
	vec_each(pmu, &pmus)
		if (pmu->is_core)
			buffer_printf(&names, " %s", pmu->name);
	if (!error)
		print_finding(HEALTH_OK, "PMU", "hardware counters can be sampled:%s",
			      buffer_text(&names));
	else
		print_finding(HEALTH_LIMITED, "PMU", "%s; cycles falls back to cpu-clock",
			      names.size ? error->message : "no hardware counters");
	if (error && !names.size)
		print_fix("in a virtual machine, have the host expose its PMU (QEMU: -cpu host)");
	error_destroy(error);
}

static void check_descriptors(void)
{
	struct rlimit limit = {0};

	getrlimit(RLIMIT_NOFILE, &limit);
	print_finding(limit.rlim_max < ENOUGH_DESCRIPTORS ? HEALTH_LIMITED : HEALTH_OK,
		      "open files", "the limit is %s; -p takes one for each thread, CPU and event",
		      figure_count(limit.rlim_max).text);
	if (limit.rlim_max < ENOUGH_DESCRIPTORS)
		print_fix("sudo prlimit --pid $$ --nofile=65536");
}

/* Opens the rings as a run with no options would. */
static struct error *try_rings(struct event_set **events)
{
	static const struct sampling defaults;
	cleanup(rings_close) struct rings rings = {0};
	struct cpus online;

	cpus_online(&online);
	raise_limit(RLIMIT_MEMLOCK);
	TRY(event_set_create(&(struct event_context){.sampling = &defaults}, NULL, events));
	TRY(rings_open(&online, budget_record_rate(*events) * FIRST_COPY, false, &rings));

	uint32_t usual = event_set_default_frequency(*events);
	uint32_t frequency = budget_frequency(&rings, *events, usual);

	print_finding(frequency < usual ? HEALTH_LIMITED : HEALTH_OK, "locked memory",
		      "%s of buffer for each CPU, for a default rate of %u Hz",
		      figure_bytes(rings.sizes[RING_SAMPLES]).text, frequency);
	if (frequency < usual)
		print_fix("%s, or: sudo sysctl kernel.perf_event_mlock_kb=8192",
			  privilege_fix(NEEDS_IPC_LOCK));
	return NULL;
}

static void check_locked_memory(void)
{
	struct event_set *events = NULL;
	struct error *error = try_rings(&events);

	if (error)
		print_outcome("locked memory", error, NULL);
	event_set_destroy(events);
}

static void check_rate(void)
{
	long long rate = file_read_number(MAX_RATE_PATH, 0);

	print_finding(rate < ENOUGH_RATE ? HEALTH_LIMITED : HEALTH_OK, "sample rate",
		      "the limit is %s Hz", figure_count(rate).text);
	if (rate < ENOUGH_RATE)
		print_fix("sudo sysctl kernel.perf_event_max_sample_rate=100000");
}

static struct error *try_kernel_symbols(void)
{
	autofclose FILE *symbols = fopen("/proc/kallsyms", "re");
	char line[512] = "";

	if (!symbols)
		return error_new("there is no /proc/kallsyms: use a kernel with CONFIG_KALLSYMS");
	while (fgets(line, sizeof(line), symbols) && !strstr(line, " T "))
		continue;
	if (!*line)
		return error_new("/proc/kallsyms is empty: have the container leave it unmasked");
	return strtoull(line, NULL, 16) ? NULL : kernel_addresses_hidden("/proc/kallsyms");
}

/*
 * A child reads this process, because Yama always allows reading a descendant, which a target of -p
 * is not. As root, this process is made non-dumpable, which needs the same right as another user's.
 */
static bool may_read_memory(void)
{
	int status = EXIT_FAILURE, copy;
	pid_t parent = getpid();

	prctl(PR_SET_DUMPABLE, geteuid() != 0);

	pid_t child = fork();

	if (child == 0)
		_exit(remote_read((uint32_t)parent, (uintptr_t)&status, &copy, sizeof(copy)) < 0);
	if (child > 0)
		RETRY(waitpid(child, &status, 0));
	prctl(PR_SET_DUMPABLE, 1);
	return status == 0;
}

static volatile uint64_t watched;

__attribute__((noinline)) static void probed(void)
{
	watched++;
}

/* Through a pointer, so that the compiler cannot call a copy instead. */
static void (*const volatile call_probed)(void) = probed;

static void find_probed(void *offset, const struct mapping_info *mapping)
{
	uint64_t address = (uintptr_t)probed;

	if (address >= mapping->start && address < mapping->end)
		*(uint64_t *)offset = address - mapping->start + mapping->file_offset;
}

static struct error *try_uprobe(void)
{
	cleanup(pmu_list_free) pmu_list pmus = {0};
	uint64_t offset = 0, hits = 0;

	pmu_list_read(PMU_ROOT, &pmus);
	if (!pmu_find(&pmus, "uprobe"))
		return error_new("use a kernel with CONFIG_UPROBE_EVENTS");
	proc_each_mapping((uint32_t)getpid(), find_probed, &offset);

	struct event_part part = {
		.attr = {.size = sizeof(part.attr),
			 .type = pmu_find(&pmus, "uprobe")->type,
			 .uprobe_path = (uintptr_t) "/proc/self/exe",
			 .probe_offset = offset},
		.reach = REACH_EACH_TASK,
	};
	struct event event = {.name = "a uprobe", .parts = {.items = &part, .count = 1}};
	autoclose int fd = open_perf_event(&part.attr, 0, -1, 0);

	if (fd < 0)
		return event_open_error(&event, &part.attr, 0, errno);
	call_probed();
	if (read(fd, &hits, sizeof(hits)) < 0 || !hits)
		return error_new("a uprobe opens but does not fire, as in a file on some FUSE or "
				 "network file systems");
	return NULL;
}

static struct error *try_watchpoint(void)
{
	autofree char *name = xasprintf("mem:%#zx/8:w", (size_t)&watched);
	struct error *error = event_try_named(name);

	return error ?: probe_check_fixed_addresses();
}

static struct error *try_bpf(struct instant_program **program)
{
	struct perf_event_attr timer = attr_of_dummy();

	TRY(instant_program_create(NULL, NULL, program));
	timer.config = PERF_COUNT_SW_CPU_CLOCK;

	autoclose int fd = open_perf_event(&timer, 0, -1, 0);

	if (fd < 0)
		return event_open_error(&(struct event){.name = "cpu"}, &timer, 0, errno);
	return instant_program_attach(*program, &timer, false, fd);
}

static void examine_probes(void)
{
	struct instant_program *program = NULL;

	print_outcome("tracefs", event_try_named("sched:sched_switch"),
		      "tracepoints can be sampled");
	print_outcome("uprobes", try_uprobe(), "uprobe: and --around work");
	print_outcome("watchpoints", try_watchpoint(), "mem: works");
	print_outcome(
		"BPF",
		error_context(
			try_bpf(&program),
			"script frames and --capture miss some samples, and slow the target more"),
		"script frames and --capture are read at each sample");
	instant_program_destroy(program);
}

enum health examine_machine(void)
{
	enum health health = check_privilege();

	if (health != HEALTH_BROKEN) {
		check_counters();
		check_locked_memory();
	}
	check_descriptors();
	check_rate();
	print_outcome("kernel symbols", try_kernel_symbols(), "from /proc/kallsyms");
	print_memory_finding("reading memory", may_read_memory(), "refused, so with -p");
	if (health == HEALTH_BROKEN)
		print_finding(HEALTH_LIMITED, "events",
			      "counters and probes can be tried once sampling is allowed");
	else
		examine_probes();
	return health;
}
