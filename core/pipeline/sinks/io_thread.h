/* A thread that runs blocking I/O, in the order of posting, for a thread that must not block. */
#pragma once

#include "core/base/notices.h"

/* Returns false to be called again after the tasks now queued, so that long work can take turns. */
typedef bool io_task(void *context);

struct io_thread;

/* The thread starts with the first task. If it cannot, tasks run in the poster, with a warning. */
never_null struct io_thread *io_thread_create(struct notices *notices);

/* Waits until every task has finished. Accepts NULL. */
void io_thread_destroy(struct io_thread *io);

/* Only one thread at a time may post. `bytes` counts as backlog until the task has finished. */
void io_thread_post(struct io_thread *io, io_task *task, void *context, size_t bytes);

/* A poster that produces without end must check this, and drop and count data above its limit. */
size_t io_thread_backlog(struct io_thread *io);
