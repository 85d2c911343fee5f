/* What live.c, which sets a run up, shares with sampler.c, which carries it out. */
#pragma once

#include <poll.h>
#include <stdatomic.h>

#include "core/base/thread.h"
#include "core/base/wakeup.h"
#include "core/source/live/command.h"
#include "core/source/live/dispatch.h"
#include "core/source/live/live.h"
#include "core/source/live/rate_control.h"

struct live {
	const struct sampling *sampling;
	struct notices *notices;
	struct wakeup wakeup;
	atomic_bool stopping;
	_Atomic uint32_t wanted_copy;
	atomic_bool wants_fresh_samples;

	pthread_mutex_t shared_lock; /* never held for long */
	struct live_status status;
	VEC(char *) wanted_events;

	/* The rest is the sampler's, which holds this lock except while it sleeps. */
	pthread_mutex_t lock;
	struct task_set task_set;
	struct command command;
	struct event_set *event_set;
	size_t events_tried;
	VEC(const struct event *) sampled_events; /* by number */
	size_t announced;
	struct cpus online;
	struct thread_table tasks;
	struct rings rings;
	struct open_events events;
	struct queue_writer writer;
	struct blocked_stacks waits;
	struct dispatch dispatch;
	struct rate_control control;
	bool targets_vanished;
	VEC(struct pollfd) polled;
	uint64_t started, last_record, last_task_record, next_maintenance, next_rescale;
};

/* An event that fails is left out with a notice, unless that would leave none. */
must_check struct error *live_open_new_events(struct live *live);

void live_publish_status(struct live *live, bool targets_exited);
