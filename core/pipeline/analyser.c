#include "core/pipeline/analyser.h"

#include "core/base/text.h"
#include "core/pipeline/sample/sample_stack.h"
#include "core/pipeline/stages/call_timer.h"
#include "core/pipeline/stages/capture.h"
#include "core/pipeline/stages/off_cpu.h"

#define SMALLEST_COPY_FOR_WAITS (32 * KIB)

/* Each batch wakes another thread, so after the first second they leave less often. */
#define FIRST_FLUSH_INTERVAL (50 * MILLISECOND)
#define FLUSH_INTERVAL (400 * MILLISECOND)
#define SWEEP_INTERVAL SECOND
#define LARGEST_BUILDER (24 * MIB)

struct analysed_event {
	uint32_t number; /* in the intake */
	enum event_role role;
	struct off_cpu *off_cpu; /* or NULL */
};

struct analyser {
	struct analyser_options options;
	struct notices *notices;
	struct profile_builder *builder;
	struct tasks tasks;
	struct stack_maker maker;
	VEC(struct analysed_event) events;
	struct buffer fields;
	struct capture *capture;       /* with --capture */
	struct call_timer *call_timer; /* with --around */

	bool started;
	uint64_t time_zero;	 /* on the records' clock */
	uint64_t flushed, swept; /* since time zero */
};

struct analyser *analyser_create(const struct analyser_options *options,
				 struct profile_builder *builder, struct notices *notices)
{
	struct analyser *analyser = xnew(struct analyser);

	analyser->options = *options;
	analyser->notices = notices;
	analyser->builder = builder;
	analyser->tasks.dsos = dso_cache_create(&options->dsos, notices);
	analyser->maker = (struct stack_maker){
		.notices = notices,
		.builder = builder,
		.unwinder = unwinder_create(&options->unwinder, notices),
		.kernel = dso_cache_kernel(analyser->tasks.dsos),
	};
	if (options->live && options->sampling->capture)
		analyser->capture = capture_create(options->sampling->capture,
						   live_capture_probe(options->live), notices);
	return analyser;
}

void analyser_destroy(struct analyser *analyser)
{
	if (!analyser)
		return;
	vec_each(event, &analyser->events)
		off_cpu_destroy(event->off_cpu);
	capture_destroy(analyser->capture);
	call_timer_destroy(analyser->call_timer);
	tasks_free(&analyser->tasks);
	unwinder_destroy(analyser->maker.unwinder);
	dso_cache_destroy(analyser->tasks.dsos);
	vec_free(&analyser->events);
	buffer_free(&analyser->fields);
	free(analyser);
}

static void on_event(struct analyser *analyser, const struct record_event *record)
{
	struct event_info info = {record->name, record->unit, record->period, record->frequency};

	vec_push(&analyser->events,
		 (struct analysed_event){builder_event(analyser->builder, &info), record->role});

	struct analysed_event *event = &vec_last(&analyser->events);

	if (event->role == ROLE_OFF_CPU || event->role == ROLE_WALL)
		event->off_cpu = off_cpu_create(analyser->builder, &analyser->tasks, event->number,
						event->role);
	if (event->role == ROLE_CALL_TIME && !analyser->call_timer)
		analyser->call_timer = call_timer_create(record, event->number, &analyser->maker,
							 analyser->notices);
}

/* The time since time zero, which the profile now reaches at least to. */
static uint64_t advance_to(struct analyser *analyser, uint64_t time)
{
	struct run_facts *facts = builder_facts(analyser->builder);
	uint64_t elapsed = time - MIN(time, analyser->time_zero);

	facts->duration = MAX(facts->duration, elapsed);
	return elapsed;
}

static const char *fields_of(struct analyser *analyser, const struct record_sample *sample)
{
	if (!sample->fields_size)
		return NULL;
	buffer_clear(&analyser->fields);
	buffer_add(&analyser->fields, sample_fields(sample), sample->fields_size);
	return buffer_text(&analyser->fields);
}

static void on_sample(struct analyser *analyser, const struct record_sample *sample)
{
	if (sample->event >= analyser->events.count)
		return;

	const struct analysed_event *event = &analyser->events.items[sample->event];
	struct task *task = tasks_get(&analyser->tasks, sample->head.pid, sample->head.tid);
	struct labels labels = {.event = event->number, .fields = fields_of(analyser, sample)};

	tasks_claim_jit(&analyser->tasks, task->process);
	if (analyser->capture)
		labels.capture = capture_text(analyser->capture, sample);
	if (analyser->call_timer && !event->off_cpu) {
		call_timer_add(analyser->call_timer, task, sample, &labels,
			       advance_to(analyser, sample->head.time));
		return;
	}

	uint32_t stack = make_stack(&analyser->maker, task, sample, &labels);

	uint64_t time = advance_to(analyser, sample->head.time);

	if (event->off_cpu)
		off_cpu_sample(event->off_cpu, time, sample, stack, &labels);
	else
		builder_add(analyser->builder, time, stack,
			    builder_labels(analyser->builder, &labels), sample->samples,
			    sample->weight);
}

