#include "core/base/queue.h"

#include <stdatomic.h>

#include "core/base/wakeup.h"

#define CACHE_LINE 64

/* Each message follows a word with its length, that word included. */
#define HEADER sizeof(uint64_t)

/* In place of a length: the message did not fit here, and starts at the ring's beginning. */
#define WRAPPED 0

/* Positions count bytes since the start, and never wrap. */
struct queue {
	char *ring;
	size_t capacity;
	struct wakeup has_messages, has_room;
	atomic_bool closed, producer_waits;

	char producer_padding[CACHE_LINE];
	_Atomic uint64_t head;
	_Atomic uint64_t rewound_to; /* no unread message is before this position */
	uint64_t reserved_end;

	char consumer_padding[CACHE_LINE];
	_Atomic uint64_t tail;
	uint64_t peeked_end;
};

struct error *queue_create(size_t capacity, struct queue **queue)
{
	struct queue *created = xnew(struct queue);

	created->capacity = capacity;
	created->ring = xmalloc_small_pages(capacity);

	struct error *error = wakeup_open(&created->has_messages);

	error = error_first(error, wakeup_open(&created->has_room));
	if (error)
		queue_destroy(take(created));
	*queue = created;
	return error;
}

void queue_destroy(struct queue *queue)
{
	if (!queue)
		return;
	wakeup_close(&queue->has_messages);
	wakeup_close(&queue->has_room);
	free(queue->ring);
	free(queue);
}

size_t queue_capacity(const struct queue *queue)
{
	return queue->capacity;
}

static uint64_t *header_at(const struct queue *queue, uint64_t position)
{
	return (void *)(queue->ring + (position & (queue->capacity - 1)));
}

size_t queue_backlog(const struct queue *queue)
{
	/* Pairs with the store in queue_release: the consumer is done with all before the tail. */
	uint64_t tail = atomic_load_explicit(&queue->tail, memory_order_acquire);
	uint64_t rewound_to = atomic_load_explicit(&queue->rewound_to, memory_order_relaxed);
	uint64_t head = atomic_load_explicit(&queue->head, memory_order_relaxed);

	return head - MIN(head, MAX(tail, rewound_to));
}

void *queue_reserve(struct queue *queue, size_t size, size_t spare)
{
	size_t length = HEADER + ALIGN_UP(size, HEADER), backlog = queue_backlog(queue);
	uint64_t start = atomic_load_explicit(&queue->head, memory_order_relaxed);
	uint64_t next_lap = ALIGN_UP(start, queue->capacity);

	if (backlog == 0) {
		/* Reusing the ring's start keeps it in the cache, and the other pages unused. */
		start = next_lap;
		atomic_store_explicit(&queue->rewound_to, start, memory_order_relaxed);
	}

	size_t gap = start + length > next_lap ? next_lap - start : 0;

	if (backlog + gap + length + spare > queue->capacity)
		return NULL;
	if (gap)
		*header_at(queue, start) = WRAPPED;
	start += gap;
	*header_at(queue, start) = length;
	queue->reserved_end = start + length;
	return header_at(queue, start) + 1;
}

void *queue_reserve_waiting(struct queue *queue, size_t size)
{
	void *message;

	while (!(message = queue_reserve(queue, size, 0))) {
		/* The consumer sees this once it has emptied the queue, in queue_wait. */
		atomic_store(&queue->producer_waits, true);
		queue_wake(queue);
		wakeup_wait(&queue->has_room, 0);
	}
	return message;
}

void queue_commit(struct queue *queue)
{
	/* Pairs with the load in queue_peek: publishes the message and `rewound_to`. */
	atomic_store_explicit(&queue->head, queue->reserved_end, memory_order_release);
}

void queue_wake(struct queue *queue)
{
	wakeup_signal(&queue->has_messages);
}

void queue_close(struct queue *queue)
{
	atomic_store(&queue->closed, true);
	queue_wake(queue);
}

const void *queue_peek(struct queue *queue)
{
	/* Pairs with the store in queue_commit. */
	uint64_t head = atomic_load_explicit(&queue->head, memory_order_acquire);
	uint64_t start = atomic_load_explicit(&queue->tail, memory_order_relaxed);

	if (start == head)
		return NULL;

	/* The producer rewinds only an empty queue, so this cannot be beyond `head`. */
	uint64_t rewound_to = atomic_load_explicit(&queue->rewound_to, memory_order_relaxed);

	start = MAX(start, rewound_to);
	if (*header_at(queue, start) == WRAPPED)
		start = ALIGN_UP(start, queue->capacity);
	queue->peeked_end = start + *header_at(queue, start);
	return header_at(queue, start) + 1;
}

void queue_release(struct queue *queue)
{
	/* Pairs with the load in queue_backlog. */
	atomic_store_explicit(&queue->tail, queue->peeked_end, memory_order_release);
}

bool queue_wait(struct queue *queue)
{
	bool closed = atomic_load(&queue->closed);

	if (queue_peek(queue))
		return true;
	if (closed)
		return false;
	if (atomic_exchange(&queue->producer_waits, false))
		wakeup_signal(&queue->has_room);
	wakeup_wait(&queue->has_messages, 0);
	return true;
}
