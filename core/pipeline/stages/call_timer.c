/*
 * --around: pairs a function's entries and returns in each thread. Its calls, its time, and the
 * samples of other events in between are all charged to the stack that the call was made from.
 * Samples outside every call are dropped. Waits, and with --longer-than all samples, keep their own
 * stacks instead, and are only labelled with the duration of the outermost call.
 *
 * A call that is left by an exception seems to go on. So other events' samples are held until the
 * return, and go under UNTIMED_MARK if none comes.
 */
#include "core/model/sampling.h"
#include "core/pipeline/stages/stage.h"

#define DEEPEST_NESTING 4096

/* Distinct samples held for one call. More are charged at once, as if it will return. */
#define HELD_SAMPLES_MAX 8192

/* Samples with their own stacks are held no longer, unless --longer-than needs it. */
#define LONGEST_HOLD (2 * SECOND)

/* Stepping over a probed instruction has been seen to take 35 us in a virtual machine. */
#define SHORT_CALL (500 * MICROSECOND)

struct call {
	uint64_t entered; /* from time zero */
	int32_t cpu;
	uint64_t nested_time;	/* in recursive calls, which are charged for it themselves */
	uint64_t stack_pointer; /* 0 if unknown */
	struct held_stack stack;
	struct buffer labels; /* that earlier stages added at the entry */

	/* Positions in the thread's held samples. */
	size_t first_held;
	size_t first_outside; /* the first whose stack pointer is above the call, or SIZE_MAX */
	bool charged_early;
	bool may_be_left; /* a sample with its own stack was above it */
};

/* A thread's state. The innermost call is last, and so are its samples. */
struct call_thread {
	struct task *task; /* as of the current record */
	VEC(struct call) calls;
	struct held_samples held;
	struct held_samples inside; /* those with their own stacks */
};

struct call_timer {
	struct stage stage;
	uint32_t time_event, calls_event;
	uint64_t untimed, untimed_but_charged;
	uint64_t timed, total_time;
	struct buffer labels;
};

static struct stage *create(struct analysis *analysis, const struct record_event *event,
			    uint32_t number)
{
	if (event->role != ROLE_CALL_TIME)
		return NULL;

	struct call_timer *timer = xnew(struct call_timer);
	autofree char *name = xasprintf(CALLS_PREFIX "%s", event->name + strlen(AROUND_PREFIX));
	struct event_info calls = {.name = name,
				   .unit = UNIT_EVENTS,
				   .period = 1,
				   .opened = analysis->time,
				   .marks_untimed = true};

	timer->time_event = number;
	timer->calls_event = builder_event(analysis->builder, &calls);
	analysis->call_timer = &timer->stage;
	return &timer->stage;
}

/* A `duration` of 0 is not known, and adds no label. */
static void add_with_duration(struct call_timer *timer, struct charge charge, const char *key,
			      uint64_t duration)
{
	struct profile_builder *builder = timer->stage.analysis->builder;

	if (duration) {
		buffer_clear(&timer->labels);
		label_add_list(&timer->labels, charge.labels.list);
		label_add(&timer->labels, &(struct label){key, LABEL_UNSIGNED, .number = duration});
		charge.labels.list = label_list_in(&timer->labels);
	}
	builder_add(builder, charge.time, charge.stack, builder_labels(builder, &charge.labels),
		    charge.samples, charge.weight);
}

/* Charges the samples from position `first` on: to `stack`, or if that is empty, to their own. */
static void charge_held(struct call_timer *timer, struct held_samples *held, size_t first,
			uint32_t stack, uint64_t duration)
{
	struct profile_builder *builder = timer->stage.analysis->builder;

	for (size_t i = first; i < held->all.count; i++) {
		struct charge charge = held_samples_get(held, builder, i);

		charge.stack = stack ?: charge.stack;
		add_with_duration(timer, charge, LABEL_KEY_CALL_DURATION, duration);
	}
	held_samples_drop(held, builder, first);
}

static uint64_t time_in(const struct call_timer *timer, const struct call *call)
{
	uint64_t now = timer->stage.analysis->time;

	return now - MIN(call->entered, now);
}

