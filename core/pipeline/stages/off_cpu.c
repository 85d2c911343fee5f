#include "core/pipeline/stages/off_cpu.h"

#include "core/base/text.h"
#include "core/pipeline/sample/sample_stack.h"

/* A wait with no stack is held back this long, in case one is still read from the thread. */
#define TIME_TO_GET_STACK (250 * MILLISECOND)

/* A longer wait has its stack read from the thread, even when the kernel's samples are thinned. */
#define SHORT_WAIT (5 * MILLISECOND)

enum thread_state {
	BLOCKED,
	PREEMPTED,
	RUNNING,
	NOT_KNOWN,
};

static const char *const state_fields[] = {"state=blocked\n", "state=preempted\n",
					   "state=running\n"};

/* A short wait whose stack was taken in a storm, and so stands for others. */
struct share {
	uint32_t stack, labels;
	uint64_t length;
};

/* The waits that had no stack, since the last settling. */
struct pool {
	uint64_t count, length;
	VEC(struct share) shares;
};

struct timeline {
	uint32_t tid;
	int32_t cpu;
	enum thread_state state;
	uint64_t since;	     /* the state began */
	uint64_t charged_to; /* within this state */

	/* Of the wait that is going on, or is about to start. */
	uint32_t stack;
	code_list stack_aside;
	enum stack_status status;
	uint32_t joined;
	bool thinned;
	struct buffer fields, capture;

	struct pool pools[RUNNING];
	int64_t unsampled; /* time on the CPU, less what the timer's samples have stood for */
	uint64_t timer_period;
};

struct off_cpu {
	struct profile_builder *builder;
	const struct tasks *tasks;
	uint32_t event;
	bool is_wall;
	struct map timelines; /* by tid */
	uint64_t advanced_to;
	struct buffer fields;
};

struct off_cpu *off_cpu_create(struct profile_builder *builder, const struct tasks *tasks,
			       uint32_t event, enum event_role role)
{
	struct off_cpu off_cpu = {builder, tasks, event, role == ROLE_WALL};

	return xmemdup(&off_cpu, sizeof(off_cpu));
}

static void drop_stack(struct timeline *thread)
{
	thread->stack = EMPTY_STACK;
	vec_each(frame, &thread->stack_aside)
		dso_unref(frame->dso);
	vec_free(&thread->stack_aside);
}

static void timeline_destroy(struct timeline *thread)
{
	drop_stack(thread);
	vec_free(&thread->pools[BLOCKED].shares);
	vec_free(&thread->pools[PREEMPTED].shares);
	buffer_free(&thread->fields);
	buffer_free(&thread->capture);
	free(thread);
}

void off_cpu_destroy(struct off_cpu *off_cpu)
{
	if (!off_cpu)
		return;
	map_each(slot, &off_cpu->timelines)
		timeline_destroy(slot->pointer);
	map_free(&off_cpu->timelines);
	buffer_free(&off_cpu->fields);
	free(off_cpu);
}

static struct timeline *timeline_of(struct off_cpu *off_cpu, uint32_t tid)
{
	struct timeline *thread = map_get_pointer(&off_cpu->timelines, tid);

	if (likely(thread))
		return thread;
	thread = xnew(struct timeline);
	*thread = (struct timeline){.tid = tid, .cpu = -1, .state = NOT_KNOWN};
	thread->timer_period = MILLISECOND;
	map_put_pointer(&off_cpu->timelines, tid, thread);
	return thread;
}

static uint32_t intern_labels(struct off_cpu *off_cpu, const struct timeline *thread,
			      enum thread_state state, struct labels labels)
{
	const struct task *task = map_get_pointer(&off_cpu->tasks->by_tid, thread->tid);

	buffer_clear(&off_cpu->fields);
	buffer_add_text(&off_cpu->fields, state_fields[state]);
	buffer_add_text(&off_cpu->fields, labels.fields ?: "");
	labels.fields = buffer_text(&off_cpu->fields);
	labels.event = off_cpu->event;
	labels.cpu = thread->cpu;
	labels.tid = thread->tid;
	labels.comm = "[unknown]";
	if (task)
		label_task(task, &labels);
	return builder_labels(off_cpu->builder, &labels);
}

/* Time that has no stack, under a mark that says why. */
static struct share under_mark(struct off_cpu *off_cpu, const struct timeline *thread,
			       enum thread_state state, const char *mark)
{
	return (struct share){
		builder_push_mark(off_cpu->builder, EMPTY_STACK,
				  state == PREEMPTED ? "[preempted]" : mark),
		intern_labels(off_cpu, thread, state,
			      (struct labels){.status = STACK_NO_USER_STACK}),
	};
}

static bool has_stack(struct off_cpu *off_cpu, struct timeline *thread)
{
	if (unlikely(thread->stack_aside.count)) {
		uint32_t stack = EMPTY_STACK;

		for (size_t i = thread->stack_aside.count; i-- > 0;)
			stack = builder_push_code(off_cpu->builder, stack,
						  thread->stack_aside.items[i].dso,
						  thread->stack_aside.items[i].offset);
		drop_stack(thread);
		thread->stack = stack;
	}
	return thread->stack != EMPTY_STACK;
}

