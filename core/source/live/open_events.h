/*
 * An open_event is one perf attribute, open on every CPU and task of the target. An open attribute
 * cannot change, so a new copy size or rate opens a new generation of it. The two overlap briefly,
 * and each thread switches over at its first sample from the new one.
 */
#pragma once

#include "core/base/thread.h"
#include "core/bpf/instant_program.h"
#include "core/source/event_set/event_set.h"
#include "core/source/heap/heap_source.h"
#include "core/source/perf_event/attr.h"
#include "core/source/perf_event/timer_pace.h"
#include "core/source/ring/ring.h"
#include "core/source/target/cpu_clock.h"
#include "core/source/target/task_set.h"

/* With less of the stack, a pinned reader cannot tell that the thread has stayed where it was. */
#define SMALLEST_COPY_FOR_READERS (4 * KIB)

/* A backup sample's stack bytes: so few that a ring holds 20 ms of the fastest page faults. */
#define BACKUP_COPY 512

struct descriptor {
	int fd;
	int cpu;
	uint32_t tid; /* 0 if it is for every task */
	uint64_t id;
	int leader; /* of its group, or -1 */
};

/* The values from read(2), summed over descriptors. */
struct event_counts {
	uint64_t value, time_enabled, time_running, lost;
};

struct open_event {
	const struct event *event; /* NULL if it writes no samples, only other records */
	const struct event_part *part;
	uint32_t event_number;
	uint32_t series; /* shared by its generations */
	struct perf_event_attr attr;
	enum ring_kind ring;
	bool per_task, enabled;
	bool is_filtered; /* it is per-CPU, and BPF keeps only the target's samples */

	/*
	 * It is replaced and disabled, but not to be closed. The kernel switches between threads
	 * that inherited the same events by swapping two pointers, until one event is added or
	 * closed.
	 */
	bool stays_open;
	struct timer_pace pace;
	uint64_t next_variation; /* of the pace */
	bool has_fired;		 /* for the target, since the last variation */
	bool has_samples;	 /* this or an earlier generation has sent one to the queue */
	bool reported_scaling;
	bool is_rate_final; /* lowering it for pinned readers has failed */
	bool some_cpus;	    /* it is open only on `cpus` */
	struct cpus cpus;
	VEC(struct descriptor) descriptors;
	struct event_counts closed_counts; /* of descriptors that were closed with their tasks */
	uint64_t opened_at;
	uint64_t replaced_at, closed_at; /* or 0 */

	/* Its lost records before and after its replacement was opened. */
	uint64_t lost_before_overlap, lost_before_replaced;

	uint32_t reader_rate_max; /* of rss: what pinned readers can afford a second, or 0 */
	uint32_t slowdown;	  /* the requested factor of rate reduction: a power of two */
	uint32_t thinning;	  /* the samples that each one represents: about the slowdown */
	double scale;		  /* of weights, where the PMU is shared between events */
	struct event_counts last_counts;

	/* With `some_cpus`: a dummy event that measures the tasks' time on those CPUs. */
	const struct open_event *clock;
	uint64_t last_clock;

	/*
	 * A backup samples the same occurrences with little stack, into a ring of its own. The
	 * kernel writes its sample second, and that is used only if the first was lost.
	 */
	struct open_event *backup;

	/*
	 * While rss is thinned, its backup has only addresses, which show that a page has a new
	 * toucher. This is then the usual backup, and otherwise that one: disabled, or NULL.
	 */
	struct open_event *other_backup;
	bool has_only_addresses;
	struct cpus just_sampled; /* of a backup: the CPUs on which its next sample is not needed */

	/* For rate_control. */
	uint64_t samples;
	uint64_t rate_ceiling;
};

struct open_events {
	struct task_set *task_set;
	struct thread_table *tasks;
	struct rings *rings;
	struct event_set *event_set;
	struct notices *notices;
	struct instant_program *program; /* for each descriptor that takes stacks, or NULL */
	struct heap_source heap;
	struct kernel_features features;
	struct cpu_clock clock;
	enum call_graph call_graph;
	uint32_t copy_size;
	uint32_t oversampling; /* of per-task timers at the default rate */
	bool machine_wide;     /* events are open for every task, even if the target is smaller */
	bool started;

	VEC(struct open_event *) all; /* the first is the tracker: see attr_of_tracker */
	struct map by_id;
	pthread_mutex_t by_id_lock; /* held to change it, and by other threads to read it */
	struct map machine_newest_ids;
	struct map switch_samples_by_cpu; /* for rate_control */
	size_t descriptor_count;
	VEC(int) kept_descriptors; /* see stays_open */
	uint32_t series_count;
	bool has_switches, has_task_timers, has_filtered_timers;
	uint64_t closed_lost;	    /* records that closed descriptors lost */
	uint64_t closed_lost_twice; /* see open_events_lost_twice */
};

/* Enters a descriptor's id in `by_id`, or with NULL, removes it. */
void open_events_set_id(struct open_events *events, uint64_t id, struct open_event *opened);

/* Copies the attribute of the event with this id, if there is one. Any thread may call it. */
bool open_events_find_attr(struct open_events *events, uint64_t id, struct perf_event_attr *attr);

/* Sets the attribute's inheritance to suit the task set. `part` may be NULL. */
never_null struct open_event *open_event_create(struct open_events *events, enum ring_kind ring,
						const struct event_part *part,
						struct perf_event_attr attr);

/* Opens the event and adds it to `all`. On failure it is destroyed. */
must_check struct error *open_events_install(struct open_events *events, struct open_event *opened);

/* Opens an event, whose samples will carry `number`. On failure none of it is left open. */
must_check struct error *open_events_add_event(struct open_events *events,
					       const struct event *event, uint32_t number);

/* From now on the sample rings have the switch records of the target's threads. */
must_check struct error *open_events_follow_switches(struct open_events *events);

void open_events_start(struct open_events *events);
void open_events_stop(struct open_events *events);
void open_events_free(struct open_events *events);

/* `is_new` is false for a CPU that was online before, and so has the events of tasks already. */
void open_events_cpu_online(struct open_events *events, int cpu, bool is_new);

/* Software events only: any other would take a second counter, or be slow to close. */
bool open_events_needs_backup(const struct open_events *events, const struct event *event);

bool open_event_is_replaceable(const struct open_event *opened);
bool open_event_can_wake_reader(const struct open_event *opened);

/* The time that the kernel takes to visit each descriptor of a ring, to wake its reader. */
uint64_t open_events_wakeup_time(const struct open_events *events);

/* Opens the next generation, with the current copy size. On failure the old one stays in use. */
must_check struct error *open_events_replace(struct open_events *events, struct open_event *opened,
					     uint32_t slowdown);

/* Closes and frees old generations as the rings are drained. True while any is left. */
bool open_events_retire(struct open_events *events, uint64_t drained_to);

/* How many samples two overlapping generations have both lost, and the kernel counts twice. */
uint64_t open_events_lost_twice(const struct open_events *events);

/*
 * Returns false for a duplicate record. A task can have two events for one purpose: two
 * generations, or one that it inherited while we attached and one that we opened. The kernel writes
 * the newer first, so only the highest id seen for a task and CPU is accepted. `task` may be NULL.
 */
bool open_events_accept(struct open_events *events, const struct open_event *opened,
			struct known_thread *task, uint64_t id, const struct record *record);

/* Changes the pace of per-CPU timers now and then. An inherited timer's cannot be changed. */
void open_events_vary_timers(struct open_events *events, uint64_t now);

/* Updates the scale of each event that shares the PMU with others. */
void open_events_rescale(struct open_events *events);
