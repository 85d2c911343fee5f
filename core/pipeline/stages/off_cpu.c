/*
 * Pairs context switches into waits, and charges each wait's time to the stack that the thread had
 * as it left the CPU. The times come from the switches alone, so they are exact whether or not
 * every wait has a stack. Time whose switches were lost is shown as lost. With ROLE_WALL, time on
 * the CPU is counted as well.
 */
#include "core/model/sampling.h"
#include "core/pipeline/stages/wait_charge.h"
#include "core/pipeline/waits/run_time.h"
#include "core/pipeline/waits/short_waits.h"

/* Delay charging a wait with no stack this long: its stack may yet be read from the thread. */
#define TIME_TO_GET_STACK (250 * MILLISECOND)

/* The same for one whose stack outgrew the copy: it is read again once BPF has been loaded. */
#define TIME_TO_GET_OUTER_FRAMES SECOND

/* A longer wait has its stack read from the thread, even when only some switches are sampled. */
#define SHORT_WAIT (5 * MILLISECOND)

/* After a timeout, a thread that waits for the same lock again this soon is still in one wait. */
#define LONGEST_RETRY (2 * MILLISECOND)

/* A thread's state. */
struct timeline {
	struct off_cpu *off_cpu;
	struct task *task; /* as of the current call: exec replaces it */
	struct thread_wait wait;

	/* With --wakers: the last wait, if it was for a lock, and a timer ended it. */
	struct thread_wait timed_out;
	waker_spans timeout;

	struct short_waits short_waits[THREAD_RUNNING];
	struct run_time run_time;
};

struct off_cpu {
	struct stage stage;
	struct wait_charger charger;
	struct run_timer timer;
	bool is_wall;
	uint64_t flushed_at;
};

static struct stage *create(struct analysis *analysis, const struct record_event *event,
			    uint32_t number)
{
	if (event->role != ROLE_OFF_CPU && event->role != ROLE_WALL)
		return NULL;

	struct off_cpu *off_cpu = xnew(struct off_cpu);

	analysis->has_waits = true;
	off_cpu->charger = (struct wait_charger){analysis, number, {analysis->builder}};
	off_cpu->is_wall = event->role == ROLE_WALL;
	off_cpu->timer.corrects_weights = event->sees_all_modes;
	return &off_cpu->stage;
}

static struct timeline *timeline_of(struct stage *stage, struct task *task)
{
	void **slot = stage_slot(stage, &task->slots);

	if (unlikely(!*slot)) {
		struct timeline thread = {.off_cpu = container_of(stage, struct off_cpu, stage),
					  .wait = {THREAD_NOT_KNOWN, .cpu = -1},
					  .run_time.period = MILLISECOND};

		*slot = xmemdup(&thread, sizeof(thread));
	}
	((struct timeline *)*slot)->task = task;
	return *slot;
}

static void charge_timeout(struct timeline *thread)
{
	struct wait_charger *charger = &thread->off_cpu->charger;

	if (likely(!thread->timeout.count))
		return;
	wait_charge_rest(charger, &thread->timed_out, thread->task, thread->timeout.items->to,
			 &thread->timeout, NULL);
	wait_drop_stack(charger, &thread->timed_out);
	waker_spans_trim(&thread->timeout, 0);
}

/* A wait that is tried again is owed to the lock's holder, not to the timer. */
static void resume_after_timeout(struct timeline *thread, uint64_t time)
{
	struct profile_builder *builder = thread->off_cpu->stage.analysis->builder;
	struct thread_wait *wait = &thread->wait, *earlier = &thread->timed_out;
	uint64_t running = time - MIN(time, thread->timeout.items->to);

	if (wait->state != THREAD_BLOCKED || wait->lock != earlier->lock ||
	    running > LONGEST_RETRY ||
	    builder_held_stack(builder, wait->stack.handle) !=
		    builder_held_stack(builder, earlier->stack.handle)) {
		charge_timeout(thread);
		return;
	}
	wait->since = earlier->since + running;
	wait->charged_to = earlier->charged_to + running;
	wait_drop_stack(&thread->off_cpu->charger, earlier);
	waker_spans_trim(&thread->timeout, 0);
}

