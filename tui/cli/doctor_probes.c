/* stacktop doctor: each kind of probe is put on this process, and taken off again. */
#include "core/base/text.h"
#include "core/bpf/string_probe.h"
#include "core/source/event_set/fallback.h"
#include "core/source/perf_event/attr.h"
#include "core/source/probe/probe.h"
#include "core/source/system/procfs.h"
#include "tui/cli/doctor.h"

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

static struct error *try_bpf(struct string_probe **probe)
{
	struct perf_event_attr timer = attr_of_dummy();

	TRY(string_probe_create(probe));
	timer.config = PERF_COUNT_SW_CPU_CLOCK;

	autoclose int fd = open_perf_event(&timer, 0, -1, 0);

	if (fd < 0)
		return event_open_error(&(struct event){.name = "cpu"}, &timer, 0, errno);
	return string_probe_attach(*probe, &timer, false, fd);
}

void examine_probes(void)
{
	struct string_probe *probe = NULL;

	print_outcome("tracefs", event_try_named("sched:sched_switch"),
		      "tracepoints can be sampled");
	print_outcome("uprobes", try_uprobe(), "uprobe: and --around work");
	print_outcome("watchpoints", try_watchpoint(), "mem: works");
	print_outcome("BPF", error_context(try_bpf(&probe), "--capture is approximate"),
		      "--capture is exact");
	string_probe_destroy(probe);
}
