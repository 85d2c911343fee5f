#include "core/source/live/pinned_readers.h"

#include <poll.h>
#include <sched.h>
#include <sys/syscall.h>

#include "core/base/clock.h"
#include "core/base/queue.h"
#include "core/base/remote_memory.h"
#include "core/instant/memory_reader.h"
#include "core/source/perf_event/decode.h"
#include "core/source/ring/switch_check.h"
#include "core/source/system/procfs.h"

#define QUEUE_SIZE MIB
#define CACHED_PLANS 16
#define CACHED_ATTRS 61
#define COMPARED_STACK_MAX (16 * KIB)

struct cached_plan {
	uint32_t pid;
	bool exists;
	uint64_t version;
	struct planned_process process;
};

struct cached_attr {
	uint64_t id;
	struct perf_event_attr attr;
};

struct pinned_reader {
	struct pinned_readers *all;
	struct thread thread;
	int cpu;
	struct ring ring; /* a copy, whose `tail` is how far this thread has looked */
	size_t wakeup_size;
	struct preemption_delay delay;
	struct queue *queue;
	struct memory_reader *memory;
	struct cached_plan plans[CACHED_PLANS];
	struct cached_attr attrs[CACHED_ATTRS];
	uint64_t unwrapped[RECORD_SIZE_MAX / sizeof(uint64_t)];
	uint8_t stack[COMPARED_STACK_MAX];
};

struct pinned_readers {
	struct open_events *events;
	struct read_plans *plans;
	const struct wakeup *sampler;
	struct wakeup stop;
	_Atomic uint64_t wakeup_time;
	VEC(struct pinned_reader *) by_position; /* NULL for a CPU that has none */
	struct buffer taken;			 /* the readings of one drain */
	struct switch_check check;
};

struct error *pinned_readers_create(struct open_events *events, struct read_plans *plans,
				    const struct wakeup *sampler, struct pinned_readers **readers)
{
	struct pinned_readers created = {events, plans, sampler};

	TRY(wakeup_open(&created.stop));
	*readers = xmemdup(&created, sizeof(created));
	return NULL;
}

static void reader_destroy(struct pinned_reader *reader)
{
	if (!reader)
		return;
	thread_join(&reader->thread);
	memory_reader_destroy(reader->memory);
	queue_destroy(reader->queue);
	free(reader);
}

void pinned_readers_destroy(struct pinned_readers *readers)
{
	if (!readers)
		return;
	wakeup_signal(&readers->stop);
	vec_each(reader, &readers->by_position)
		reader_destroy(*reader);
	vec_free(&readers->by_position);
	buffer_free(&readers->taken);
	switch_check_free(&readers->check);
	wakeup_close(&readers->stop);
	free(readers);
}

static bool send_message(void *context, const struct instant_message *message)
{
	struct pinned_reader *reader = context;
	size_t spare = message->type == INSTANT_STACK_PAGE ? QUEUE_SIZE / 4 : 0;
	void *room = queue_reserve(reader->queue, message->size, spare);

	if (!room)
		return false;
	memcpy(room, message, message->size);
	queue_commit(reader->queue);
	return true;
}

/* It takes the lock only after a plan has changed. */
static const struct planned_process *plans_of(struct pinned_reader *reader, uint32_t pid)
{
	struct read_plans *plans = reader->all->plans;
	struct cached_plan *cached = &reader->plans[pid % CACHED_PLANS];

	if (cached->pid != pid || cached->version != plans->version) {
		HOLD(&plans->lock);
		const struct planned_process *process = read_plans_find(plans, pid);

		*cached = (struct cached_plan){pid, process, plans->version};
		if (process)
			cached->process = *process;
	}
	return cached->exists ? &cached->process : NULL;
}

static bool decode_at(struct pinned_reader *reader, uint64_t position, struct kernel_sample *sample)
{
	size_t size;
	const void *record = ring_record(&reader->ring, position, reader->unwrapped, &size);
	uint64_t id = decode_id(&ring_layout, record, size);
	struct cached_attr *cached = &reader->attrs[id % CACHED_ATTRS];

	if (cached->id != id && !open_events_find_attr(reader->all->events, id, &cached->attr))
		return false;
	cached->id = id;
	return decode_sample(&cached->attr, record, size, sample);
}

/*
 * On a busy CPU the reader may have to wait its turn, which often comes at the thread's next system
 * call. That can be soon enough for the switch check, but the thread has changed its stack by then.
 */
static bool stack_is_unchanged(struct pinned_reader *reader, const struct kernel_sample *sample,
			       uint64_t depth)
{
	size_t size = MIN(MIN(sample->stack.size, sizeof(reader->stack)), depth);
	ssize_t got =
		remote_read(sample->head.tid, sample->regs.value[ARCH_SP], reader->stack, size);

	/* The read that follows will report a denial. */
	if (got < 0)
		return remote_read_is_denied(errno);
	return size && got == (ssize_t)size && memcmp(reader->stack, sample->stack.data, size) == 0;
}

static struct sampled_stack stack_of(const struct kernel_sample *sample)
{
	const uint64_t *regs = sample->regs.value;
	struct sampled_stack stack = {regs[ARCH_SP], sample->stack.size};

#if defined(__x86_64__)
	stack.go_register = regs[14];
	stack.base_register = regs[3];
#endif
	return stack;
}

