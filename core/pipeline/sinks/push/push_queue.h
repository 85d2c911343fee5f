/*
 * Requests that wait for the server, and the thread that sends them and retries with back-off. No
 * call but push_queue_wait and push_queue_finish waits for that thread, and any thread may call.
 */
#pragma once

#include "core/pipeline/sinks/push/push_http.h"

struct push_count {
	uint64_t profiles, samples;
};

struct push_request {
	struct buffer body;
	uint64_t time; /* of its profiles, in nanoseconds since 1970 */
	struct push_count count;
};

enum push_loss {
	PUSH_LOST_REFUSED,
	PUSH_LOST_QUEUE_FULL,
	PUSH_LOST_TOO_OLD,
	PUSH_LOST_AT_END,
	PUSH_LOST_UNENCODED, /* encoding fell behind */
	PUSH_LOSS_COUNT,
};

struct push_totals {
	struct push_count delivered, dropped;
};

struct push_queue_options {
	const char *url;  /* for notices */
	size_t max_bytes; /* of waiting requests; above it the oldest are dropped */

	/* As push_client_post. */
	struct push_reply (*post)(void *context, const struct buffer *body,
				  const atomic_bool *cancel);
	void *context;
};

struct push_queue;

must_check struct error *push_queue_create(const struct push_queue_options *options,
					   struct notices *notices, struct push_queue **queue);

/* Takes the request's body. */
void push_queue_add(struct push_queue *queue, struct push_request *request);

/* Counts profiles that never became a request. */
void push_queue_count_loss(struct push_queue *queue, enum push_loss loss, struct push_count count);

/* After the last request: cuts the back-off short, and allows 10 s or three failures in a row. */
void push_queue_close(struct push_queue *queue);

/* After push_queue_close: waits at most `timeout`, and returns whether sending is over. */
bool push_queue_wait(struct push_queue *queue, uint64_t timeout);

/* Drops what is left, reports all losses by cause, and frees the queue. */
struct push_totals push_queue_finish(struct push_queue *queue);
