/*
 * --around: pairs a function's entries and returns in each thread. Its calls, its time, and the
 * samples of other events in between are all charged to the stack that the call was made from.
 * Samples outside every call are dropped.
 */
#include "core/pipeline/stages/stage.h"

#define DEEPEST_NESTING 4096

/* Stepping over a probed instruction has been seen to take 35 us in a virtual machine. */
#define SHORT_CALL (500 * MICROSECOND)

struct call {
	uint64_t entered;
	uint64_t nested_time;	/* in recursive calls, which are charged for it themselves */
	uint64_t stack_pointer; /* 0 if unknown */
	struct held_stack stack;
	struct buffer labels; /* that earlier stages added at the entry */
};

/* A thread's state. The innermost call is last. */
typedef VEC(struct call) open_calls;

struct call_timer {
	struct stage stage;
	uint32_t time_event, calls_event;
	uint64_t untimed;
	uint64_t timed, total_time;
};

static struct stage *create(struct analysis *analysis, const struct record_event *event,
			    uint32_t number)
{
	if (event->role != ROLE_CALL_TIME)
		return NULL;

	struct call_timer *timer = xnew(struct call_timer);
	autofree char *name = xasprintf(CALLS_PREFIX "%s", event->name + strlen(AROUND_PREFIX));
	struct event_info calls = {.name = name, .unit = UNIT_EVENTS, .period = 1};

	timer->time_event = number;
	timer->calls_event = builder_event(analysis->builder, &calls);
	return &timer->stage;
}

static void pop_call(struct call_timer *timer, open_calls *calls)
{
	builder_release_stack(timer->stage.analysis->builder, vec_last(calls).stack.handle);
	buffer_free(&vec_last(calls).labels);
	calls->count--;
}

static void abandon_call(struct call_timer *timer, open_calls *calls)
{
	pop_call(timer, calls);
	timer->untimed++;
}

/* Calls whose frames lie below `stack_pointer` have ended, though no return was seen. */
static void abandon_below(struct call_timer *timer, open_calls *calls, uint64_t stack_pointer)
{
	while (calls->count && vec_last(calls).stack_pointer &&
	       vec_last(calls).stack_pointer < stack_pointer)
		abandon_call(timer, calls);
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

static void on_entry(struct call_timer *timer, open_calls *calls, const struct stage_sample *sample)
{
	struct analysis *analysis = timer->stage.analysis;
	struct call call = {
		.entered = sample->record->head.time,
		.stack_pointer = stack_pointer_of(sample->record),
		.stack = stage_hold_stack(analysis, sample),
	};

	if (call.stack_pointer)
		abandon_below(timer, calls, call.stack_pointer + 1);
	if (calls->count == DEEPEST_NESTING)
		abandon_call(timer, calls);
	label_add_list(&call.labels, label_list_in(&analysis->added_labels));
	vec_push(calls, call);
	charge(timer, &call,
	       &(struct stage_sample){sample->record, sample->task, timer->calls_event}, 1, 1);
}

static void on_return(struct call_timer *timer, open_calls *calls,
		      const struct stage_sample *sample)
{
	uint64_t stack_pointer = stack_pointer_of(sample->record), now = sample->record->head.time;

	/* At a return, the stack pointer is back where it was at the entry. */
	abandon_below(timer, calls, stack_pointer);
	if (!calls->count || (stack_pointer && vec_last(calls).stack_pointer > stack_pointer))
		return;

	const struct call *call = &vec_last(calls);
	uint64_t duration = now - MIN(call->entered, now);

	charge(timer, call, sample, 1, duration - MIN(call->nested_time, duration));
	pop_call(timer, calls);
	timer->timed++;
	timer->total_time += duration;
	if (calls->count)
		vec_last(calls).nested_time += duration;
}

static bool on_sample(struct stage *stage, const struct stage_sample *sample)
{
	struct call_timer *timer = container_of(stage, struct call_timer, stage);
	const struct record_sample *record = sample->record;
	void **slot = stage_slot(stage, &sample->task->slots);
	open_calls *calls = *slot = *slot ?: xnew(open_calls);
	bool is_in_call = calls->count && !record->in_interrupt;

	if (sample->event == timer->time_event && record->kind != SAMPLE_RETURNING)
		on_entry(timer, calls, sample);
	else if (is_in_call && sample->event == timer->time_event)
		on_return(timer, calls, sample);
	else if (is_in_call)
		charge(timer, &vec_last(calls), sample, record->samples, record->weight);
	return true;
}

static void on_task_end(struct stage *stage, struct task *task, void *state)
{
	open_calls *calls = state;

	(void)task;
	while (calls->count)
		abandon_call(container_of(stage, struct call_timer, stage), calls);
	vec_free(calls);
	free(calls);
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