/* Sets the wait aside, since it may be tried again. */
static void keep_timed_out(struct timeline *thread, struct waker_span timeout)
{
	charge_timeout(thread);

	struct thread_wait spare = thread->timed_out;

	waker_spans_add(&thread->timeout, timeout);
	thread->timed_out = thread->wait;
	thread->wait = spare;
}

/* The unsampled waits are taken to be like it. */
static void keep_as_example(struct timeline *thread, uint64_t length, const waker_spans *parts)
{
	struct wait_charger *charger = &thread->off_cpu->charger;
	const struct thread_wait *wait = &thread->wait;
	const struct waker_span *longest = NULL;

	for (size_t i = 0; parts && i < parts->count; i++)
		if (!longest ||
		    parts->items[i].to - parts->items[i].from > longest->to - longest->from)
			longest = &parts->items[i];

	struct charge example =
		longest ? wait_describe_woken(charger, wait, thread->task, longest->waker)
			: wait_describe(charger, wait, thread->task, UNSEEN_WAKER_MARK);

	example.samples = 1;
	example.weight = length;
	held_samples_add(&thread->short_waits[wait->state].sampled, charger->analysis->builder, 0,
			 &example);
}

/* `is_woken` is false for a wait that ends with the run. */
static void end_wait(struct timeline *thread, uint64_t time, bool is_woken)
{
	struct wait_charger *charger = &thread->off_cpu->charger;
	struct thread_wait *wait = &thread->wait;
	uint64_t length = time - MIN(time, wait->since);
	const waker_spans *parts = NULL;

	if (!length)
		return;
	if (!wait->stack.handle && wait->charged_to == wait->since && length < TIME_TO_GET_STACK) {
		short_waits_add_unsampled(&thread->short_waits[wait->state], length);
		return;
	}
	if (charger->analysis->wakers && wait->state == THREAD_BLOCKED && is_woken)
		parts = wakers_divide(
			charger->analysis->wakers, thread->task,
			&(struct ended_wait){wait->since, wait_is_for_lock(wait), wait->lock});
	if (wait->stack.handle && wait->is_one_of_many && length < SHORT_WAIT)
		keep_as_example(thread, length, parts);
	if (parts && parts->count == 1 && parts->items->waker->is_timer && wait_is_for_lock(wait))
		keep_timed_out(thread, *parts->items);
	else
		wait_charge_rest(charger, wait, thread->task, time, parts,
				 is_woken ? UNSEEN_WAKER_MARK : STILL_WAITING_MARK);
}

static void count_running(struct timeline *thread, uint64_t time)
{
	struct thread_wait *wait = &thread->wait;

	if (wait->state == THREAD_RUNNING && time > wait->charged_to) {
		thread->run_time.unsampled += (int64_t)(time - wait->charged_to);
		wait->charged_to = time;
	}
}

static void enter(struct timeline *thread, enum thread_state state, uint64_t time)
{
	thread->wait.state = state;
	thread->wait.since = thread->wait.charged_to = time;
}

static void on_switch(struct stage *stage, struct task *task, const struct record_switch *record)
{
	struct timeline *thread = timeline_of(stage, task);
	struct wait_charger *charger = &thread->off_cpu->charger;
	uint64_t time = stage->analysis->time;

	if (thread->wait.state == THREAD_LOST)
		wait_charge_so_far(charger, &thread->wait, task, time);

	/* After two switches out in a row, the first wait has no known end, and is not charged. */
	if (record->out) {
		count_running(thread, time);
		enter(thread, record->preempted ? THREAD_PREEMPTED : THREAD_BLOCKED, time);
		if (thread->timeout.count)
			resume_after_timeout(thread, time);
	} else {
		/* A record with no CPU is the source's own, and does not end the wait. */
		if (thread->wait.state < THREAD_RUNNING && record->head.cpu < 0)
			wait_charge_so_far(charger, &thread->wait, task, time);
		else if (thread->wait.state < THREAD_RUNNING)
			end_wait(thread, time, true);
		if (record->lost)
			count_running(thread, time);
		wait_drop_stack(charger, &thread->wait);
		enter(thread, record->lost ? THREAD_LOST : THREAD_RUNNING, time);
	}
	thread->wait.cpu = record->head.cpu;
}

