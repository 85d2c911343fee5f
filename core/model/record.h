/*
 * The records that every source (live rings, /proc, perf.data) puts in the queue, in order of
 * time. Each is one of the structs below, and starts with `struct record`.
 */
#pragma once

#include "core/instant/reading.h"
#include "core/model/cpu_time.h"
#include "core/model/wait.h"
#include "symbols/dso/dso.h"
#include "unwind/arch/regs.h"

#define COMM_SIZE 16

enum record_type {
	RECORD_EVENT,
	RECORD_SAMPLE,
	RECORD_MMAP,
	RECORD_COMM,
	RECORD_FORK,
	RECORD_EXIT, /* of one thread; no body */
	RECORD_SWITCH,
	RECORD_FREE,
	RECORD_LOSS,
	RECORD_CPU_TIME,
	RECORD_EXTENT,
	RECORD_CODE,
	RECORD_STACK_PAGE,
	RECORD_IDENTITY,
	RECORD_TICK, /* no body. No older record follows; live, it comes at least twice a second */
};

struct record {
	enum record_type type;
	int32_t cpu; /* -1 if unknown */
	uint32_t pid, tid;
	uint64_t time; /* nanoseconds; CLOCK_MONOTONIC when live; 0 if unknown */
};

/* What an event's weight counts. */
enum event_unit {
	UNIT_EVENTS,
	UNIT_CPU_TIME,	/* nanoseconds, in ticks of a timer: folded text counts the samples */
	UNIT_WAIT_TIME, /* nanoseconds, measured: folded text counts microseconds */
	UNIT_BYTES,
};

/* Which stage of the analyser takes an event's samples. */
enum event_role {
	ROLE_COUNT,	/* they are counted as they are */
	ROLE_OFF_CPU,	/* each is the stack of a wait, whose length comes from the switches */
	ROLE_WALL,	/* as ROLE_OFF_CPU, with a timer's samples for the time on the CPU */
	ROLE_CALL_TIME, /* a function's entries and returns, to be paired */
	ROLE_WAKERS,	/* each is the stack that ends a wait. The event is in no profile */
	ROLE_HEAP,	/* each is an allocation, which counts until it is freed */
	ROLE_RSS,	/* each is a page fault, whose memory counts while it is resident */
};

static inline bool role_is_gauge(enum event_role role)
{
	return role == ROLE_HEAP || role == ROLE_RSS;
}

/* What the thread was doing at a sample. */
enum sample_kind {
	SAMPLE_RUNNING,	  /* the event fired; in ROLE_CALL_TIME, the function was entered */
	SAMPLE_RETURNING, /* from the function of ROLE_CALL_TIME */
	SAMPLE_SWITCHING, /* it was about to leave the CPU */
	SAMPLE_BLOCKED,	  /* it had left the CPU already, and its stack was read from memory */
	SAMPLE_WAKING,	  /* it woke a thread of the target, and may not be of the target itself */
};

/* An event of ROLE_CALL_TIME is "around:FUNCTION", and the analyser adds "calls:FUNCTION". */
#define AROUND_PREFIX "around:"
#define CALLS_PREFIX "calls:"

/* Comes before the event's first sample. Events are numbered from 0 in this order. */
struct record_event {
	struct record head;
	char name[128];
	enum event_unit unit;
	enum event_role role;
	uint64_t period;     /* the usual weight of a sample, or 0 if that varies */
	uint32_t frequency;  /* samples a second, or 0 if it is sampled by period */
	bool sees_all_modes; /* it fires in the kernel as well as in user code */
};

struct record_sample {
	struct record head;
	uint32_t event;
	uint32_t samples; /* 1, or more if only one event in that many was sampled */
	uint64_t weight;  /* in the event's unit, scaled for thinning and multiplexing */
	enum sample_kind kind;
	bool in_kernel;
	bool in_interrupt;  /* an interrupt caused the event, not the task that it interrupted */
	bool in_allocator;  /* its innermost frame is of malloc or the like */
	bool is_backup;	    /* a buffer was full, so it has only the top of the stack */
	bool was_mapped;    /* of ROLE_RSS: a page was at the address already */
	uint8_t reason;	    /* of SAMPLE_BLOCKED: the wait_reason that its system call shows */
	uint32_t woken_tid; /* of SAMPLE_WAKING */
	uint64_t address;   /* of ROLE_RSS: the one that faulted. Of ROLE_HEAP: the block's id */
	struct user_regs regs;
	uint64_t precise_ip; /* where the event happened, if the stack starts elsewhere; or 0 */

