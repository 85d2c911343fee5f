/*
 * Pairs context switches into waits, and charges each wait's time to the stack that the thread had
 * as it left the CPU. The times come from the switches alone, so they are exact whether or not
 * every wait has a stack. Time whose switches were lost is shown as lost. With ROLE_WALL, time on
 * the CPU is counted as well.
 */
#include "core/pipeline/stages/stage.h"

/* Delay charging a wait with no stack this long: its stack may yet be read from the thread. */
#define TIME_TO_GET_STACK (250 * MILLISECOND)

/* A longer wait has its stack read from the thread, even when only some switches are sampled. */
#define SHORT_WAIT (5 * MILLISECOND)

/* A sample's weight makes up for this fraction of its thread's surplus or shortfall of samples. */
#define CORRECTION_DIVISOR 4

/* A thread's samples may run this many periods ahead of its time on the CPU, or behind it. */
#define USUAL_SLACK 2
#define CORRECTED_SLACK 8

#define LABEL_KEY_STATE LABEL_KEY_FIELD "state"

enum thread_state {
	BLOCKED,
	PREEMPTED,
	RUNNING,
	LOST,
	NOT_KNOWN,
};

static const char *const state_names[] = {"blocked", "preempted", "running", "lost"};

/* A stack and labels, by their numbers in the builder, and the time to charge to them. */
struct wait {
	uint32_t stack, labels;
	uint64_t length;
};

/* The short waits since the last flush. The time of the unsampled is divided among the sampled. */
struct short_waits {
	uint64_t unsampled_count, unsampled_length;
	VEC(struct wait) sampled;
};

/* A thread's state. */
struct timeline {
	struct off_cpu *off_cpu;
	int32_t cpu;
	enum thread_state state;
	uint64_t since;	     /* when the state began */
	uint64_t charged_to; /* time in this state is charged up to here */

	/* Of the current wait, or the one that is about to start. */
	struct held_stack stack;
	struct buffer labels;
	bool is_one_of_many; /* only some switches were being sampled */

	struct short_waits short_waits[RUNNING];
	int64_t unsampled; /* time on the CPU, less the weight of the timer's samples */
	uint64_t timer_period;
};

struct off_cpu {
	struct stage stage;
	struct profile_builder *builder;
	uint32_t event;
	bool is_wall;
	bool corrects_weights; /* the timer sees all CPU time, so any difference is chance */
	int64_t overcharged;   /* by samples of threads that ended before they had run as long */
	uint64_t flushed_at;
	struct buffer labels;
};

static struct stage *create(struct analysis *analysis, const struct record_event *event,
			    uint32_t number)
{
	if (event->role != ROLE_OFF_CPU && event->role != ROLE_WALL)
		return NULL;

	struct off_cpu *off_cpu = xnew(struct off_cpu);

	analysis->has_waits = true;
	off_cpu->builder = analysis->builder;
	off_cpu->event = number;
	off_cpu->is_wall = event->role == ROLE_WALL;
	off_cpu->corrects_weights = event->sees_all_modes;
	return &off_cpu->stage;
}

static struct timeline *timeline_of(struct stage *stage, struct task *task)
{
	void **slot = stage_slot(stage, &task->slots);

	if (unlikely(!*slot)) {
		struct timeline thread = {.off_cpu = container_of(stage, struct off_cpu, stage),
					  .cpu = -1,
					  .state = NOT_KNOWN,
					  .timer_period = MILLISECOND};

		*slot = xmemdup(&thread, sizeof(thread));
	}
	return *slot;
}

static void drop_stack(struct timeline *thread)
{
	builder_release_stack(thread->off_cpu->builder, thread->stack.handle);
	thread->stack.handle = 0;
}

static uint32_t intern_labels(const struct timeline *thread, const struct task *task,
			      enum thread_state state, struct labels labels)
{
	struct off_cpu *off_cpu = thread->off_cpu;

	buffer_clear(&off_cpu->labels);
	label_add_text(&off_cpu->labels, LABEL_KEY_STATE, state_names[state]);
	label_add_list(&off_cpu->labels, labels.list);
	labels.list = label_list_in(&off_cpu->labels);
	labels.event = off_cpu->event;
	labels.cpu = thread->cpu;
	label_task(task, &labels);
	return builder_labels(off_cpu->builder, &labels);
}

/* Time with no stack is charged to a mark frame, whose name is the reason. */
static struct wait stackless_entry(const struct timeline *thread, const struct task *task,
				   enum thread_state state, const char *mark)
{
	return (struct wait){
		builder_push_mark(thread->off_cpu->builder, EMPTY_STACK,
				  state == PREEMPTED ? "[preempted]" : mark),
		intern_labels(thread, task, state, (struct labels){.status = STACK_NO_USER_STACK}),
	};
}

