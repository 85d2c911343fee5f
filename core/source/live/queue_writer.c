#include "core/source/live/queue_writer.h"

/* With more bytes held than this, wait for the analyser instead of using more memory. */
#define HELD_BYTES_MAX (32 * MIB)

void queue_writer_commit(struct queue_writer *writer, struct record *record)
{
	/* A record can be stamped before a round, yet reach its ring only after it. */
	writer->time = record->time = MAX(record->time, writer->time);
	queue_commit(writer->queue);
}

static bool try_send(struct queue_writer *writer, const void *record, size_t size, bool wait)
{
	void *message = wait ? queue_reserve_waiting(writer->queue, size)
			     : queue_reserve(writer->queue, size, 0);

	if (message)
		queue_writer_commit(writer, memcpy(message, record, size));
	return message;
}

/* True once nothing is held. */
static bool send_held(struct queue_writer *writer, bool wait)
{
	if (likely(!writer->held.size))
		return true;
	while (writer->held_sent < writer->held.size) {
		const char *next = writer->held.data + writer->held_sent;
		size_t size;

		memcpy(&size, next, sizeof(size));
		if (!try_send(writer, next + sizeof(size), size, wait))
			return false;
		writer->held_sent += sizeof(size) + size;
	}
	buffer_free(&writer->held);
	writer->held_sent = 0;
	return true;
}

struct record *queue_writer_reserve(struct queue_writer *writer, enum record_type type, size_t size)
{
	size_t spare = queue_capacity(writer->queue) / (type == RECORD_SAMPLE ? 8 : 32);
	struct record *record =
		send_held(writer, false) ? queue_reserve(writer->queue, size, spare) : NULL;

	writer->dropped += !record;
	writer->unreported_drops += !record;
	return record;
}

void queue_writer_send(struct queue_writer *writer, const struct record *record, size_t size)
{
	if (send_held(writer, writer->held.size > HELD_BYTES_MAX) &&
	    try_send(writer, record, size, false))
		return;
	buffer_add(&writer->held, &size, sizeof(size));
	buffer_add(&writer->held, record, size);
}

void queue_writer_send_loss(struct queue_writer *writer, enum loss_kind kind, uint64_t count)
{
	struct record_loss loss = {{.type = RECORD_LOSS, .cpu = -1}, kind, count};

	if (count)
		queue_writer_send(writer, &loss.head, sizeof(loss));
}

void queue_writer_tick(struct queue_writer *writer, uint64_t time)
{
	struct record tick = {.type = RECORD_TICK, .cpu = -1, .time = time};

	queue_writer_send_loss(writer, LOSS_QUEUE, writer->unreported_drops);
	writer->unreported_drops = 0;
	queue_writer_send(writer, &tick, sizeof(tick));
	queue_wake(writer->queue);
}

void queue_writer_flush(struct queue_writer *writer)
{
	send_held(writer, true);
	queue_wake(writer->queue);
}
