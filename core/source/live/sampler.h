/* What live.c, which sets a run up, shares with sampler.c, which carries it out. */
#pragma once

#include <poll.h>
#include <stdatomic.h>

#include "core/base/thread.h"
#include "core/base/wakeup.h"
#include "core/source/live/command.h"
#include "core/source/live/dispatch.h"
#include "core/source/live/rate_control.h"

struct live {
	const struct sampling *sampling;
	struct notices *notices;
	struct bell bell;
	atomic_bool stopping;
	_Atomic uint32_t wanted_copy;
	atomic_bool wants_fresh_samples;

	pthread_mutex_t mail_lock; /* never held for long */
	struct live_status status;
	VEC(char *) wanted_events;

	/* The rest is the sampler's, which holds this lock except while it sleeps. */
	pthread_mutex_t lock;
	struct scope scope;
	struct command command;
	struct event_set *events;
	size_t events_tried;
	VEC(const struct event *) opened; /* by number */
	size_t announced;
	struct cpus online;
	struct roster tasks;
	struct rings rings;
	struct streams streams;
	struct outlet outlet;
	struct waits waits;
	struct relay relay;
	struct pace pace;
	bool targets_vanished;
	VEC(struct pollfd) polled;
	uint64_t started, last_record, last_task_record, next_upkeep, next_rescale;
};

/* An event that fails is left out with a notice, unless that would leave none. */
must_check struct error *live_open_new_events(struct live *live);

void live_publish_status(struct live *live, bool targets_exited);
