#include "core/pipeline/stages/wait_charge.h"

void wait_charger_free(struct wait_charger *charger)
{
	wait_classifier_clear(&charger->classifier);
	lock_names_free(&charger->lock_names);
	buffer_free(&charger->labels);
}

void wait_drop_stack(struct wait_charger *charger, struct thread_wait *wait)
{
	builder_release_stack(charger->analysis->builder, wait->stack.handle);
	wait->stack.handle = 0;
}

void wait_free(struct wait_charger *charger, struct thread_wait *wait)
{
	wait_drop_stack(charger, wait);
	buffer_free(&wait->labels);
	buffer_free(&wait->lock_label);
}

/* With no symbols for libc, a join is known by its futex: it is shared, and holds a thread's id. */
static bool is_join(const struct analysis *analysis, const struct task *task,
		    const struct wait_cause *cause)
{
	const struct task *joined = map_get_pointer(&analysis->tasks.by_tid, cause->futex_value);

	return cause->reason == REASON_FUTEX && cause->is_shared && joined &&
	       joined->process == task->process;
}

void wait_take_sample(struct wait_charger *charger, struct thread_wait *wait,
		      const struct stage_sample *sample)
{
	struct analysis *analysis = charger->analysis;
	const struct process *process = sample->task->process;

	wait_drop_stack(charger, wait);
	wait->stack = stage_hold_stack(analysis, sample);

	struct wait_cause cause = classify_wait(
		&charger->classifier, builder_held_stack(analysis->builder, wait->stack.handle),
		sample->record);

	if (is_join(analysis, sample->task, &cause))
		cause = (struct wait_cause){REASON_CHILD};
	wait->reason = cause.reason;
	wait->lock = cause.lock ? hash_combine(cause.is_shared ? 0 : process->pid, cause.lock) : 0;
	wait->is_one_of_many = sample->record->samples > 1;
	buffer_clear(&wait->labels);
	buffer_clear(&wait->lock_label);
	if (cause.lock)
		lock_names_add_label(&charger->lock_names, process->map, cause.lock,
				     &wait->lock_label);
	label_add_list(&wait->labels, label_list_in(&analysis->added_labels));
	label_add_list(&wait->labels, sample_labels(sample->record));
}

void wait_add_state(struct buffer *labels, enum thread_state state)
{
	label_add_text(labels, LABEL_KEY_STATE, thread_state_name(state));
	if (state == THREAD_PREEMPTED || state == THREAD_RUNNING)
		label_add_text(labels, LABEL_KEY_REASON, thread_state_name(state));
}

struct charge wait_describe_mark(struct wait_charger *charger, const struct task *task,
				 enum thread_state state, int32_t cpu, const char *mark)
{
	struct charge charge = {
		.stack = builder_push_mark(charger->analysis->builder, EMPTY_STACK,
					   state == THREAD_PREEMPTED ? PREEMPTED_MARK : mark),
		.labels = {.event = charger->event, .cpu = cpu, .status = STACK_NO_USER_STACK},
	};

	buffer_clear(&charger->labels);
	wait_add_state(&charger->labels, state);
	label_task(task, &charge.labels);
	charge.labels.list = label_list_in(&charger->labels);
	return charge;
}

