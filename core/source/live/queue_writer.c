#include "core/source/live/queue_writer.h"

/* Past this, waiting for the analyser does less harm than growing. */
#define MOST_HELD (32 * MIB)

void outlet_free(struct outlet *outlet)
{
	buffer_free(&outlet->held);
}

void outlet_commit(struct outlet *outlet, struct record *record)
{
	/* A record can be stamped before a round, yet reach its ring only after it. */
	outlet->time = record->time = MAX(record->time, outlet->time);
	queue_commit(outlet->queue);
}

static bool try_send(struct outlet *outlet, const void *record, size_t size, bool wait)
{
	void *message = wait ? queue_reserve_waiting(outlet->queue, size)
			     : queue_reserve(outlet->queue, size, 0);

	if (message)
		outlet_commit(outlet, memcpy(message, record, size));
	return message;
}

/* True once nothing is held. */
static bool send_held(struct outlet *outlet, bool wait)
{
	if (likely(!outlet->held.size))
		return true;
	while (outlet->held_sent < outlet->held.size) {
		const char *next = outlet->held.data + outlet->held_sent;
		size_t size;

		memcpy(&size, next, sizeof(size));
		if (!try_send(outlet, next + sizeof(size), size, wait))
			return false;
		outlet->held_sent += sizeof(size) + size;
	}
	buffer_free(&outlet->held);
	outlet->held_sent = 0;
	return true;
}

struct record *outlet_reserve(struct outlet *outlet, enum record_type type, size_t size)
{
	size_t spare = queue_capacity(outlet->queue) / (type == RECORD_SAMPLE ? 8 : 32);
	struct record *record =
		send_held(outlet, false) ? queue_reserve(outlet->queue, size, spare) : NULL;

	outlet->dropped += !record;
	outlet->untold += !record;
	return record;
}

void outlet_send(struct outlet *outlet, const struct record *record, size_t size)
{
	if (send_held(outlet, outlet->held.size > MOST_HELD) &&
	    try_send(outlet, record, size, false))
		return;
	buffer_add(&outlet->held, &size, sizeof(size));
	buffer_add(&outlet->held, record, size);
}

void outlet_send_loss(struct outlet *outlet, enum loss_kind kind, uint64_t count)
{
	struct record_loss loss = {{.type = RECORD_LOSS, .cpu = -1}, kind, count};

	if (count)
		outlet_send(outlet, &loss.head, sizeof(loss));
}

void outlet_tick(struct outlet *outlet, uint64_t time)
{
	struct record tick = {.type = RECORD_TICK, .cpu = -1, .time = time};

	outlet_send_loss(outlet, LOSS_QUEUE, outlet->untold);
	outlet->untold = 0;
	outlet_send(outlet, &tick, sizeof(tick));
	queue_wake(outlet->queue);
}

void outlet_flush(struct outlet *outlet)
{
	send_held(outlet, true);
	queue_wake(outlet->queue);
}