/* One sample of an event of ours, at the call's stack. */
static struct charge describe_call(struct call_timer *timer, const struct call *call,
				   const struct task *task, uint32_t event)
{
	struct charge charge = {
		.time = call->entered,
		.labels = {.event = event, .cpu = call->cpu, .list = label_list_in(&call->labels)},
		.samples = 1,
		.weight = 1};

	charge.stack = stage_use_stack(timer->stage.analysis, &call->stack, task, &charge.labels);
	return charge;
}

/* `duration` is rounded, and 0 if no return was seen. */
static void pop_call(struct call_timer *timer, struct call_thread *thread, uint64_t duration)
{
	struct profile_builder *builder = timer->stage.analysis->builder;
	struct call *call = &vec_last(&thread->calls);
	struct charge count = describe_call(timer, call, thread->task, timer->calls_event);

	add_with_duration(timer, count, LABEL_KEY_CALL_DURATION, duration);
	if (thread->held.all.count > call->first_held)
		charge_held(timer, &thread->held, call->first_held,
			    duration ? count.stack
				     : builder_push_mark(builder, count.stack, UNTIMED_MARK),
			    duration);
	builder_release_stack(builder, call->stack.handle);
	buffer_free(&call->labels);
	thread->task->is_in_call = --thread->calls.count;
	if (!thread->calls.count)
		charge_held(timer, &thread->inside, 0, EMPTY_STACK, duration);
}

static void abandon_call(struct call_timer *timer, struct call_thread *thread)
{
	timer->untimed++;
	timer->untimed_but_charged += vec_last(&thread->calls).charged_early;
	held_samples_drop(&thread->held, timer->stage.analysis->builder,
			  vec_last(&thread->calls).first_outside);
	pop_call(timer, thread, 0);
}

/* Calls whose frames lie below `stack_pointer` have ended, though no return was seen. */
static void abandon_below(struct call_timer *timer, struct call_thread *thread,
			  uint64_t stack_pointer)
{
	while (thread->calls.count && vec_last(&thread->calls).stack_pointer &&
	       vec_last(&thread->calls).stack_pointer < stack_pointer)
		abandon_call(timer, thread);
}

static void on_entry(struct call_timer *timer, struct call_thread *thread,
		     const struct stage_sample *sample)
{
	struct analysis *analysis = timer->stage.analysis;
	struct call call = {
		.entered = analysis->time,
		.cpu = sample->record->head.cpu,
		.stack_pointer = sample->task->stack_pointer,
		.stack = stage_hold_stack(analysis, sample),
		.first_outside = SIZE_MAX,
	};

	if (call.stack_pointer)
		abandon_below(timer, thread, call.stack_pointer + 1);
	if (thread->calls.count == DEEPEST_NESTING)
		abandon_call(timer, thread);
	call.first_held = thread->held.all.count;
	label_add_list(&call.labels, label_list_in(&analysis->added_labels));
	vec_push(&thread->calls, call);
	sample->task->is_in_call = true;
}

static void on_return(struct call_timer *timer, struct call_thread *thread,
		      const struct stage_sample *sample)
{
	uint64_t stack_pointer = sample->task->stack_pointer;

	/* At a return, the stack pointer is back where it was at the entry. */
	abandon_below(timer, thread, stack_pointer);
	if (!thread->calls.count ||
	    (stack_pointer && vec_last(&thread->calls).stack_pointer > stack_pointer))
		return;

	const struct call *call = &vec_last(&thread->calls);
	uint64_t duration = time_in(timer, call);
	struct charge time = describe_call(timer, call, sample->task, timer->time_event);

	time.time = timer->stage.analysis->time;
	time.labels.cpu = sample->record->head.cpu;
	time.weight = duration - MIN(call->nested_time, duration);
	add_with_duration(timer, time, LABEL_KEY_DURATION, round_duration(duration));
	pop_call(timer, thread, round_duration(duration));
	timer->timed++;
	timer->total_time += duration;
	if (thread->calls.count)
		vec_last(&thread->calls).nested_time += duration;
}

