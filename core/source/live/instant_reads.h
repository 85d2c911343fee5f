/*
 * Attaches to each sample what its process's memory held at that instant, as the process's plan
 * says. A back end starts with the first plan: BPF if that is allowed, or else pinned readers.
 */
#pragma once

#include "core/instant/memory_reader.h"
#include "core/source/live/open_events.h"
#include "core/source/live/pinned_readers.h"
#include "core/source/live/queue_writer.h"
#include "core/source/ring/reading_match.h"

enum plan_change_kind {
	CHANGE_STRING,
	CHANGE_FRAMES, /* the rest of the plan, but for the namespace */
	CHANGE_STACKS,
	CHANGE_END,
};

struct plan_change {
	enum plan_change_kind kind;
	uint32_t pid;
	struct read_plan plan;
	struct stack_plan *stacks; /* owned; NULL ends that plan */
};

struct instant_reads {
	struct open_events *events;
	struct queue_writer *writer;
	const struct wakeup *sampler;
	struct read_plans plans;
	VEC(struct plan_change) posted; /* guarded by the lock of `plans` */

	/* One of these two is set once, by the analyser or the sampler. */
	pthread_mutex_t load_lock;
	struct instant_program *loaded;
	struct error *load_error;

	/* The same, once the sampler has started to use them. */
	struct instant_program *program;
	struct error *why_no_program;

	struct read_plan guess; /* for a new process, which is usually like the last */
	uint64_t program_epoch;
	struct pinned_readers *readers;
	bool cannot_pin;
	bool has_new_plans;
	_Atomic uint32_t assumed_copy; /* if not 0, stacks are read beyond a copy this small */

	struct memory_reader *blocked_reader;
	struct reading_match match;
	uint32_t largest_reading; /* bytes, so far */
	struct reading missing;	  /* stands for a reading that did not come */
	struct buffer scratch;
};

void instant_reads_init(struct instant_reads *reads, struct open_events *events,
			struct queue_writer *writer, const struct wakeup *sampler);

/* Call it before the rings are closed. */
void instant_reads_free(struct instant_reads *reads);

/* Chooses and starts the back end now. Otherwise the first plan does. */
void instant_reads_start(struct instant_reads *reads);

/* Prepares for --capture, before the events are opened. */
void instant_reads_expect_string(struct instant_reads *reads, const struct event_context *context);

/* These three are for the analyser's thread. */
void instant_reads_post(struct instant_reads *reads, const struct plan_change *change);

/* A NULL `plan` ends the process's. */
void instant_reads_post_stacks(struct instant_reads *reads, uint32_t pid,
			       const struct stack_plan *plan);

/* All code gets new fingerprints from now on, and is sent again. */
void instant_reads_next_epoch(struct instant_reads *reads);

/* The rest is for the sampler. */

/* Applies the posted changes. Adds, as keys, the processes that got more to read. */
void instant_reads_update(struct instant_reads *reads, uint64_t now, struct map *planned);

/* Call these around each draining of the rings. */
void instant_reads_collect(struct instant_reads *reads);
void instant_reads_expire(struct instant_reads *reads, uint64_t drained_to);

/* Each returns NULL if nothing was to be read. The result is valid until the next call. */
const struct reading *instant_reads_of_sample(struct instant_reads *reads,
					      const struct open_event *opened,
					      const struct record *sample);
const struct reading *instant_reads_of_blocked(struct instant_reads *reads, uint32_t pid,
					       uint32_t tid, uint64_t sp, size_t copied);

/* Whether a switch's `reading` was due but is missing, so that the waiting thread must be read. */
bool instant_reads_missed(const struct instant_reads *reads, uint32_t pid,
			  const struct reading *reading);