/* The timer also runs during a switch, so its samples follow the time that the thread has run. */
static void count_timer_sample(struct analysis *analysis, struct timeline *thread,
			       const struct stage_sample *sample)
{
	uint64_t time = analysis->time, period = sample->record->weight, weight = period;

	/* After its exit record, a thread's last switch may not be seen. */
	if (thread->wait.state == THREAD_NOT_KNOWN && !sample->task->exited)
		enter(thread, THREAD_RUNNING, time - MIN(time, period));
	count_running(thread, time);
	if (thread->wait.state < THREAD_LOST)
		weight = run_time_weigh(&thread->run_time, &thread->off_cpu->timer, period);
	else
		thread->wait.charged_to += weight;
	thread->run_time.period = period;
	thread->wait.cpu = sample->record->head.cpu;
	wait_add_state(&analysis->added_labels, THREAD_RUNNING);
	stage_count(analysis, sample, weight);
}

static void charge_to_thread(void *context, const struct charge *charge)
{
	struct timeline *thread = context;

	stage_charge(thread->off_cpu->stage.analysis, thread->task, charge);
}

static void charge_unsampled(struct timeline *thread, enum thread_state state, uint64_t time)
{
	struct wait_charger *charger = &thread->off_cpu->charger;

	vec_each(equal, &thread->short_waits[state].unsampled) {
		struct charge charge = wait_describe_mark(charger, thread->task, state,
							  thread->wait.cpu, "[short wait]");

		wait_add_label(charger, &charge, LABEL_KEY_DURATION, equal->duration);
		charge_to_thread(thread, &(struct charge){time, charge.stack, charge.labels,
							  equal->count, equal->length});
	}
}

/* Charges what was only summed since the last flush, as if it had all been at `time`. */
static void flush_sums(struct timeline *thread, uint64_t time, bool last)
{
	struct off_cpu *off_cpu = thread->off_cpu;
	struct profile_builder *builder = off_cpu->stage.analysis->builder;

	for (enum thread_state state = THREAD_BLOCKED; state < THREAD_RUNNING; state++) {
		struct short_waits *waits = &thread->short_waits[state];

		if (waits->sampled.all.count)
			short_waits_divide(waits, builder, time, charge_to_thread, thread);
		else
			charge_unsampled(thread, state, time);
		short_waits_clear(waits, builder);
	}

	uint64_t missed = run_time_take_missed(&thread->run_time, &off_cpu->timer, last);

	if (!off_cpu->is_wall || !missed)
		return;

	struct charge mark = wait_describe_mark(&off_cpu->charger, thread->task, THREAD_RUNNING,
						thread->wait.cpu, "[running, not sampled]");

	charge_to_thread(thread, &(struct charge){time, mark.stack, mark.labels, 1, missed});
}

static bool on_sample(struct stage *stage, const struct stage_sample *sample)
{
	struct off_cpu *off_cpu = container_of(stage, struct off_cpu, stage);
	struct analysis *analysis = stage->analysis;
	enum sample_kind kind = sample->record->kind;
	bool is_own = sample->event == off_cpu->charger.event;

	if (!is_own && sample->role != ROLE_CALL_TIME)
		return false;

	struct timeline *thread = timeline_of(stage, sample->task);

	if (!is_own) {
		/* Time before a call's entry or return must not be charged after it. */
		count_running(thread, analysis->time);
		charge_timeout(thread);
		flush_sums(thread, analysis->time, false);
	} else if (kind == SAMPLE_RUNNING) {
		count_timer_sample(analysis, thread, sample);
	} else if (kind == SAMPLE_SWITCHING) {
		if (thread->wait.state < THREAD_RUNNING)
			enter(thread, THREAD_NOT_KNOWN, analysis->time);
		wait_take_sample(&off_cpu->charger, &thread->wait, sample);
	} else if (thread->wait.state == THREAD_BLOCKED && sample->record->regs.valid) {
		wait_take_sample(&off_cpu->charger, &thread->wait, sample);
	}
	return is_own;
}

