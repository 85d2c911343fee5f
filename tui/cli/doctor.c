/* stacktop doctor: what works on this machine, what does not, and the fix. It changes nothing. */
#include "tui/cli/doctor.h"

#include <sched.h>
#include <sys/resource.h>
#include <sys/utsname.h>

#include "core/base/file.h"
#include "core/source/event/capture.h"
#include "core/source/event/tracepoint.h"
#include "core/source/event/trial.h"
#include "core/source/live/scope.h"
#include "core/source/live/stream_attr.h"
#include "tui/cli/commands.h"

#define ENOUGH_DESCRIPTORS 4096
#define ENOUGH_LOCKED_PER_CPU (2 * MIB)
#define ENOUGH_RATE 4000

void print_finding(enum verdict verdict, const char *subject, const char *format, ...)
{
	static const char *const words[] = {"ok", "limited", "BROKEN"};
	va_list arguments;

	va_start(arguments, format);
	autofree char *text = xvasprintf(format, arguments);
	va_end(arguments);

	autofree char *line = xasprintf("%-8s %-22s %s", words[verdict], subject, text);

	puts(text_sanitize(line));
}

void print_fix(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	autofree char *text = xvasprintf(format, arguments);
	va_end(arguments);
	printf("%-8s %-22s fix: %s\n", "", "", text_sanitize(text));
}

/* Takes the error over; `works` is the finding if there is none. */
static void print_outcome(const char *subject, struct error *error, const char *works)
{
	print_finding(error ? VERDICT_LIMITED : VERDICT_OK, subject, "%s",
		      error ? error->message : works);
	error_destroy(error);
}

static enum verdict check_privilege(void)
{
	long long paranoid = file_read_number(PARANOID_PATH, 2);
	struct perf_event_attr attr = attr_of_dummy();
	int code = event_try_attr(&attr, -1);

	if (code) {
		struct error *error =
			event_open_error(&(struct event){.name = "anything"}, &attr, 0, code);

		print_finding(VERDICT_BROKEN, "privilege", "%s", error->message);
		error_destroy(error);
		return VERDICT_BROKEN;
	}

	bool machine = event_try_attr(&attr, sched_getcpu()) == 0;

	attr.exclude_kernel = 0;

	bool kernel = event_try_attr(&attr, -1) == 0;

	print_finding(machine ? VERDICT_OK : VERDICT_LIMITED, "privilege",
		      "%s, %s (perf_event_paranoid is %lld)",
		      machine ? "the whole machine" : "your own processes",
		      kernel ? "kernel included" : "outside the kernel", paranoid);
	if (!machine)
		print_fix("use sudo, or: sudo sysctl kernel.perf_event_paranoid=%s",
			  kernel ? "0" : "1 for the kernel, =0 for every process");
	return VERDICT_OK;
}

static void check_counters(const pmu_list *pmus)
{
	struct perf_event_attr cycles = {
		.type = PERF_TYPE_HARDWARE,
		.config = PERF_COUNT_HW_CPU_CYCLES,
		.sample_period = 1000000,
		.exclude_kernel = 1,
	};
	autobuffer struct buffer names = {0};

	vec_each(pmu, pmus)
		if (pmu->is_core)
			buffer_printf(&names, " %s", pmu->name);
	if (event_try_attr(&cycles, -1) == 0) {
		print_finding(VERDICT_OK, "PMU", "hardware counters can be sampled:%s",
			      buffer_text(&names));
		return;
	}
	print_finding(VERDICT_LIMITED, "PMU", "%s; cycles falls back to cpu-clock",
		      names.size ? "hardware counters cannot be sampled" : "no hardware counters");
	if (!names.size)
		print_fix("in a virtual machine, have the host expose its PMU (QEMU: -cpu host)");
}

static void check_descriptors(void)
{
	struct rlimit limit = {0};

	getrlimit(RLIMIT_NOFILE, &limit);
	print_finding(limit.rlim_max < ENOUGH_DESCRIPTORS ? VERDICT_LIMITED : VERDICT_OK,
		      "open files", "the limit is %s; -p takes one for each thread, CPU and event",
		      figure_count(limit.rlim_max).text);
	if (limit.rlim_max < ENOUGH_DESCRIPTORS)
		print_fix("sudo prlimit --pid $$ --nofile=65536");
}

static void check_locked_memory(void)
{
	uint64_t cpus = sysconf(_SC_NPROCESSORS_ONLN);
	uint64_t allowance = file_read_number("/proc/sys/kernel/perf_event_mlock_kb", 0) * KIB;
	struct rlimit limit = {0};

	getrlimit(RLIMIT_MEMLOCK, &limit);
	if (geteuid() == 0 || limit.rlim_max == RLIM_INFINITY) {
		print_finding(VERDICT_OK, "locked memory", "no limit on the rings");
		return;
	}
	allowance += limit.rlim_max / cpus;
	print_finding(allowance < ENOUGH_LOCKED_PER_CPU ? VERDICT_LIMITED : VERDICT_OK,
		      "locked memory", "the limit is %s of rings for each CPU",
		      figure_bytes(allowance).text);
	if (allowance < ENOUGH_LOCKED_PER_CPU)
		print_fix("sudo sysctl kernel.perf_event_mlock_kb=%zu",
			  2 * ENOUGH_LOCKED_PER_CPU / KIB);
}