	/* The sizes of the parts of `payload`, which come in this order. */
	uint16_t kernel_count; /* addresses, leaf first */
	uint16_t user_count;  /* the kernel's own user chain, or just the IP; 0 with a stack copy */
	uint32_t labels_size; /* a label_list, which is then padded to a multiple of 8 */
	uint32_t reading_size; /* a `struct reading`, if an instant read was to be made */
	uint32_t stack_size;   /* the bytes of the user stack that the kernel could copy */
	uint64_t payload[];
};

static inline const uint64_t *sample_kernel_chain(const struct record_sample *sample)
{
	return sample->payload;
}

static inline const uint64_t *sample_user_chain(const struct record_sample *sample)
{
	return sample->payload + sample->kernel_count;
}

static inline struct label_list sample_labels(const struct record_sample *sample)
{
	return (struct label_list){(const char *)(sample_user_chain(sample) + sample->user_count),
				   sample->labels_size};
}

static inline const uint8_t *sample_stack(const struct record_sample *sample)
{
	return (const uint8_t *)sample_labels(sample).data + ALIGN_UP(sample->labels_size, 8) +
	       sample->reading_size;
}

static inline size_t sample_size(const struct record_sample *sample)
{
	return (size_t)(sample_stack(sample) - (const uint8_t *)sample) + sample->stack_size;
}

/* NULL if it has none. */
static inline const struct reading *sample_reading(const struct record_sample *sample)
{
	return sample->reading_size ? (const void *)(sample_stack(sample) - sample->reading_size)
				    : NULL;
}

/* Comes before the first sample whose reading has its fingerprint. */
struct record_code {
	struct record head;
	struct code_copy copy;
};

/* Likewise. */
struct record_stack_page {
	struct record head;
	struct stack_page page;
};

/* Executable mappings only. `mapping.path` is not set: the path follows. */
struct record_mmap {
	struct record head;
	struct mapping_info mapping;
	char path[];
};

/* A thread's name. It is the first record of a thread that existed before sampling. */
struct record_comm {
	struct record head;
	bool exec; /* the process has a new address space */
	char comm[COMM_SIZE];
	bool is_outsider; /* with `exec`: it woke the target, and is no part of it */
};

/* A new thread if `parent_pid` is the record's own pid, otherwise a new process. */
struct record_fork {
	struct record head;
	uint32_t parent_pid, parent_tid;
};

/* What was read of a process, with the keys of identity.h. What it lacks stays as it was. */
struct record_identity {
	struct record head;
	uint64_t born;	     /* the time of the fork or exec that it was read after, or 0 */
	uint32_t parent_pid; /* or 0 */
	uint32_t labels_size;
	char labels[];
};

static inline struct label_list identity_labels(const struct record_identity *record)
{
	return (struct label_list){record->labels, record->labels_size};
}

struct record_switch {
	struct record head;
	bool out;
	bool preempted; /* it leaves the CPU though it could still run */
	bool lost; /* no switch, but records are missing: the state is unknown until the next */
};

/* Of a block that ROLE_HEAP has sampled. It comes after the sample, though perhaps late. */
struct record_free {
	struct record head;
	uint64_t id;
};

enum loss_kind {
	LOSS_KERNEL,	/* records that did not fit in the ring */
	LOSS_QUEUE,	/* samples that did not fit in the queue */
	LOSS_THROTTLED, /* times that the kernel paused an event for firing too often */
	LOSS_KIND_COUNT,
};

struct record_loss {
	struct record head;
	enum loss_kind kind;
	uint64_t count;
};

/* Totals since the timer started. */
struct record_cpu_time {
	struct record head;
	struct cpu_time time;
};

/* How much of its target's life a profile covers. The values are in saved profiles. */
enum run_extent {
	EXTENT_UNKNOWN,
	EXTENT_RUN,	/* a command, from its start to its exit */
	EXTENT_STRETCH, /* a part: of a service, or of a command that had not ended */
};

struct record_extent {
	struct record head;
	enum run_extent extent;
};

#define record_as(kind, record) ((const struct record_##kind *)(const void *)(record))