struct charge wait_describe(struct wait_charger *charger, const struct thread_wait *wait,
			    const struct task *task, const char *no_waker)
{
	struct profile_builder *builder = charger->analysis->builder;
	struct charge charge = {.labels = {.event = charger->event, .cpu = wait->cpu}};

	charge.stack = stage_use_stack(charger->analysis, &wait->stack, task, &charge.labels);
	if (!charge.stack)
		return wait_describe_mark(charger, task, wait->state, wait->cpu,
					  wait->state == THREAD_LOST ? "[lost]"
								     : "[wait with no stack]");
	buffer_clear(&charger->labels);
	wait_add_state(&charger->labels, wait->state);
	if (wait->state == THREAD_BLOCKED) {
		label_add_text(&charger->labels, LABEL_KEY_REASON, wait_reason_name(wait->reason));
		label_add_list(&charger->labels, label_list_in(&wait->lock_label));
	}
	label_add_list(&charger->labels, label_list_in(&wait->labels));
	charge.labels.list = label_list_in(&charger->labels);
	if (wait->state == THREAD_PREEMPTED)
		charge.stack = builder_push_mark(builder, charge.stack, PREEMPTED_MARK);
	if (wait->state != THREAD_BLOCKED || !charger->analysis->wakers)
		return charge;

	/* The waker follows the call that blocked, and not the scheduler's frames. */
	charge.stack = builder_user_stack(builder, charge.stack) ?: charge.stack;
	if (no_waker)
		charge.stack = builder_push_mark(builder, charge.stack, no_waker);
	return charge;
}

void wait_add_label(struct wait_charger *charger, struct charge *charge, const char *key,
		    uint64_t number)
{
	label_add(&charger->labels, &(struct label){key, LABEL_UNSIGNED, .number = number});
	charge->labels.list = label_list_in(&charger->labels);
}

/* Charges slice by slice, with a sample in each, so that a window gets the part that lies in it. */
static void charge_slices(struct wait_charger *charger, struct thread_wait *wait, struct task *task,
			  struct charge charge, uint64_t time)
{
	while (wait->charged_to < time) {
		uint64_t from = wait->charged_to;

		wait->charged_to = MIN(time, from - from % SLICE_LENGTH + SLICE_LENGTH);
		charge.time = from;
		charge.samples = from == wait->since || from % SLICE_LENGTH == 0;
		charge.weight = wait->charged_to - from;
		stage_charge(charger->analysis, task, &charge);
	}
}

void wait_charge_so_far(struct wait_charger *charger, struct thread_wait *wait, struct task *task,
			uint64_t time)
{
	if (wait->charged_to < time)
		charge_slices(charger, wait, task,
			      wait_describe(charger, wait, task, STILL_WAITING_MARK), time);
}

struct charge wait_describe_woken(struct wait_charger *charger, const struct thread_wait *wait,
				  const struct task *task, const struct waker *waker)
{
	struct profile_builder *builder = charger->analysis->builder;
	struct charge charge = wait_describe(charger, wait, task, NULL);

	label_add_text(&charger->labels, LABEL_KEY_WAKER, waker->name);
	charge.labels.list = label_list_in(&charger->labels);
	charge.stack = builder_push_frames(builder, charge.stack,
					   builder_held_stack(builder, waker->frames), EMPTY_STACK);
	return charge;
}

void wait_charge_rest(struct wait_charger *charger, struct thread_wait *wait, struct task *task,
		      uint64_t time, const waker_spans *parts, const char *no_waker)
{
	size_t count = parts ? parts->count : 0;
	uint64_t duration = round_duration(time - MIN(time, wait->since));
	bool has_length = count > 1 && wait->charged_to == wait->since;
	struct charge charge =
		count ? (struct charge){0} : wait_describe(charger, wait, task, no_waker);

	for (size_t i = 0; i < count; i++) {
		charge = wait_describe_woken(charger, wait, task, parts->items[i].waker);
		if (has_length)
			wait_add_label(charger, &charge, LABEL_KEY_WAIT_LENGTH, duration);
		if (i + 1 < count)
			charge_slices(charger, wait, task, charge, MIN(parts->items[i].to, time));
	}
	charge_slices(charger, wait, task, charge, (time - 1) / SLICE_LENGTH * SLICE_LENGTH);
	wait_add_label(charger, &charge, LABEL_KEY_DURATION, duration);
	if (wait->charged_to != wait->since)
		wait_add_label(charger, &charge, LABEL_KEY_CONTINUED, 1);
	charge.time = wait->charged_to;
	charge.samples = 1;
	charge.weight = time - MIN(time, wait->charged_to);
	stage_charge(charger->analysis, task, &charge);
	wait->charged_to = time;
}
