/* The state shared by live.c, which sets up a run, sampler.c, its thread, and live_status.c. */
#pragma once

#include <poll.h>

#include "core/base/thread.h"
#include "core/source/live/command.h"
#include "core/source/live/dispatch.h"
#include "core/source/live/live.h"
#include "core/source/live/rate_control.h"

typedef VEC(struct event_silence) silence_list;

struct live {
	const struct sampling *sampling;
	struct notices *notices;
	struct wakeup wakeup;
	atomic_bool stopping;
	_Atomic(enum sample_delay) sample_delay;
	_Atomic uint64_t last_silence_request;
	struct copy_size copy_size;

	/* Held only to copy or swap the next three members. */
	pthread_mutex_t shared_lock;
	struct live_status status;
	silence_list silences; /* by event number */
	VEC(char *) wanted_events;

	/* Only the sampler thread uses the rest, once it has started. */
	struct task_set task_set;
	struct child_command command;
	struct event_set *event_set;
	size_t events_tried;
	VEC(const struct event *) sampled_events; /* by number */
	size_t announced;
	struct cpus online;
	struct thread_table tasks;
	struct rings rings;
	struct open_events events;
	struct queue_writer writer;
	struct instant_reads reads;
	struct blocked_stacks blocked;
	struct dispatch dispatch;
	struct rate_control control;
	bool targets_are_gone;
	VEC(struct pollfd) polled;
	uint64_t started, last_record, last_task_record, next_maintenance, next_rescale;
	uint64_t next_silence_update, next_clock_read;
	bool had_full_ring; /* in the round before the last */
	bool reported_losses;
};

/* An event that fails is left out with a notice, unless that would leave none. */
must_check struct error *live_open_new_events(struct live *live);

/* For a command this waits for its exit status, not only for its exit record. */
bool live_targets_exited(struct live *live);

/* After a drain: compares the samples with the target's CPU time, and reports loss and cost. */
void live_check_figures(struct live *live, bool is_final);

/* Updates what other threads may read. */
void live_publish_status(struct live *live, bool is_final);
