/*
 * The sampler's end of the queue. It keeps time from running backwards, and decides what gives way
 * when the analyser lags: samples first, then switches, and never a record that names depend on.
 */
#pragma once

#include "core/base/queue.h"
#include "core/base/text.h"
#include "core/model/record.h"

struct outlet {
	struct queue *queue;
	uint64_t time;	    /* of the newest record */
	uint64_t dropped;   /* records, since the start */
	uint64_t untold;    /* since the last tick, with the samples that they stood for */
	struct buffer held; /* records that wait for room, each after its size */
	size_t held_sent;   /* bytes */
};

void outlet_free(struct outlet *outlet);

/* Room for a sample or a switch, to be filled in and committed; NULL if it has to be dropped. */
struct record *outlet_reserve(struct outlet *outlet, enum record_type type, size_t size);
void outlet_commit(struct outlet *outlet, struct record *record);

/* Sends a record that must not be lost. If the queue is full it is held, to go out later. */
void outlet_send(struct outlet *outlet, const struct record *record, size_t size);

void outlet_send_loss(struct outlet *outlet, enum loss_kind kind, uint64_t count);

/* Ends a round: tells of drops, sends a tick, and wakes the analyser. */
void outlet_tick(struct outlet *outlet, uint64_t time);

/* Waits until nothing is held. */
void outlet_flush(struct outlet *outlet);