static void check_rate(void)
{
	long long rate = file_read_number(MAX_RATE_PATH, 0);

	print_finding(rate < ENOUGH_RATE ? VERDICT_LIMITED : VERDICT_OK, "sample rate",
		      "the limit is %s Hz", figure_count(rate).text);
	if (rate < ENOUGH_RATE)
		print_fix("sudo sysctl kernel.perf_event_max_sample_rate=100000");
}

static void check_kernel_symbols(void)
{
	autofclose FILE *symbols = fopen("/proc/kallsyms", "re");
	char line[512] = "";

	if (!symbols) {
		print_finding(VERDICT_LIMITED, "kernel symbols", "there is no /proc/kallsyms");
		print_fix("use a kernel with CONFIG_KALLSYMS");
		return;
	}
	while (fgets(line, sizeof(line), symbols) && !strstr(line, " T "))
		continue;
	if (strtoull(line, NULL, 16)) {
		print_finding(VERDICT_OK, "kernel symbols", "from /proc/kallsyms");
		return;
	}
	print_finding(VERDICT_LIMITED, "kernel symbols", "/proc/kallsyms hides its addresses");
	print_fix("%s", geteuid() == 0 ? "sysctl kernel.kptr_restrict=1, and have CAP_SYSLOG"
				       : "use sudo, or: sudo sysctl kernel.kptr_restrict=0 "
					 "kernel.perf_event_paranoid=1");
}

static void check_memory_reads(void)
{
	long long scope = file_read_number("/proc/sys/kernel/yama/ptrace_scope", 0);

	if (scope <= (geteuid() == 0 ? 2 : 0)) {
		print_finding(VERDICT_OK, "reading memory", "deep and sleeping stacks can be read");
		return;
	}
	print_finding(VERDICT_LIMITED, "reading memory",
		      "Yama's ptrace_scope is %lld, so with -p deep stacks may stay cut, and "
		      "sleeping threads lack theirs",
		      scope);
	print_fix("%s", scope > 2 ? "only a reboot lowers kernel.yama.ptrace_scope from 3"
				  : "use sudo, or: sudo sysctl kernel.yama.ptrace_scope=0");
}

static void check_probes(const pmu_list *pmus)
{
	struct capture_probe *probe;
	autoclose int tracefs = -1;
	struct error *uprobes = NULL;

	if (!pmu_find(pmus, "uprobe"))
		uprobes = error_new("use a kernel with CONFIG_UPROBE_EVENTS");
	else if (geteuid() != 0)
		uprobes = error_new("they need root: run stacktop with sudo");
	print_outcome("tracefs", tracefs_open(&tracefs), "tracepoints can be sampled");
	print_outcome("uprobes", uprobes, "uprobe: and --around work");
	print_outcome("BPF",
		      error_context(capture_probe_create(&probe), "--capture is approximate"),
		      "--capture is exact");
	capture_probe_destroy(probe);
}

/* 1 for a macro that is defined as 1, as the Makefile does, and 0 for one that is not defined. */
#define SPELLING(text) #text
#define IS_BUILT(macro) (SPELLING(macro)[0] == '1')

static void check_libraries(void)
{
	const struct {
		bool built;
		const char *name, *package, *feature;
	} libraries[] = {
		{IS_BUILT(HAVE_LIBTRACEEVENT), "libtraceevent", "libtraceevent-dev", "tracepoints"},
		{IS_BUILT(HAVE_LIBPFM), "libpfm4", "libpfm4-dev",
		 "the processor's own event names"},
		{IS_BUILT(HAVE_CAPSTONE), "capstone", "libcapstone-dev",
		 "disassembly and, on x86, --around"},
		{IS_BUILT(HAVE_LIBBPF), "libbpf", "libbpf-dev", "exact --capture"},
		{IS_BUILT(HAVE_LIBDEBUGINFOD), "libdebuginfod", "libdebuginfod-dev",
		 "symbols from the servers in DEBUGINFOD_URLS"},
	};

	for (size_t i = 0; i < ARRAY_SIZE(libraries); i++) {
		print_finding(libraries[i].built ? VERDICT_OK : VERDICT_LIMITED, libraries[i].name,
			      "%s, for %s", libraries[i].built ? "built in" : "missing",
			      libraries[i].feature);
		if (!libraries[i].built)
			print_fix("sudo apt-get install %s, then: make clean all",
				  libraries[i].package);
	}
}

static enum verdict examine_machine(void)
{
	cleanup(pmu_list_free) pmu_list pmus = {0};
	struct utsname system = {0};

	uname(&system);
	printf("stacktop %s on Linux %s, %s\n", STACKTOP_VERSION, system.release, system.machine);

	enum verdict verdict = check_privilege();

	pmu_list_read(PMU_ROOT, &pmus);
	check_counters(&pmus);
	check_descriptors();
	check_locked_memory();
	check_rate();
	check_kernel_symbols();
	check_memory_reads();
	check_probes(&pmus);
	check_libraries();
	return verdict;
}

struct error *command_doctor(struct options *options, int *status)
{
	struct target target = {.pids = options->session.target.pids, .no_inherit = true};
	cleanup(scope_free) struct scope scope = {.cgroup_fd = -1};

	if (target.pids)
		TRY(scope_init(&target, true, NULL, &scope));
	*status = examine_machine() == VERDICT_BROKEN;
	vec_each(pid, &scope.pids)
		*status |= examine_process(*pid) == VERDICT_BROKEN;
	return NULL;
}