static struct share owner_of_wait(struct off_cpu *off_cpu, struct timeline *thread)
{
	if (!has_stack(off_cpu, thread))
		return under_mark(off_cpu, thread, thread->state, "[wait with no stack]");

	struct labels labels = {
		.status = thread->status,
		.joined = thread->joined,
		.fields = buffer_text(&thread->fields),
		.capture = thread->capture.size ? thread->capture.data : NULL,
	};
	uint32_t stack = thread->stack;

	if (thread->state == PREEMPTED)
		stack = builder_push_mark(off_cpu->builder, stack, "[preempted]");
	return (struct share){stack, intern_labels(off_cpu, thread, thread->state, labels)};
}

/* Slice by slice, with a sample in each, so that a window gets just the part that lies in it. */
static void charge(struct off_cpu *off_cpu, struct timeline *thread, struct share owner,
		   uint64_t time)
{
	for (uint64_t from = thread->charged_to, to; from < time; from = to) {
		to = MIN(time, from - from % SLICE_LENGTH + SLICE_LENGTH);
		builder_add(off_cpu->builder, from, owner.stack, owner.labels,
			    from == thread->since || from % SLICE_LENGTH == 0, to - from);
		thread->charged_to = to;
	}
}

static void end_wait(struct off_cpu *off_cpu, struct timeline *thread, uint64_t time)
{
	struct pool *pool = &thread->pools[thread->state];
	uint64_t length = time - MIN(time, thread->since);

	if (!has_stack(off_cpu, thread) && thread->charged_to == thread->since &&
	    length < TIME_TO_GET_STACK) {
		pool->count++;
		pool->length += length;
		return;
	}

	struct share owner = owner_of_wait(off_cpu, thread);

	charge(off_cpu, thread, owner, time);
	owner.length = length;
	if (thread->stack && thread->thinned && length && length < SHORT_WAIT)
		vec_push(&pool->shares, owner);
}

static void count_running(struct timeline *thread, uint64_t time)
{
	if (thread->state == RUNNING && time > thread->charged_to) {
		thread->unsampled += (int64_t)(time - thread->charged_to);
		thread->charged_to = time;
	}
}

static void enter(struct timeline *thread, enum thread_state state, uint64_t time)
{
	thread->state = state;
	thread->since = thread->charged_to = time;
}

void off_cpu_switch(struct off_cpu *off_cpu, uint64_t time, const struct record_switch *record)
{
	struct timeline *thread = timeline_of(off_cpu, record->head.tid);

	/* Two switches out in a row had a run between them, so the first's end is not known. */
	if (record->out) {
		count_running(thread, time);
		enter(thread, record->preempted ? PREEMPTED : BLOCKED, time);
	} else {
		if (thread->state < RUNNING)
			end_wait(off_cpu, thread, time);
		drop_stack(thread);
		enter(thread, RUNNING, time);
	}
	thread->cpu = record->head.cpu;
}

/* The timer also runs during a switch, so in a storm its samples would add up to too much. */
static void count_timer_sample(struct off_cpu *off_cpu, struct timeline *thread, uint64_t time,
			       const struct record_sample *sample, uint32_t stack,
			       const struct labels *labels)
{
	int64_t period = (int64_t)sample->weight;

	if (thread->state == NOT_KNOWN)
		enter(thread, RUNNING, time - MIN(time, sample->weight));
	count_running(thread, time);

	int64_t weight = CLAMP(thread->unsampled + 2 * period, 0, period);

	thread->unsampled -= weight;
	thread->timer_period = sample->weight;
	thread->cpu = sample->head.cpu;
	builder_add(off_cpu->builder, time, stack, intern_labels(off_cpu, thread, RUNNING, *labels),
		    sample->samples, (uint64_t)weight);
}

static void keep_text(struct buffer *buffer, const char *text)
{
	buffer_clear(buffer);
	if (text)
		buffer_add_text(buffer, text);
}

void off_cpu_sample(struct off_cpu *off_cpu, uint64_t time, const struct record_sample *sample,
		    uint32_t stack, const struct labels *labels)
{
	struct timeline *thread = timeline_of(off_cpu, sample->head.tid);

	if (sample->on_cpu) {
		count_timer_sample(off_cpu, thread, time, sample, stack, labels);
		return;
	}
	if (sample->is_waiting && (thread->state != BLOCKED || !sample->regs.valid))
		return;
	if (!sample->is_waiting && thread->state < RUNNING)
		enter(thread, NOT_KNOWN, time);
	drop_stack(thread);
	thread->stack = stack;
	thread->status = labels->status;
	thread->joined = labels->joined;
	thread->thinned = sample->samples > 1;
	keep_text(&thread->fields, labels->fields);
	keep_text(&thread->capture, labels->capture);
}

