/* A thread that runs blocking I/O, in the order of posting, for a thread that must not block. */
#pragma once

#include "core/base/notices.h"

/* Returns false to be called again after the tasks now queued, so long work does not delay them. */
typedef bool io_task(void *context);

struct io_thread;

/* The thread starts with the first task. If it cannot, the caller runs them, with a warning. */
never_null struct io_thread *io_thread_create(struct notices *notices);

/* Waits until every task has finished. Accepts NULL. */
void io_thread_destroy(struct io_thread *io);

/* Only one thread at a time may post. `bytes` counts as backlog until the task has finished. */
void io_thread_post(struct io_thread *io, io_task *task, void *context, size_t bytes);

/* Bytes of unfinished tasks. The queue has no bound, so the caller must enforce one. */
size_t io_thread_backlog(struct io_thread *io);
