#include "core/pipeline/sinks/io_thread.h"

#include "core/base/thread.h"
#include "core/base/vec.h"

struct queued_task {
	io_task *run;
	void *context;
	size_t bytes;
};

struct io_thread {
	struct notices *notices;
	struct thread thread;
	_Atomic size_t backlog;

	pthread_mutex_t lock; /* guards the rest, and is never held during a task */
	pthread_cond_t changed;
	VEC(struct queued_task) tasks;
	bool closing;
};

struct io_thread *io_thread_create(struct notices *notices)
{
	struct io_thread *io = xnew(struct io_thread);

	io->notices = notices;
	pthread_mutex_init(&io->lock, NULL);
	pthread_cond_init(&io->changed, NULL);
	return io;
}

static void enqueue(struct io_thread *io, struct queued_task task)
{
	HOLD(&io->lock);
	vec_push(&io->tasks, task);
	pthread_cond_signal(&io->changed);
}

/* Returns false once the queue is empty and closing. */
static bool dequeue(struct io_thread *io, struct queued_task *task)
{
	HOLD(&io->lock);
	while (!io->tasks.count && !io->closing)
		pthread_cond_wait(&io->changed, &io->lock);
	if (!io->tasks.count)
		return false;
	*task = io->tasks.items[0];
	vec_remove_first(&io->tasks);
	return true;
}

static void *run_tasks(void *argument)
{
	struct io_thread *io = argument;

	for (struct queued_task task; dequeue(io, &task);)
		if (task.run(task.context))
			io->backlog -= task.bytes;
		else
			enqueue(io, task);
	return NULL;
}

void io_thread_post(struct io_thread *io, io_task *task, void *context, size_t bytes)
{
	if (!io->thread.running)
		notice_from_error(io->notices, "no-io-thread",
				  thread_start("output", run_tasks, io, &io->thread));
	if (io->thread.running) {
		io->backlog += bytes;
		enqueue(io, (struct queued_task){task, context, bytes});
		return;
	}
	while (!task(context))
		continue;
}

size_t io_thread_backlog(struct io_thread *io)
{
	return io->backlog;
}

void io_thread_destroy(struct io_thread *io)
{
	if (!io)
		return;
	{
		HOLD(&io->lock);
		io->closing = true;
		pthread_cond_signal(&io->changed);
	}
	thread_join(&io->thread);
	vec_free(&io->tasks);
	pthread_cond_destroy(&io->changed);
	pthread_mutex_destroy(&io->lock);
	free(io);
}