/* Takes `part` in `whole` of what is left, so that the last share leaves nothing. */
static uint64_t take_part(uint64_t *left, uint64_t part, uint64_t whole)
{
	uint64_t taken =
		part < whole ? (uint64_t)((double)*left * (double)part / (double)whole) : *left;

	*left -= taken;
	return taken;
}

/* The stacks that were taken share the time of those that were not, by their own time. */
static void settle_pool(struct off_cpu *off_cpu, struct timeline *thread, enum thread_state state,
			uint64_t time)
{
	struct pool *pool = &thread->pools[state];
	uint64_t shared_length = 0, share_count = pool->shares.count;

	if (pool->count && !share_count) {
		struct share owner = under_mark(off_cpu, thread, state, "[short wait]");

		builder_add(off_cpu->builder, time, owner.stack, owner.labels, pool->count,
			    pool->length);
	}
	vec_each(share, &pool->shares)
		shared_length += share->length;
	vec_each(share, &pool->shares) {
		builder_add(off_cpu->builder, time, share->stack, share->labels,
			    take_part(&pool->count, 1, share_count--),
			    take_part(&pool->length, share->length, shared_length));
		shared_length -= share->length;
	}
	pool->count = pool->length = pool->shares.count = 0;
}

/* Without privilege the timer misses the kernel, and a thread may end before it ever fires. */
static void settle_running(struct off_cpu *off_cpu, struct timeline *thread, uint64_t time,
			   bool last)
{
	int64_t excess = thread->unsampled - (last ? 0 : 2 * (int64_t)thread->timer_period);

	if (!off_cpu->is_wall || excess < (int64_t)(last ? MICROSECOND : thread->timer_period))
		return;

	struct share owner = under_mark(off_cpu, thread, RUNNING, "[running, not sampled]");

	builder_add(off_cpu->builder, time, owner.stack, owner.labels, 1, (uint64_t)excess);
	thread->unsampled -= excess;
}

static void settle(struct off_cpu *off_cpu, struct timeline *thread, uint64_t time, bool last)
{
	/* What is settled now happened since the last advance. */
	uint64_t middle = time - (time - MIN(time, off_cpu->advanced_to)) / 2;

	count_running(thread, time);
	if (thread->state < RUNNING && last)
		end_wait(off_cpu, thread, time);
	else if (thread->state < RUNNING &&
		 (has_stack(off_cpu, thread) || time >= thread->since + TIME_TO_GET_STACK))
		charge(off_cpu, thread, owner_of_wait(off_cpu, thread), time);
	settle_pool(off_cpu, thread, BLOCKED, middle);
	settle_pool(off_cpu, thread, PREEMPTED, middle);
	settle_running(off_cpu, thread, middle, last);
}

void off_cpu_exit(struct off_cpu *off_cpu, uint64_t time, uint32_t tid)
{
	struct timeline *thread = map_get_pointer(&off_cpu->timelines, tid);

	if (!thread)
		return;
	settle(off_cpu, thread, time, true);
	map_remove(&off_cpu->timelines, tid);
	timeline_destroy(thread);
}

void off_cpu_exec(struct off_cpu *off_cpu, uint64_t time, uint32_t pid)
{
	const struct task *leader = map_get_pointer(&off_cpu->tasks->by_tid, pid);
	autovec VEC(uint32_t) gone = {0};

	if (!leader || !leader->exited)
		return;
	map_each(slot, &off_cpu->timelines) {
		const struct task *task = map_get_pointer(&off_cpu->tasks->by_tid, slot->key);

		if (task && task->process == leader->process && task != leader)
			vec_push(&gone, task->tid);
	}
	vec_each(tid, &gone)
		off_cpu_exit(off_cpu, time, *tid);
}

void off_cpu_advance(struct off_cpu *off_cpu, uint64_t time, bool last)
{
	autovec VEC(uint32_t) gone = {0};

	if (!last && time / SLICE_LENGTH == off_cpu->advanced_to / SLICE_LENGTH)
		return;
	map_each(slot, &off_cpu->timelines) {
		struct timeline *thread = slot->pointer;
		const struct task *task = map_get_pointer(&off_cpu->tasks->by_tid, thread->tid);

		/* Its exit record may have been lost. */
		if (last || !task || task->exited || task->process->ended)
			vec_push(&gone, thread->tid);
		else
			settle(off_cpu, thread, time, false);
	}
	vec_each(tid, &gone)
		off_cpu_exit(off_cpu, time, *tid);
	off_cpu->advanced_to = time;
}

void off_cpu_put_stacks_aside(struct off_cpu *off_cpu, uint64_t time)
{
	map_each(slot, &off_cpu->timelines) {
		struct timeline *thread = slot->pointer;

		settle(off_cpu, thread, time, false);
		builder_list_code(off_cpu->builder, thread->stack, &thread->stack_aside);
		thread->stack = EMPTY_STACK;
	}
}
