/* Opening perf events, and the attributes that the sampler uses, adapted to the running kernel. */
#pragma once

#include "core/base/notices.h"
#include "core/model/sampling.h"
#include "core/source/perf_event/abi.h"

/* Every event has these, so a record's id and time can be found before its event is known. */
#define COMMON_SAMPLE_TYPE                                                                         \
	(PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |            \
	 PERF_SAMPLE_CPU)

#define PARANOID_PATH "/proc/sys/kernel/perf_event_paranoid"
#define MAX_RATE_PATH "/proc/sys/kernel/perf_event_max_sample_rate"

struct kernel_features {
	bool counts_losses, inherits_threads, has_build_ids;
	bool may_watch_machine;
};

/* The system call. The descriptor closes on exec. */
int open_perf_event(const struct perf_event_attr *attr, int pid, int cpu, unsigned long flags);

/*
 * As open_perf_event, but unless `leader_config` is 0, in a group led by that event of the same
 * PMU. The caller closes `leader`, even on failure.
 */
int open_with_leader(const struct perf_event_attr *attr, uint64_t leader_config, int pid, int cpu,
		     unsigned long flags, int *leader);

/* Opens the attribute disabled, closes it again, and returns 0 or the errno. */
int attr_try(const struct perf_event_attr *attr, uint64_t leader_config, int pid, int cpu);

/* On this thread, or with `cpu` not -1 on that CPU. */
static inline int attr_try_here(const struct perf_event_attr *attr, int cpu)
{
	return attr_try(attr, 0, cpu < 0 ? 0 : -1, cpu);
}

/* Tries the newer attributes on this process, dropping the newest until the rest are accepted. */
must_check struct error *kernel_features_probe(int cpu, struct notices *notices,
					       struct kernel_features *features);

/* A disabled event that counts nothing. */
struct perf_event_attr attr_of_dummy(void);

/* A dummy whose time running can be read. */
struct perf_event_attr attr_of_clock(const struct kernel_features *features);

/* A dummy that writes mmap, comm, fork and exit records. */
struct perf_event_attr attr_of_tracker(const struct kernel_features *features);

/* Adds what every sample needs, and what its stack needs. */
void attr_add_samples(struct perf_event_attr *attr, const struct kernel_features *features);
void attr_add_stacks(struct perf_event_attr *attr, enum call_graph call_graph, uint32_t copy_size);
void attr_add_kernel_stack(struct perf_event_attr *attr);

/* Makes samples about `slowdown` times rarer, and returns the exact factor. */
uint32_t attr_slow_down(struct perf_event_attr *attr, uint32_t slowdown);
