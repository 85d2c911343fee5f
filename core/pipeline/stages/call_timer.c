/*
 * --around: pairs a function's entries and returns in each thread. Its calls, its time, and the
 * samples of other events in between are all charged to the stack that the call was made from.
 * Samples outside every call are dropped.
 *
 * A call that is left by an exception seems to go on. So other events' samples are held until the
 * return, and go under UNTIMED_MARK if none comes.
 */
#include "core/pipeline/stages/held_samples.h"
#include "core/pipeline/stages/stage.h"

#define DEEPEST_NESTING 4096

/* Distinct samples held for one call. More are charged at once, as if it will return. */
#define HELD_SAMPLES_MAX 8192

/* Stepping over a probed instruction has been seen to take 35 us in a virtual machine. */
#define SHORT_CALL (500 * MICROSECOND)

struct call {
	uint64_t entered;
	uint64_t nested_time;	/* in recursive calls, which are charged for it themselves */
	uint64_t stack_pointer; /* 0 if unknown */
	struct held_stack stack;
	struct buffer labels; /* that earlier stages added at the entry */

	/* Positions in the thread's held samples. */
	size_t first_held;
	size_t first_outside; /* the first whose stack pointer is above the call, or SIZE_MAX */
	bool charged_early;
};

/* A thread's state. The innermost call is last, and so are its samples. */
struct call_thread {
	VEC(struct call) calls;
	struct held_samples held;
};

struct call_timer {
	struct stage stage;
	uint32_t time_event, calls_event;
	uint64_t untimed, untimed_but_charged;
	uint64_t timed, total_time;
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
	return &timer->stage;
}

static void charge_held(struct call_timer *timer, struct call_thread *thread, const char *mark)
{
	struct profile_builder *builder = timer->stage.analysis->builder;
	const struct call *call = &vec_last(&thread->calls);
	uint32_t stack = builder_held_stack(builder, call->stack.handle);

	if (thread->held.all.count > call->first_held)
		held_samples_charge(&thread->held, call->first_held, builder,
				    mark ? builder_push_mark(builder, stack, mark) : stack);
}

static void pop_call(struct call_timer *timer, struct call_thread *thread, const char *mark)
{
	struct call *call = &vec_last(&thread->calls);

	charge_held(timer, thread, mark);
	builder_release_stack(timer->stage.analysis->builder, call->stack.handle);
	buffer_free(&call->labels);
	thread->calls.count--;
}

static void abandon_call(struct call_timer *timer, struct call_thread *thread)
{
	timer->untimed++;
	timer->untimed_but_charged += vec_last(&thread->calls).charged_early;
	held_samples_drop(&thread->held, vec_last(&thread->calls).first_outside);
	pop_call(timer, thread, UNTIMED_MARK);
}

/* Calls whose frames lie below `stack_pointer` have ended, though no return was seen. */
static void abandon_below(struct call_timer *timer, struct call_thread *thread,
			  uint64_t stack_pointer)
{
	while (thread->calls.count && vec_last(&thread->calls).stack_pointer &&
	       vec_last(&thread->calls).stack_pointer < stack_pointer)
		abandon_call(timer, thread);
}

static uint64_t stack_pointer_of(const struct record_sample *sample)
{
	return sample->regs.valid >> ARCH_SP & 1 ? sample->regs.value[ARCH_SP] : 0;
}

static void charge(struct call_timer *timer, const struct call *call,
		   const struct stage_sample *sample, uint64_t samples, uint64_t weight)
{
	struct analysis *analysis = timer->stage.analysis;
	struct labels labels = stage_labels(analysis, sample, label_list_in(&call->labels));
	uint32_t stack = stage_use_stack(analysis, &call->stack, sample->task, &labels);

	builder_add(analysis->builder, analysis->time, stack,
		    builder_labels(analysis->builder, &labels), samples, weight);
}

static void on_entry(struct call_timer *timer, struct call_thread *thread,
		     const struct stage_sample *sample)
{
	struct analysis *analysis = timer->stage.analysis;
	struct call call = {
		.entered = sample->record->head.time,
		.stack_pointer = stack_pointer_of(sample->record),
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
	charge(timer, &call,
	       &(struct stage_sample){sample->record, sample->task, timer->calls_event}, 1, 1);
}

static void on_return(struct call_timer *timer, struct call_thread *thread,
		      const struct stage_sample *sample)
{
	uint64_t stack_pointer = stack_pointer_of(sample->record), now = sample->record->head.time;

	/* At a return, the stack pointer is back where it was at the entry. */
	abandon_below(timer, thread, stack_pointer);
	if (!thread->calls.count ||
	    (stack_pointer && vec_last(&thread->calls).stack_pointer > stack_pointer))
		return;

	const struct call *call = &vec_last(&thread->calls);
	uint64_t duration = now - MIN(call->entered, now);

	charge(timer, call, sample, 1, duration - MIN(call->nested_time, duration));
	pop_call(timer, thread, NULL);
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
	bool is_above =
		call->stack_pointer && stack_pointer_of(sample->record) > call->stack_pointer;

	if (thread->held.all.count - call->first_held >= HELD_SAMPLES_MAX) {
		charge_held(timer, thread, NULL);
		call->charged_early = true;
		call->first_outside = SIZE_MAX;
	}

	/* Do not end the call here: a signal handler or a fiber may have a higher stack. */
	if (is_above && call->first_outside == SIZE_MAX)
		call->first_outside = thread->held.all.count;
	stage_use_stack(analysis, &call->stack, sample->task, &labels);
	held_samples_add(&thread->held,
			 call->first_outside == SIZE_MAX ? call->first_held : call->first_outside,
			 analysis->time, &labels, sample->record->samples, sample->record->weight);
}

static bool on_sample(struct stage *stage, const struct stage_sample *sample)
{
	struct call_timer *timer = container_of(stage, struct call_timer, stage);
	const struct record_sample *record = sample->record;
	void **slot = stage_slot(stage, &sample->task->slots);
	struct call_thread *thread = *slot = *slot ?: xnew(struct call_thread);
	bool is_in_call = thread->calls.count && !record->in_interrupt;

	if (sample->event == timer->time_event && record->kind != SAMPLE_RETURNING)
		on_entry(timer, thread, sample);
	else if (is_in_call && sample->event == timer->time_event)
		on_return(timer, thread, sample);
	else if (is_in_call)
		hold_sample(timer, thread, sample);
	return true;
}

static void on_task_end(struct stage *stage, struct task *task, void *state)
{
	struct call_thread *thread = state;

	(void)task;
	while (thread->calls.count)
		abandon_call(container_of(stage, struct call_timer, stage), thread);
	vec_free(&thread->calls);
	held_samples_free(&thread->held);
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
	.exec = stage_end_task,
	.loss = on_loss,
	.task_end = on_task_end,
	.finish = finish,
};
