/*
 * The sink that sends a run to a Pyroscope server: for each interval, one profile for each service
 * and event. A gauge sends its level at the interval's end. The profile's thread only sums samples;
 * one more thread encodes them, and another talks to the server. It needs no history.
 */
#pragma once

#include "core/pipeline/sinks/push/push_interval.h"
#include "core/pipeline/sinks/sink.h"

/* With this label, all samples belong to one service. */
#define PUSH_SERVICE_LABEL "service_name"

struct push_label {
	const char *name, *value;
};

/* The URL and the labels must outlive the sink. */
struct pusher_options {
	struct push_server server;
	VEC(struct push_label) labels; /* of every series; valid and distinct */
	uint64_t interval;
	size_t max_memory;    /* of the whole run, of which it uses a part */
	uint64_t longer_than; /* as in a query */
	struct push_texts texts;
};

must_check struct error *pusher_create(const struct pusher_options *options,
				       struct notices *notices, struct sink **sink);

/* Queues the remaining intervals with the best names so far. The caller must own the profile. */
void pusher_close(struct sink *sink);

/* As push_queue_wait. */
bool pusher_wait(struct sink *sink, uint64_t timeout);

/* After pusher_close: drops what is not sent yet, and frees the sink. */
struct push_totals pusher_finish(struct sink *sink);