static void on_switch_or_exit(struct analyser *analyser, const struct record *record)
{
	vec_each(event, &analyser->events) {
		if (event->off_cpu && record->type == RECORD_EXIT)
			off_cpu_exit(event->off_cpu, advance_to(analyser, record->time),
				     record->tid);
		else if (event->off_cpu)
			off_cpu_switch(event->off_cpu, advance_to(analyser, record->time),
				       record_as(switch, record));
	}
}

static void on_exec(struct analyser *analyser, const struct record *record)
{
	vec_each(event, &analyser->events)
		if (event->off_cpu)
			off_cpu_exec(event->off_cpu, advance_to(analyser, record->time),
				     record->pid);
}

static void advance_waits(struct analyser *analyser, bool last)
{
	vec_each(event, &analyser->events)
		if (event->off_cpu)
			off_cpu_advance(event->off_cpu, builder_facts(analyser->builder)->duration,
					last);
}

static void steer_copy(struct analyser *analyser)
{
	struct live_status status;

	live_get_status(analyser->options.live, &status);

	uint32_t size = copy_advisor_decide(&analyser->maker.advisor, status.copy_size);

	/* The advisor goes by numbers, but one rare wait can outweigh all the rest. */
	vec_each(event, &analyser->events)
		if (event->off_cpu)
			size = MAX(size, MIN(status.copy_size, SMALLEST_COPY_FOR_WAITS));
	if (size != status.copy_size)
		live_want_copy(analyser->options.live, size);
}

static void renew_builder(struct analyser *analyser)
{
	vec_each(event, &analyser->events)
		if (event->off_cpu)
			off_cpu_put_stacks_aside(event->off_cpu,
						 builder_facts(analyser->builder)->duration);
	builder_renew(analyser->builder);
	if (analyser->call_timer)
		call_timer_forget_stacks(analyser->call_timer);
	map_each(slot, &analyser->tasks.by_tid) {
		struct task *task = slot->pointer;

		if (task->memory)
			unwind_thread_forget_stack_ids(task->memory);
	}
}

static void sweep(struct analyser *analyser)
{
	size_t cap = analyser->options.max_memory;

	tasks_sweep(&analyser->tasks);
	dso_cache_sweep(analyser->tasks.dsos);
	if (builder_bytes(analyser->builder) >
	    (cap ? MIN(cap / 16, LARGEST_BUILDER) : LARGEST_BUILDER))
		renew_builder(analyser);
}

static void on_tick(struct analyser *analyser, uint64_t time)
{
	struct live *live = analyser->options.live;

	if (!analyser->started) {
		analyser->started = true;
		analyser->time_zero = time;
		if (live)
			builder_facts(analyser->builder)->started =
				clock_read(CLOCK_REALTIME) - (clock_now() - time);
	}

	uint64_t elapsed = advance_to(analyser, time);
	uint64_t interval = elapsed < SECOND ? FIRST_FLUSH_INTERVAL : FLUSH_INTERVAL;

	advance_waits(analyser, false);
	if (elapsed >= analyser->flushed + interval) {
		analyser->flushed = elapsed;
		builder_flush(analyser->builder);
	}
	if (live)
		steer_copy(analyser);

	/* A perf map has no times, so a change in it is dated by when its samples arrive. */
	if (live && analyser->tasks.have_jit)
		live_want_fresh_samples(live);
	if (elapsed >= analyser->swept + SWEEP_INTERVAL) {
		analyser->swept = elapsed;
		sweep(analyser);
	}
}

static void analyse(struct analyser *analyser, const struct record *record)
{
	switch (record->type) {
	case RECORD_SAMPLE:
		on_sample(analyser, record_as(sample, record));
		break;
	case RECORD_EVENT:
		on_event(analyser, record_as(event, record));
		break;
	case RECORD_TICK:
		on_tick(analyser, record->time);
		break;
	case RECORD_LOSS:
		builder_facts(analyser->builder)->losses[record_as(loss, record)->kind] +=
			record_as(loss, record)->count;
		break;
	case RECORD_COMM:
		if (record_as(comm, record)->exec)
			on_exec(analyser, record);
		tasks_update(&analyser->tasks, record);
		break;
	case RECORD_MMAP:
	case RECORD_FORK:
		tasks_update(&analyser->tasks, record);
		break;
	case RECORD_EXIT:
		on_switch_or_exit(analyser, record);
		tasks_update(&analyser->tasks, record);
		break;
	case RECORD_SWITCH:
		on_switch_or_exit(analyser, record);
		break;
	}
	if (analyser->capture)
		capture_observe(analyser->capture, &analyser->tasks, record);
	if (analyser->call_timer)
		call_timer_observe(analyser->call_timer, record);
}

void analyser_run(struct analyser *analyser, struct queue *queue)
{
	while (queue_wait_for(queue, unwinder_watch(analyser->maker.unwinder)))
		for (const struct record *record; (record = queue_peek(queue));
		     queue_release(queue))
			analyse(analyser, record);
	advance_waits(analyser, true);

	/* These have last words, which belong before the report. */
	capture_destroy(take(analyser->capture));
	call_timer_destroy(take(analyser->call_timer));
	builder_flush(analyser->builder);
}