static void hold_sample(struct call_timer *timer, struct call_thread *thread,
			const struct stage_sample *sample)
{
	struct analysis *analysis = timer->stage.analysis;
	struct call *call = &vec_last(&thread->calls);
	struct labels labels = stage_labels(analysis, sample, label_list_in(&call->labels));
	bool is_above = call->stack_pointer && sample->task->stack_pointer > call->stack_pointer;

	if (thread->held.all.count - call->first_held >= HELD_SAMPLES_MAX) {
		charge_held(timer, &thread->held, call->first_held,
			    builder_held_stack(analysis->builder, call->stack.handle),
			    round_duration(time_in(timer, call)));
		call->charged_early = true;
		call->first_outside = SIZE_MAX;
	}

	/* Do not end the call here: a signal handler or a fiber may have a higher stack. */
	if (is_above && call->first_outside == SIZE_MAX)
		call->first_outside = thread->held.all.count;
	stage_use_stack(analysis, &call->stack, sample->task, &labels);
	held_samples_add(&thread->held, analysis->builder,
			 call->first_outside == SIZE_MAX ? call->first_held : call->first_outside,
			 &(struct charge){analysis->time, EMPTY_STACK, labels,
					  sample->record->samples, sample->record->weight});
}

static void on_charge(struct stage *stage, struct task *task, const struct charge *charge)
{
	struct call_timer *timer = container_of(stage, struct call_timer, stage);
	struct call_thread *thread = *stage_slot(stage, &task->slots);
	struct call *outermost = thread->calls.items;
	uint64_t so_far = time_in(timer, outermost),
		 wanted = stage->analysis->sampling->longer_than;

	outermost->may_be_left |=
		outermost->stack_pointer && task->stack_pointer > outermost->stack_pointer;
	held_samples_add(&thread->inside, stage->analysis->builder, 0, charge);
	if (so_far < wanted ||
	    (so_far < LONGEST_HOLD && thread->inside.all.count < HELD_SAMPLES_MAX))
		return;

	/* In a call that goes on and on, they get its duration so far. */
	outermost->charged_early |= wanted && !outermost->may_be_left;
	charge_held(timer, &thread->inside, 0, EMPTY_STACK,
		    outermost->may_be_left ? 0 : round_duration(so_far));
}

static bool on_sample(struct stage *stage, const struct stage_sample *sample)
{
	struct call_timer *timer = container_of(stage, struct call_timer, stage);
	const struct record_sample *record = sample->record;
	struct call_thread *thread = stage_state(stage, &sample->task->slots, struct call_thread);
	bool is_in_call = thread->calls.count && !record->in_interrupt;

	thread->task = sample->task;
	if (sample->event == timer->time_event && record->kind != SAMPLE_RETURNING)
		on_entry(timer, thread, sample);
	else if (is_in_call && sample->event == timer->time_event)
		on_return(timer, thread, sample);
	else if (is_in_call && stage->analysis->sampling->longer_than)
		return false;
	else if (is_in_call)
		hold_sample(timer, thread, sample);
	return true;
}

static void on_task_end(struct stage *stage, struct task *task, void *state)
{
	struct call_thread *thread = state;

	thread->task = task;
	while (thread->calls.count)
		abandon_call(container_of(stage, struct call_timer, stage), thread);
	vec_free(&thread->calls);
	held_samples_free(&thread->held);
	held_samples_free(&thread->inside);
	free(thread);
}

/* With a return and the next entry lost, two calls would be timed as one. */
static void on_loss(struct stage *stage)
{
	map_each(slot, &stage->analysis->tasks.by_tid)
		stage_end_task(stage, slot->pointer);
}

static void finish(struct stage *stage)
{
	struct call_timer *timer = container_of(stage, struct call_timer, stage);

	buffer_free(&timer->labels);
	if (timer->untimed)
		notice_warning(stage->analysis->notices, "around-untimed-calls", timer->untimed);
	if (timer->untimed_but_charged)
		notice_warning(stage->analysis->notices, "around-untimed-charged",
			       timer->untimed_but_charged);
	if (timer->total_time < timer->timed * SHORT_CALL)
		notice_warning(stage->analysis->notices, "around-short-calls");
}

const struct stage_type call_timer_stage = {
	.create_for_event = create,
	.sample = on_sample,
	.charge = on_charge,
	.exec = stage_end_task,
	.loss = on_loss,
	.task_end = on_task_end,
	.finish = finish,
};
