/* An event as the sampler sees it: a name, a unit, and the kernel attributes to open for it. */
#pragma once

#include "core/base/error.h"
#include "core/model/record.h"
#include "core/model/sampling.h"
#include "core/source/perf_event/abi.h"

/* Not a round number, so that samples do not stay in phase with the target's timers. */
#define DEFAULT_FREQUENCY 999

/* The options of the run on which attributes depend. The resolver keeps a copy. */
struct event_context {
	const struct sampling *sampling; /* must outlive the set */
	const char *command;		 /* the command's argv[0], or NULL */
	const uint32_t *pids;		 /* the target's processes; none for the whole machine */
	size_t pid_count;
	uint32_t default_frequency; /* without -F or -c; 0 means DEFAULT_FREQUENCY */
};

/* How an attribute is opened on a target that is a set of tasks. */
enum part_reach {
	REACH_INHERITED, /* on each task, with `inherit` */

	/* Uprobes: with `inherit`, the target's fork and pthread_create would fail with EFAULT. */
	REACH_EACH_TASK, /* on each task, and on each new one when its fork record is seen */
	REACH_MACHINE,	 /* on each CPU for all tasks; samples of other processes are dropped */
};

/* One attribute to open. */
struct event_part {
	/*
	 * Already set: type, size, config*, bp_*, the period or frequency, exclude_*, precise_ip,
	 * read_format, and in sample_type whichever of RAW, ADDR and DATA_SRC event_labels needs.
	 * With `freq`, a sample's weight is its PERF_SAMPLE_PERIOD; without, it is sample_period
	 * (and asking for PERF_SAMPLE_PERIOD would make a software event ignore its period).
	 */
	struct perf_event_attr attr;
	enum sample_kind kind; /* SAMPLE_SWITCHING needs `context_switch` records too */
	enum part_reach reach;
	const char *cpus;    /* a list as for -C, if the PMU covers only those; or NULL */
	uint32_t pid;	     /* if not 0, open it on this process's tasks alone */
	bool no_stack;	     /* its samples need no stack or call chain */
	bool no_user_stack;  /* they have the kernel's call chain alone */
	bool sees_outsiders; /* it is open on each CPU, for the tasks outside the target too */
	uint64_t leader; /* if not 0, the config of an event of its PMU that must lead its group */
	bool may_multiplex;   /* it may share a counter: scale by the times that read(2) returns */
	bool lacks_privilege; /* it leaves out the kernel only because it must */
};

static inline bool event_part_sees_all_modes(const struct event_part *part)
{
	return !part->attr.exclude_kernel && !part->attr.exclude_user;
}

struct event {
	const char *name;
	enum event_unit unit;
	enum event_role role;
	uint64_t period; /* these two are as in struct record_event */
	uint32_t frequency;
	uint32_t stack_rate_max; /* of ROLE_RSS: beyond so many a second, it is thinned; or 0 */
	bool has_default_rate;	 /* it has a frequency or that limit, and the user did not choose it
				  */

	/* Without privilege, a SAMPLE_SWITCHING part has exclude_kernel set, and never samples. */
	VEC(struct event_part) parts;

	struct tracepoint *tracepoint; /* or NULL */
	bool kernel_only;	       /* it fires only in kernel mode */

	/* Of `alloc` and `heap`, whose samples a BPF program writes. A 0 leaves it the choice. */
	struct {
		bool is_set;
		uint64_t interval; /* bytes for each sample */
		uint32_t rate;	   /* samples a second on each CPU */
	} allocations;
};

/* What a sample holds besides its stack. Fields that the attribute omits are zero. */
struct event_payload {
	const void *raw;
	uint32_t raw_size;
	uint64_t address, data_source;
};

/* Bytes of labels in one sample. It bounds the cost of a malformed tracepoint in a file. */
#define EVENT_LABELS_MAX 2048

/* Whether the event fired in an interrupt handler, and so is not the sampled task's own. */
bool event_in_interrupt(const struct event *event, const struct event_payload *payload);

/* The sample's fields, written over the contents of `labels`. */
struct label_list event_labels(const struct event *event, const struct event_payload *payload,
			       struct buffer *labels);

static inline bool is_refusal(int code)
{
	return code == EACCES || code == EPERM;
}

/* Why perf_event_open failed with `code`, and the fix. `pid` is as it was passed. */
never_null struct error *event_open_error(const struct event *event,
					  const struct perf_event_attr *attr, int pid, int code);

/* The facts that explain why an event has no samples. */
struct event_silence {
	const struct event *event;
	bool lost_to_set_id;  /* see struct task_follow */
	bool has_short_tasks; /* see struct task_timers */
	bool has_counts;      /* the next two have been read */
	uint64_t count;	      /* the sum of its descriptors' values, for the target */
	uint64_t target_time; /* how long the target has run */
};

/* The reason, with the fix, to follow "no samples of NAME: ". The caller frees it. */
never_null char *event_explain_silence(const struct event_silence *silence);
