#include "core/source/perf_event/attr.h"

#include <sys/syscall.h>
#include <time.h>

#include "unwind/arch/regs.h"

static int open_in_group(const struct perf_event_attr *attr, int pid, int cpu, int group,
			 unsigned long flags)
{
	/* The kernel overwrites an attribute's size if it rejects it. */
	struct perf_event_attr copy = *attr;

	return (int)syscall(SYS_perf_event_open, &copy, pid, cpu, group,
			    flags | PERF_FLAG_FD_CLOEXEC);
}

int open_perf_event(const struct perf_event_attr *attr, int pid, int cpu, unsigned long flags)
{
	return open_in_group(attr, pid, cpu, -1, flags);
}

int open_with_leader(const struct perf_event_attr *attr, uint64_t leader_config, int pid, int cpu,
		     unsigned long flags, int *leader)
{
	if (!leader_config)
		return open_perf_event(attr, pid, cpu, flags);

	struct perf_event_attr member = *attr;

	/* The leader only counts. It is always enabled, so the member can be enabled alone. */
	struct perf_event_attr counter = {
		.size = sizeof(counter),
		.type = attr->type,
		.config = leader_config,
		.inherit = attr->inherit,
		.pinned = attr->pinned,
		.exclude_user = attr->exclude_user,
		.exclude_kernel = attr->exclude_kernel,
		.exclude_hv = attr->exclude_hv,
		.exclude_host = attr->exclude_host,
		.exclude_guest = attr->exclude_guest,
		.use_clockid = attr->use_clockid,
		.clockid = attr->clockid,
	};

	attr_set_flag(&counter, ATTR_INHERIT_THREAD, attr_has_flag(attr, ATTR_INHERIT_THREAD));
	member.pinned = 0;
	*leader = open_perf_event(&counter, pid, cpu, flags);
	return *leader < 0 ? -1 : open_in_group(&member, pid, cpu, *leader, flags);
}

static void add_common(struct perf_event_attr *attr)
{
	attr->size = sizeof(*attr);
	attr->disabled = 1;
	attr->sample_type |= COMMON_SAMPLE_TYPE;
	attr->sample_id_all = 1;
	attr->use_clockid = 1;
	attr->clockid = CLOCK_MONOTONIC;
}

static void add_counts(struct perf_event_attr *attr, const struct kernel_features *features)
{
	attr->read_format |= PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING |
			     (features->counts_losses ? PERF_FORMAT_LOST : 0);
}

struct perf_event_attr attr_of_dummy(void)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.sample_period = 1,
		.exclude_kernel = 1,
		.exclude_hv = 1,
	};

	add_common(&attr);
	return attr;
}

struct perf_event_attr attr_of_tracker(const struct kernel_features *features)
{
	struct perf_event_attr attr = attr_of_clock(features);

	attr.mmap = attr.mmap2 = attr.comm = attr.comm_exec = attr.task = 1;
	attr_set_flag(&attr, ATTR_BUILD_ID, features->has_build_ids);
	return attr;
}

struct perf_event_attr attr_of_clock(const struct kernel_features *features)
{
	struct perf_event_attr attr = attr_of_dummy();

	add_counts(&attr, features);
	return attr;
}

int attr_try(const struct perf_event_attr *attr, uint64_t leader_config, int pid, int cpu)
{
	struct perf_event_attr attempt = *attr;

	attempt.size = sizeof(attempt);
	attempt.disabled = 1;

	autoclose int leader = -1;
	autoclose int fd = open_with_leader(&attempt, leader_config, pid, cpu, 0, &leader);

	return fd < 0 ? errno : 0;
}

static int try_features(const struct kernel_features *features, int cpu)
{
	struct perf_event_attr attr = attr_of_tracker(features);

	attr.inherit = 1;
	attr_set_flag(&attr, ATTR_INHERIT_THREAD, features->inherits_threads);
	return attr_try(&attr, 0, 0, cpu);
}

struct error *kernel_features_probe(int cpu, struct notices *notices,
				    struct kernel_features *features)
{
	/* From Linux 6.0, 5.13 and 5.12. */
	bool *const newest_first[] = {&features->counts_losses, &features->inherits_threads,
				      &features->has_build_ids};
	struct perf_event_attr dummy = attr_of_dummy();
	size_t dropped = 0;
	int code;

	*features = (struct kernel_features){true, true, true, attr_try_here(&dummy, cpu) == 0};
	while ((code = try_features(features, cpu)) == EINVAL) {
		if (dropped == ARRAY_SIZE(newest_first))
			return error_new("this kernel's perf events are too old: stacktop needs "
					 "Linux 4.1 or later");
		*newest_first[dropped++] = false;
	}

	/* Any other failure is reported when a real event is opened, with a better message. */
	if (!code && !features->has_build_ids)
		notice_warning(notices, "no-kernel-build-ids");
	return NULL;
}

void attr_add_stacks(struct perf_event_attr *attr, enum call_graph call_graph, uint32_t copy_size)
{
	attr->exclude_callchain_kernel = attr->exclude_kernel;
	attr->exclude_callchain_user = call_graph != CALL_GRAPH_FP;
	if (!attr->exclude_callchain_kernel || !attr->exclude_callchain_user)
		attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
	if (call_graph == CALL_GRAPH_LBR) {
		attr->sample_type |= PERF_SAMPLE_BRANCH_STACK;
		attr->branch_sample_type = PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_CALL_STACK |
					   PERF_SAMPLE_BRANCH_NO_FLAGS |
					   PERF_SAMPLE_BRANCH_NO_CYCLES;
	} else if (call_graph != CALL_GRAPH_FP) {
		attr->sample_type |= PERF_SAMPLE_STACK_USER;
		attr->sample_stack_user = copy_size;
	}
}

void attr_add_kernel_stack(struct perf_event_attr *attr)
{
	attr->exclude_callchain_user = 1;
	attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
}

void attr_add_samples(struct perf_event_attr *attr, const struct kernel_features *features)
{
	add_common(attr);
	add_counts(attr, features);
	attr->sample_type |= PERF_SAMPLE_REGS_USER | (attr->freq ? PERF_SAMPLE_PERIOD : 0);
	attr->sample_regs_user = arch_perf_regs_mask();
}

static bool is_prime(uint32_t number)
{
	for (uint32_t divisor = 2; divisor * divisor <= number; divisor++)
		if (number % divisor == 0)
			return false;
	return true;
}

uint32_t attr_slow_down(struct perf_event_attr *attr, uint32_t slowdown)
{
	if (attr->freq) {
		attr->sample_freq = MAX(attr->sample_freq / slowdown, 1);
		return slowdown;
	}

	/* Keeping every 8th event of a loop with 2 or 4 steps would show only one of the steps. */
	if (slowdown > 1 && !attr_is_timer(attr))
		for (slowdown++; !is_prime(slowdown);)
			slowdown++;
	attr->sample_period *= slowdown;
	return slowdown;
}
