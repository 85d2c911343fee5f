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

/* Returns room for a message, or NULL if under `spare` bytes would stay free. Never blocks. */
void *queue_reserve(struct queue *queue, size_t size, size_t spare);

/* As queue_reserve, but blocks until the consumer has made room. */
never_null void *queue_reserve_waiting(struct queue *queue, size_t size);

/* Publishes the reserved message. It does not wake the consumer. */
void queue_commit(struct queue *queue);

/* Wakes the consumer. It costs a system call, so call it once for a batch of messages. */
void queue_wake(struct queue *queue);

/* Returns the bytes that the consumer has not yet released. */
size_t queue_backlog(const struct queue *queue);

/* Marks the end of the messages, and wakes the consumer. */
void queue_close(struct queue *queue);

/* For the consumer. */

/* Returns the oldest message, or NULL. It is valid until queue_release. */
const void *queue_peek(struct queue *queue);
void queue_release(struct queue *queue);

/* Sleeps until there may be a message. Returns false once the queue is closed and empty. */
bool queue_wait(struct queue *queue);
