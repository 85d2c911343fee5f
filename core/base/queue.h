/*
 * A lock-free queue of variable-sized messages, from one producer thread to one consumer thread.
 * Messages are built and read in place, and are aligned to 8 bytes.
 */
#pragma once

#include "core/base/error.h"

struct queue;

/* `capacity` is a power of two. A message may take up to a quarter of it. */
must_check struct error *queue_create(size_t capacity, struct queue **queue);
void queue_destroy(struct queue *queue);

size_t queue_capacity(const struct queue *queue);

/* For the producer. */

/* Room for a message, or NULL unless `spare` more bytes would still be free. Never waits. */
void *queue_reserve(struct queue *queue, size_t size, size_t spare);

/* Waits for the consumer instead of failing. */
never_null void *queue_reserve_waiting(struct queue *queue, size_t size);

/* Publishes the reserved message. It does not wake the consumer. */
void queue_commit(struct queue *queue);

/* One system call: make it after a run of messages. */
void queue_wake(struct queue *queue);

/* Bytes that the consumer has yet to release. */
size_t queue_backlog(const struct queue *queue);

/* No more messages will come. */
void queue_close(struct queue *queue);

/* For the consumer. */

/* The oldest message, or NULL. It stays in place until it is released. */
const void *queue_peek(struct queue *queue);
void queue_release(struct queue *queue);

/* Sleeps until there may be a message. False once the queue is closed and empty. */
bool queue_wait(struct queue *queue);

/* The same, but for about `timeout` nanoseconds at most, unless that is 0. */
bool queue_wait_for(struct queue *queue, uint64_t timeout);