/* The time up to which a wait that goes on is charged now. */
static uint64_t chargeable_until(const struct analysis *analysis, const struct thread_wait *wait)
{
	uint64_t time = analysis->time, length = time - MIN(time, wait->since);
	uint64_t held = analysis->sampling->longest_waker_delay ?: UINT64_MAX;

	if (wait->state == THREAD_LOST)
		return time;
	if (!wait->stack.handle && length < TIME_TO_GET_STACK)
		return 0;
	if (wait->stack.handle && wait->stack.status == STACK_COPY_ENDED &&
	    length < TIME_TO_GET_OUTER_FRAMES)
		return 0;

	/* Its waker is known only at its end. A holder matters most, so keep a part for it. */
	if (analysis->wakers && wait->state == THREAD_BLOCKED)
		time = length < held ? 0 : wait_is_for_lock(wait) ? time - held : time;

	/* The sample of the slice in which it ends is the one with the duration. */
	return time - time % SLICE_LENGTH;
}

/* Charges the thread's time up to now. The `last` call leaves nothing uncharged. */
static void flush_thread(struct timeline *thread, bool last)
{
	struct analysis *analysis = thread->off_cpu->stage.analysis;
	struct thread_wait *wait = &thread->wait;
	uint64_t time = analysis->time;

	count_running(thread, time);
	if (last || (thread->timeout.count && time > thread->timeout.items->to + LONGEST_RETRY))
		charge_timeout(thread);
	if (wait->state < THREAD_RUNNING && last)
		end_wait(thread, time, false);
	else if (wait->state < THREAD_RUNNING || wait->state == THREAD_LOST)
		wait_charge_so_far(&thread->off_cpu->charger, wait, thread->task,
				   chargeable_until(analysis, wait));

	/* The sums are of the time since the last flush, so date them in its middle. */
	flush_sums(thread, time - (time - MIN(time, thread->off_cpu->flushed_at)) / 2, last);
}

static void on_task_end(struct stage *stage, struct task *task, void *state)
{
	struct timeline *thread = state;

	(void)stage;
	thread->task = task;
	flush_thread(thread, true);
	wait_free(&thread->off_cpu->charger, &thread->wait);
	wait_free(&thread->off_cpu->charger, &thread->timed_out);
	short_waits_free(&thread->short_waits[THREAD_BLOCKED]);
	short_waits_free(&thread->short_waits[THREAD_PREEMPTED]);
	waker_spans_free(&thread->timeout);
	free(thread);
}

static void on_tick(struct stage *stage)
{
	struct off_cpu *off_cpu = container_of(stage, struct off_cpu, stage);

	if (stage->analysis->time / SLICE_LENGTH == off_cpu->flushed_at / SLICE_LENGTH)
		return;
	map_each(slot, &stage->analysis->tasks.by_tid) {
		struct task *task = slot->pointer;

		/* A thread still switches after its exit record, and that record may be lost. */
		if (task->exited || task->process->ended)
			stage_end_task(stage, task);
		else if (*stage_slot(stage, &task->slots))
			flush_thread(timeline_of(stage, task), false);
	}
	off_cpu->flushed_at = stage->analysis->time;
}

static void flush(struct stage *stage)
{
	wait_classifier_clear(&container_of(stage, struct off_cpu, stage)->charger.classifier);
}

static void finish(struct stage *stage)
{
	wait_charger_free(&container_of(stage, struct off_cpu, stage)->charger);
}

const struct stage_type off_cpu_stage = {
	.create_for_event = create,
	.sample = on_sample,
	.context_switch = on_switch,
	.tick = on_tick,
	.task_end = on_task_end,
	.flush = flush,
	.finish = finish,
};
