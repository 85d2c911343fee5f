/*
 * The sampler's end of the queue. It keeps times monotonic. When the analyser lags, it drops
 * samples first, then switches, and never a record that symbol names depend on.
 */
#pragma once

#include "core/base/queue.h"
#include "core/base/text.h"
#include "core/model/record.h"

struct queue_writer {
	struct queue *queue;
	uint64_t time;		   /* of the newest record */
	uint64_t dropped;	   /* records, since the start */
	uint64_t unreported_drops; /* since the last tick, scaled by the thinning factor */
	struct buffer held;	   /* records that wait for room, each after its size */
	size_t held_sent;	   /* bytes */
};

/* Room for a sample or a switch, to be filled in and committed; NULL if it has to be dropped. */
struct record *queue_writer_reserve(struct queue_writer *writer, enum record_type type,
				    size_t size);
void queue_writer_commit(struct queue_writer *writer, struct record *record);

/* Sends a record that must not be lost. If the queue is full it is held, to go out later. */
void queue_writer_send(struct queue_writer *writer, const struct record *record, size_t size);

void queue_writer_send_loss(struct queue_writer *writer, enum loss_kind kind, uint64_t count);

/* Ends a round: reports drops, sends a tick, and wakes the analyser. */
void queue_writer_tick(struct queue_writer *writer, uint64_t time);

/* Waits until nothing is held. */
void queue_writer_flush(struct queue_writer *writer);