/* Charges slice by slice, with a sample in each, so that a window gets the part that lies in it. */
static struct wait charge_wait(struct timeline *thread, const struct task *task, uint64_t time)
{
	struct off_cpu *off_cpu = thread->off_cpu;
	struct labels labels = {.list = label_list_in(&thread->labels)};
	struct wait wait = {
		stage_use_stack(off_cpu->stage.analysis, &thread->stack, task, &labels)};

	if (!wait.stack) {
		wait = stackless_entry(thread, task, thread->state,
				       thread->state == LOST ? "[lost]" : "[wait with no stack]");
	} else {
		if (thread->state == PREEMPTED)
			wait.stack = builder_push_mark(off_cpu->builder, wait.stack, "[preempted]");
		wait.labels = intern_labels(thread, task, thread->state, labels);
	}
	for (uint64_t from = thread->charged_to, to; from < time; from = to) {
		to = MIN(time, from - from % SLICE_LENGTH + SLICE_LENGTH);
		builder_add(off_cpu->builder, from, wait.stack, wait.labels,
			    from == thread->since || from % SLICE_LENGTH == 0, to - from);
		thread->charged_to = to;
	}
	return wait;
}

static void end_wait(struct timeline *thread, const struct task *task, uint64_t time)
{
	struct short_waits *waits = &thread->short_waits[thread->state];
	uint64_t length = time - MIN(time, thread->since);

	if (!thread->stack.handle && thread->charged_to == thread->since &&
	    length < TIME_TO_GET_STACK) {
		waits->unsampled_count++;
		waits->unsampled_length += length;
		return;
	}

	struct wait wait = charge_wait(thread, task, time);

	wait.length = length;
	if (thread->stack.handle && thread->is_one_of_many && length && length < SHORT_WAIT)
		vec_push(&waits->sampled, wait);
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

static void on_switch(struct stage *stage, struct task *task, const struct record_switch *record)
{
	struct timeline *thread = timeline_of(stage, task);
	uint64_t time = stage->analysis->time;

	if (thread->state == LOST)
		charge_wait(thread, task, time);

	/* After two switches out in a row, the first wait has no known end, and is not charged. */
	if (record->out) {
		count_running(thread, time);
		enter(thread, record->preempted ? PREEMPTED : BLOCKED, time);
	} else {
		if (thread->state < RUNNING)
			end_wait(thread, task, time);
		if (record->lost)
			count_running(thread, time);
		drop_stack(thread);
		enter(thread, record->lost ? LOST : RUNNING, time);
	}
	thread->cpu = record->head.cpu;
}

static int64_t slack_periods(const struct timeline *thread)
{
	return thread->off_cpu->corrects_weights ? CORRECTED_SLACK : USUAL_SLACK;
}

/* A per-CPU timer hits short bursts by chance, and weights near its period keep the total exact. */
static int64_t timer_weight(const struct timeline *thread, int64_t period)
{
	if (!thread->off_cpu->corrects_weights)
		return CLAMP(thread->unsampled + USUAL_SLACK * period, 0, period);
	if (llabs(thread->unsampled) < USUAL_SLACK * period)
		return period;
	return CLAMP(period + (thread->unsampled - period) / CORRECTION_DIVISOR, 0, 2 * period);
}

/* The timer also runs during a switch, so its samples follow the time that the thread has run. */
static void count_timer_sample(struct analysis *analysis, struct timeline *thread,
			       const struct stage_sample *sample)
{
	const struct record_sample *record = sample->record;
	int64_t period = (int64_t)record->weight;
	uint64_t time = analysis->time;

	/* After its exit record, a thread's last switch may not be seen. */
	if (thread->state == NOT_KNOWN && !sample->task->exited)
		enter(thread, RUNNING, time - MIN(time, record->weight));
	count_running(thread, time);

	int64_t weight = thread->state < LOST ? timer_weight(thread, period) : period;

	if (thread->state < LOST)
		thread->unsampled -= weight;
	else
		thread->charged_to += (uint64_t)weight;
	thread->timer_period = record->weight;
	thread->cpu = record->head.cpu;
	label_add_text(&analysis->added_labels, LABEL_KEY_STATE, state_names[RUNNING]);
	stage_count(analysis, sample, (uint64_t)weight);
}

static void keep_stack(struct analysis *analysis, struct timeline *thread,
		       const struct stage_sample *sample)
{
	drop_stack(thread);
	thread->stack = stage_hold_stack(analysis, sample);
	thread->is_one_of_many = sample->record->samples > 1;
	buffer_clear(&thread->labels);
	label_add_list(&thread->labels, label_list_in(&analysis->added_labels));
	label_add_list(&thread->labels, sample_labels(sample->record));
}

static bool on_sample(struct stage *stage, const struct stage_sample *sample)
{
	if (sample->event != container_of(stage, struct off_cpu, stage)->event)
		return false;

	struct timeline *thread = timeline_of(stage, sample->task);

	if (sample->record->kind == SAMPLE_RUNNING) {
		count_timer_sample(stage->analysis, thread, sample);
	} else if (sample->record->kind == SAMPLE_SWITCHING) {
		if (thread->state < RUNNING)
			enter(thread, NOT_KNOWN, stage->analysis->time);
		keep_stack(stage->analysis, thread, sample);
	} else if (thread->state == BLOCKED && sample->record->regs.valid) {
		keep_stack(stage->analysis, thread, sample);
	}
	return true;
}

/* Subtracts and returns part/whole of `*left`. The last part takes all the rest. */
static uint64_t take_part(uint64_t *left, uint64_t part, uint64_t whole)
{
	uint64_t taken =
		part < whole ? (uint64_t)((double)*left * (double)part / (double)whole) : *left;

	*left -= taken;
	return taken;
}

/* Divides the unsampled waits among the sampled ones, in proportion to their lengths. */
static void flush_short_waits(struct timeline *thread, const struct task *task,
			      enum thread_state state, uint64_t time)
{
	struct short_waits *waits = &thread->short_waits[state];
	uint64_t sampled_length = 0;

	if (waits->unsampled_count && !waits->sampled.count)
		vec_push(&waits->sampled, stackless_entry(thread, task, state, "[short wait]"));

	uint64_t sampled_count = waits->sampled.count;

	vec_each(wait, &waits->sampled)
		sampled_length += wait->length;
	vec_each(wait, &waits->sampled) {
		builder_add(thread->off_cpu->builder, time, wait->stack, wait->labels,
			    take_part(&waits->unsampled_count, 1, sampled_count--),
			    take_part(&waits->unsampled_length, wait->length, sampled_length));
		sampled_length -= wait->length;
	}
	waits->sampled.count = 0;
}

/* Without privilege the timer misses the kernel, and a thread may end before it ever fires. */
static void flush_running(struct timeline *thread, const struct task *task, uint64_t time,
			  bool last)
{
	struct off_cpu *off_cpu = thread->off_cpu;
	int64_t excess = thread->unsampled;

	/* One sample of a short thread also stands for others like it, which have none. */
	if (last) {
		excess -= off_cpu->overcharged;
		off_cpu->overcharged = MAX(-excess, 0);
	} else {
		excess -= slack_periods(thread) * (int64_t)thread->timer_period;
	}
	if (!off_cpu->is_wall || excess < (int64_t)(last ? MICROSECOND : thread->timer_period))
		return;

	struct wait mark = stackless_entry(thread, task, RUNNING, "[running, not sampled]");

	builder_add(off_cpu->builder, time, mark.stack, mark.labels, 1, (uint64_t)excess);
	thread->unsampled -= excess;
}

/* Charges the thread's time up to now. The `last` call leaves nothing uncharged. */
static void flush_thread(struct timeline *thread, const struct task *task, bool last)
{
	uint64_t time = thread->off_cpu->stage.analysis->time;

	/* The sums are of the time since the last flush, so date them in its middle. */
	uint64_t middle = time - (time - MIN(time, thread->off_cpu->flushed_at)) / 2;

	count_running(thread, time);
	if (thread->state < RUNNING && last)
		end_wait(thread, task, time);
	else if (thread->state == LOST ||
		 (thread->state < RUNNING &&
		  (thread->stack.handle || time >= thread->since + TIME_TO_GET_STACK)))
		charge_wait(thread, task, time);
	flush_short_waits(thread, task, BLOCKED, middle);
	flush_short_waits(thread, task, PREEMPTED, middle);
	flush_running(thread, task, middle, last);
}

static void on_task_end(struct stage *stage, struct task *task, void *state)
{
	struct timeline *thread = state;

	(void)stage;
	flush_thread(thread, task, true);
	drop_stack(thread);
	vec_free(&thread->short_waits[BLOCKED].sampled);
	vec_free(&thread->short_waits[PREEMPTED].sampled);
	buffer_free(&thread->labels);
	free(thread);
}

static void flush(struct stage *stage)
{
	map_each(slot, &stage->analysis->tasks.by_tid) {
		struct task *task = slot->pointer;
		struct timeline *thread = *stage_slot(stage, &task->slots);

		/* A thread still switches after its exit record, and that record may be lost. */
		if (task->exited || task->process->ended)
			stage_end_task(stage, task);
		else if (thread)
			flush_thread(thread, task, false);
	}
	container_of(stage, struct off_cpu, stage)->flushed_at = stage->analysis->time;
}

static void on_tick(struct stage *stage)
{
	uint64_t flushed_at = container_of(stage, struct off_cpu, stage)->flushed_at;

	if (stage->analysis->time / SLICE_LENGTH != flushed_at / SLICE_LENGTH)
		flush(stage);
}

static void finish(struct stage *stage)
{
	buffer_free(&container_of(stage, struct off_cpu, stage)->labels);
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
