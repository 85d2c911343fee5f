#include "core/pipeline/stages/call_timer.h"

#include "core/base/text.h"

#define DEEPEST_NESTING 4096

/* Stepping over a probed instruction has been seen to take 35 us in a virtual machine. */
#define SHORT_CALL (500 * MICROSECOND)

struct call {
	uint64_t entered;
	uint64_t nested_time;	/* in recursive calls, which are charged for it themselves */
	uint64_t stack_pointer; /* 0 if unknown */
	uint32_t stack;
	enum stack_status status;
	uint32_t joined;
	char *capture;
};

typedef VEC(struct call) open_calls;

struct call_timer {
	struct stack_maker *maker;
	struct notices *notices;
	uint32_t time_event, calls_event;
	struct map threads; /* open_calls by tid, the innermost last */
	uint64_t untimed;
	uint64_t timed, total_time;
};

struct call_timer *call_timer_create(const struct record_event *event, uint32_t number,
				     struct stack_maker *maker, struct notices *notices)
{
	struct call_timer *timer = xnew(struct call_timer);
	autofree char *name = xasprintf(CALLS_PREFIX "%s", event->name + strlen(AROUND_PREFIX));
	struct event_info calls = {.name = name, .unit = UNIT_EVENTS, .period = 1};

	*timer = (struct call_timer){
		.maker = maker,
		.notices = notices,
		.time_event = number,
		.calls_event = builder_event(maker->builder, &calls),
	};
	return timer;
}

static void drop_innermost(open_calls *calls)
{
	free(vec_last(calls).capture);
	calls->count--;
}

static void abandon_all(struct call_timer *timer, open_calls *calls)
{
	timer->untimed += calls->count;
	while (calls->count)
		drop_innermost(calls);
	vec_free(calls);
	free(calls);
}

static void abandon_every_thread(struct call_timer *timer)
{
	map_each(slot, &timer->threads)
		abandon_all(timer, slot->pointer);
	map_free(&timer->threads);
}

void call_timer_destroy(struct call_timer *timer)
{
	if (!timer)
		return;
	abandon_every_thread(timer);
	if (timer->untimed)
		old_notice(
			timer->notices,
			"--around: %s calls are counted but not timed, since no return was seen: "
			"they were still running, left by an exception or a jump, or lost a sample",
			figure_count(timer->untimed).text);
	if (timer->total_time < timer->timed * SHORT_CALL)
		old_notice(timer->notices, "--around: each call's time includes the probes' own, "
					   "from a few to tens of "
					   "microseconds, which is much for calls this short");
	free(timer);
}

static uint64_t stack_pointer_of(const struct record_sample *sample)
{
	return sample->regs.valid >> ARCH_SP & 1 ? sample->regs.value[ARCH_SP] : 0;
}

/* Calls whose frames lie below `stack_pointer` are over, though they were not seen to return. */
static void abandon_below(struct call_timer *timer, open_calls *calls, uint64_t stack_pointer)
{
	while (calls->count && vec_last(calls).stack_pointer &&
	       vec_last(calls).stack_pointer < stack_pointer) {
		drop_innermost(calls);
		timer->untimed++;
	}
}

static void charge(struct call_timer *timer, const struct task *task, const struct call *call,
		   struct labels *labels, uint64_t elapsed, uint64_t samples, uint64_t weight)
{
	struct profile_builder *builder = timer->maker->builder;

	label_task(task, labels);
	labels->status = call->status;
	labels->joined = call->joined;
	labels->capture = call->capture;
	builder_add(builder, elapsed, call->stack, builder_labels(builder, labels), samples,
		    weight);
}

static void on_entry(struct call_timer *timer, struct task *task,
		     const struct record_sample *sample, struct labels *labels, uint64_t elapsed)
{
	open_calls *calls = map_get_pointer(&timer->threads, task->tid);
	struct call call = {
		.entered = sample->head.time,
		.stack_pointer = stack_pointer_of(sample),
		.stack = make_stack(timer->maker, task, sample, labels),
	};

	if (!calls) {
		calls = xnew(open_calls);
		map_put_pointer(&timer->threads, task->tid, calls);
	}
	if (call.stack_pointer)
		abandon_below(timer, calls, call.stack_pointer + 1);
	if (calls->count == DEEPEST_NESTING) {
		drop_innermost(calls);
		timer->untimed++;
	}
	call.status = labels->status;
	call.joined = labels->joined;
	call.capture = labels->capture ? xstrdup(labels->capture) : NULL;
	vec_push(calls, call);
	labels->event = timer->calls_event;
	charge(timer, task, &call, labels, elapsed, 1, 1);
}

static void on_return(struct call_timer *timer, const struct task *task, open_calls *calls,
		      const struct record_sample *sample, struct labels *labels, uint64_t elapsed)
{
	uint64_t stack_pointer = stack_pointer_of(sample);

	/* At an exit, the stack pointer is back where it was at the entry. */
	if (stack_pointer)
		abandon_below(timer, calls, stack_pointer);
	if (!calls->count || (stack_pointer && vec_last(calls).stack_pointer > stack_pointer))
		return;

	const struct call *call = &vec_last(calls);
	uint64_t duration = sample->head.time - MIN(call->entered, sample->head.time);

	charge(timer, task, call, labels, elapsed, 1, duration - MIN(call->nested_time, duration));
	drop_innermost(calls);
	timer->timed++;
	timer->total_time += duration;
	if (calls->count)
		vec_last(calls).nested_time += duration;
}

void call_timer_add(struct call_timer *timer, struct task *task, const struct record_sample *sample,
		    struct labels *labels, uint64_t elapsed)
{
	open_calls *calls = map_get_pointer(&timer->threads, task->tid);

	labels->cpu = sample->head.cpu;
	if (labels->event == timer->time_event && !sample->is_return)
		on_entry(timer, task, sample, labels, elapsed);
	else if (!calls || !calls->count || sample->in_interrupt)
		return;
	else if (labels->event == timer->time_event)
		on_return(timer, task, calls, sample, labels, elapsed);
	else
		charge(timer, task, &vec_last(calls), labels, elapsed, sample->samples,
		       sample->weight);
}

void call_timer_observe(struct call_timer *timer, const struct record *record)
{
	/* With a return and the next entry lost, two calls would be timed as one. */
	if (record->type == RECORD_LOSS)
		abandon_every_thread(timer);

	bool ends = record->type == RECORD_EXIT ||
		    (record->type == RECORD_COMM && record_as(comm, record)->exec);
	open_calls *calls = ends ? map_get_pointer(&timer->threads, record->tid) : NULL;

	if (!calls)
		return;
	abandon_all(timer, calls);
	map_remove(&timer->threads, record->tid);
}

void call_timer_forget_stacks(struct call_timer *timer)
{
	map_each(slot, &timer->threads) {
		open_calls *calls = slot->pointer;

		vec_each(call, calls)
			call->stack = builder_push_mark(timer->maker->builder, EMPTY_STACK,
							"[long call: stack not kept]");
	}
}