static void read_preempted(struct pinned_reader *reader, const struct preempted_sample *preempted)
{
	const struct record *head = &preempted->head;
	const struct planned_process *process = plans_of(reader, head->pid);
	struct kernel_sample sample;

	if (!process || !decode_at(reader, preempted->position, &sample))
		return;

	/* Under a huge untouched frame there is no copy to compare. See stale_frames.h. */
	bool is_only_for_stack = !process->plan.frames_id && !process->plan.string.address;
	bool must_compare = sample.stack.size || !is_only_for_stack;

	/* A small stack's copy runs on into memory that others change, so find its end first. */
	bool compares_last = is_only_for_stack &&
			     (process->stacks.go.thread_goroutine || process->stacks.other_count);

	if (must_compare && !compares_last && !stack_is_unchanged(reader, &sample, UINT64_MAX))
		return;

	struct reading *reading = memory_reader_read(
		reader->memory, &process->plan, reader->all->plans->epoch, head->pid, head->tid);
	struct sampled_stack stack = stack_of(&sample);
	uint64_t end = memory_reader_add_stack(reader->memory, &process->stacks, &stack, true);

	if (must_compare && compares_last) {
		if (!stack_is_unchanged(reader, &sample, end - stack.sp))
			return;
		reading->ended = clock_now();
	}
	reading->cpu = (uint32_t)reader->cpu;
	reading->sample_time = head->time;
	send_message(reader, &reading->head);
}

/* Both are best effort: the switch check rejects every read that they would have saved. */
static void run_promptly_on(int cpu)
{
	struct cpus only = {0};

	cpus_add(&only, cpu);
	syscall(SYS_sched_setaffinity, 0, sizeof(only.words), only.words);
	thread_wake_promptly();
}

static void *run_reader(void *argument)
{
	struct pinned_reader *reader = argument;
	struct pollfd polled[] = {{reader->ring.fd, POLLIN}, {reader->all->stop.fd, POLLIN}};

	run_promptly_on(reader->cpu);
	while (poll(polled, ARRAY_SIZE(polled), -1) < 0 || !polled[1].revents) {
		struct preempted_sample samples[PREEMPTED_SAMPLES_MAX];

		reader->delay.wakeup_time = reader->all->wakeup_time;

		size_t count = find_preempted_samples(&reader->ring, &reader->delay, samples);

		/* Taking a CPU offline unpins its threads. */
		if (sched_getcpu() != reader->cpu)
			run_promptly_on(reader->cpu);
		for (size_t i = 0; i < count; i++)
			read_preempted(reader, &samples[i]);
		if (ring_needs_draining(&reader->ring, reader->wakeup_size) ||
		    queue_backlog(reader->queue) >= QUEUE_SIZE / 4)
			wakeup_signal(reader->all->sampler);
	}
	return NULL;
}

static struct error *reader_start(struct pinned_reader *reader)
{
	TRY(queue_create(QUEUE_SIZE, &reader->queue));
	reader->memory = memory_reader_create(send_message, reader, proc_own_tid);
	return thread_start("instant-read", run_reader, reader, &reader->thread);
}

static bool any_ring_needs_draining(const struct rings *rings)
{
	vec_each(cpu, &rings->cpus)
		if (ring_needs_draining(&cpu->rings[RING_SAMPLES], rings->wakeup_size))
			return true;
	return false;
}

void pinned_readers_update(struct pinned_readers *readers)
{
	const struct rings *rings = readers->events->rings;

	/* It takes longer when the caches are cold. */
	readers->wakeup_time = 3 * open_events_wakeup_time(readers->events);
	while (readers->by_position.count < rings->cpus.count) {
		const struct cpu_rings *cpu = &rings->cpus.items[readers->by_position.count];
		struct pinned_reader *reader = xnew(struct pinned_reader);

		*reader = (struct pinned_reader){readers, .cpu = cpu->cpu,
						 .ring = cpu->rings[RING_SAMPLES],
						 .wakeup_size = rings->wakeup_size};

		struct error *error = reader_start(reader);

		if (error)
			reader_destroy(take(reader));
		notice_from_error(readers->events->notices, "reader-not-started", error);
		vec_push(&readers->by_position, reader);

		/* A small ring would overflow while the threads for many CPUs were started. */
		if (any_ring_needs_draining(rings))
			return;
	}
}

bool pinned_readers_poll(const struct pinned_readers *readers, size_t position)
{
	return readers && position < readers->by_position.count &&
	       readers->by_position.items[position];
}

void pinned_readers_drain(struct pinned_readers *readers, instant_handler *handle, void *context)
{
	const struct instant_message *message;

	buffer_clear(&readers->taken);
	vec_each(reader, &readers->by_position)
		for (; *reader && (message = queue_peek((*reader)->queue));
		     queue_release((*reader)->queue))
			buffer_add(&readers->taken, message, message->size);
	if (!readers->taken.size)
		return;

	/* These reads have ended, so the rings now have every switch that came before their end. */
	switch_check_scan(&readers->check, readers->events->rings);
	for (size_t at = 0; at < readers->taken.size; at += message->size) {
		message = (const void *)(readers->taken.data + at);
		if (message->type != INSTANT_READING ||
		    switch_check_passes(&readers->check, (const struct reading *)message))
			handle(context, message);
	}
}
