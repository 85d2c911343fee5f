#include "core/pipeline/analyser.h"

#include "core/pipeline/sample/unmapped.h"
#include "core/pipeline/stages/stage.h"

/* Each batch wakes another thread, so after the first second they are sent less often. */
#define FIRST_FLUSH_INTERVAL (50 * MILLISECOND)
#define FLUSH_INTERVAL (400 * MILLISECOND)
#define SWEEP_INTERVAL SECOND
#define RETIRE_INTERVAL (100 * MILLISECOND)
#define LARGEST_BUILDER (24 * MIB)

/*
 * A profile with no history frees the labels of exited threads, and stacks and DSOs that are no
 * longer sampled, only when the builder is renewed.
 */
#define RENEW_INTERVAL (10 * SECOND)

struct source_event {
	uint32_t number; /* in the builder */
	enum event_role role;
};

struct analyser {
	struct analysis analysis;
	size_t max_memory;
	bool no_history;
	VEC(struct source_event) events; /* by their numbers in the records */
	bool started;
	uint64_t renewals;
	uint64_t flushed, swept, retired, renewed; /* when each was last done, from time zero */
};

struct analyser *analyser_create(const struct analyser_options *options,
				 struct profile_builder *builder, struct notices *notices)
{
	struct analyser *analyser = xnew(struct analyser);
	struct dso_cache_options caching = options->dsos;

	if (options->live)
		caching.max_copied = options->max_memory / 2 ?: SIZE_MAX;

	struct dso_cache *dsos = dso_cache_create(&caching, notices);

	analyser->max_memory = options->max_memory;
	analyser->no_history = options->no_history;
	analyser->analysis = (struct analysis){
		.tasks.dsos = dsos,
		.builder = builder,
		.notices = notices,
		.maker = {.builder = builder,
			  .unwinder = unwinder_create(&options->unwinder, notices),
			  .kernel = dso_cache_kernel(dsos),
			  .notices = notices,
			  .max_stack = MAX(options->unwinder.max_stack, 1)},
		.sampling = options->sampling,
		.live = options->live,
	};
	return analyser;
}

void analyser_destroy(struct analyser *analyser)
{
	if (!analyser)
		return;
	stack_maker_free(&analyser->analysis.maker);
	unwinder_destroy(analyser->analysis.maker.unwinder);
	dso_cache_destroy(analyser->analysis.tasks.dsos);
	vec_free(&analyser->events);
	free(analyser);
}

static void on_event(struct analyser *analyser, const struct record_event *record)
{
	struct event_info info = {record->name,
				  record->unit,
				  record->period,
				  record->frequency,
				  .opened = analyser->analysis.time,
				  .is_gauge = role_is_gauge(record->role)};
	uint32_t number = record->role == ROLE_WAKERS
				  ? UINT32_MAX
				  : builder_event(analyser->analysis.builder, &info);

	vec_push(&analyser->events, (struct source_event){number, record->role});
	stages_add_event(&analyser->analysis, record, number);
}

/* Extends the profile's duration to the current record. */
static void extend_duration(struct analysis *analysis)
{
	struct run_facts *facts = builder_facts(analysis->builder);

	facts->duration = MAX(facts->duration, analysis->time);
}

/* As stage_task, for a record that may lead to a charge, whose labels need the identity. */
static struct task *charged_task(struct analysis *analysis, const struct record *record)
{
	struct task *task = stage_task(analysis, record);
	struct lineage *lineage = task->process->lineage;

	if (unlikely(!lineage->identity.id) && record->pid)
		lineage_publish(lineage, analysis->builder);
	return task;
}

static void on_sample(struct analyser *analyser, const struct record_sample *record)
{
	struct analysis *analysis = &analyser->analysis;

	if (record->event >= analyser->events.count)
		return;

	struct source_event event = analyser->events.items[record->event];

	/* An interrupt may be in any thread of the machine, whose exit we would never see. */
	bool is_stray =
		event.role == ROLE_WAKERS && !map_get(&analysis->tasks.by_tid, record->head.tid);
	struct stage_sample sample = {record,
				      is_stray ? tasks_get(&analysis->tasks, 0, 0)
					       : charged_task(analysis, &record->head),
				      event.number, event.role};

	sample.task->process->active_at = record->head.time;
	tasks_inherit_jit(&analysis->tasks, sample.task->process);
	extend_duration(analysis);
	stages_offer_sample(analysis, &sample);
}

static bool replaces_mapping(const struct map *processes, const struct record *record)
{
	const struct process *process = map_get_pointer(processes, record->pid);

	if (record->type != RECORD_MMAP || !process)
		return false;

	const struct mapping_info *mapping = &record_as(mmap, record)->mapping;

	return address_map_overlaps(process->map, mapping->start, mapping->end);
}

static bool changes_published_identity(const struct process *process, const struct record *record)
{
	/* What is older than the run is listed from its start. */
	if (!process->lineage->identity.id)
		return record->type == RECORD_IDENTITY && !record_as(identity, record)->born;
	return record->type == RECORD_COMM || record->type == RECORD_IDENTITY ||
	       (record->type == RECORD_EXIT && process->ended);
}

static void on_task_record(struct analysis *analysis, const struct record *record)
{
	struct map *processes = &analysis->tasks.by_pid;

	if (record->type == RECORD_COMM || replaces_mapping(processes, record))
		stages_call(analysis, before_change, record->pid);
	tasks_update(&analysis->tasks, record);

	struct process *process = map_get_pointer(processes, record->pid);

	if (process && changes_published_identity(process, record))
		lineage_publish(process->lineage, analysis->builder);
	if (record->type == RECORD_COMM && record_as(comm, record)->exec)
		stages_call(analysis, exec, stage_task(analysis, record));
	if (record->type == RECORD_MMAP && process)
		stages_call(analysis, mmap, process, record_as(mmap, record));
	if (record->type == RECORD_FORK && record_as(fork, record)->parent_pid != record->pid)
		stages_call(analysis, fork,
			    map_get_pointer(processes, record_as(fork, record)->parent_pid),
			    process);
}

static void on_free(struct analysis *analysis, const struct record_free *record)
{
	struct process *process = map_get_pointer(&analysis->tasks.by_pid, record->head.pid);

	if (process)
		stages_call(analysis, block_freed, process, record->id);
}

static void renew_builder(struct analyser *analyser)
{
	struct analysis *analysis = &analyser->analysis;

	stages_call(analysis, flush);
	builder_renew(analysis->builder);
	analyser->renewals++;
	map_each(slot, &analysis->tasks.by_pid)
		lineage_republish(((struct process *)slot->pointer)->lineage, analysis->builder,
				  analyser->renewals);
	map_each(slot, &analysis->tasks.by_tid) {
		struct task *task = slot->pointer;

		if (task->unwind)
			unwind_thread_forget_stack_ids(task->unwind);
	}
}

/* Those with no sample are listed too, unless they are gone by the next sweep. */
static void publish_unsampled(struct analysis *analysis)
{
	map_each(slot, &analysis->tasks.by_pid) {
		struct process *process = slot->pointer;

		if (process->pid && !process->ended && !process->lineage->identity.id)
			lineage_publish(process->lineage, analysis->builder);
	}
	analysis->tasks.has_new_processes = false;
}

static void sweep(struct analyser *analyser)
{
	struct analysis *analysis = &analyser->analysis;
	size_t largest = MIN(analyser->max_memory / 16 ?: SIZE_MAX, LARGEST_BUILDER);

	tasks_sweep(&analysis->tasks);
	if (analysis->live && analysis->tasks.has_new_processes)
		publish_unsampled(analysis);
	dso_cache_sweep(analysis->tasks.dsos);
	if (builder_bytes(analysis->builder) > largest ||
	    (analyser->no_history && analysis->time >= analyser->renewed + RENEW_INTERVAL)) {
		analyser->renewed = analysis->time;
		renew_builder(analyser);
	}
}

static void before_unmapping(struct tasks *tasks, uint32_t pid)
{
	stages_call(container_of(tasks, struct analysis, tasks), before_change, pid);
}

static void send_retired(struct analysis *analysis, dso_list *retired)
{
	vec_each(dso, retired)
		builder_retire_dso(analysis->builder, *dso);
	vec_free(retired);
}

static void retire_unused_dsos(struct analysis *analysis, uint64_t tick_time)
{
	struct tasks *tasks = &analysis->tasks;
	dso_list retired = {0};

	unmapped_remove(tasks, tick_time, before_unmapping);
	if (dso_cache_begin_check(tasks->dsos, clock_now()))
		unmapped_find(tasks);

	bool is_urgent = dso_cache_retire(tasks->dsos, clock_now(), &retired);

	send_retired(analysis, &retired);
	if (is_urgent)
		builder_flush(analysis->builder);
}

/* The first tick is the profile's time zero. */
static void start_clock(struct analysis *analysis, uint64_t time)
{
	analysis->time_zero = analysis->tasks.time_zero = time;
	analysis->time = 0;
	if (analysis->live)
		builder_facts(analysis->builder)->started =
			clock_read(CLOCK_REALTIME) - (clock_now() - time);
}

static void on_tick(struct analyser *analyser, const struct record *record)
{
	struct analysis *analysis = &analyser->analysis;

	if (!analyser->started)
		start_clock(analysis, record->time);
	analyser->started = true;

	uint64_t time = analysis->time;

	extend_duration(analysis);
	stages_call(analysis, tick);
	if (analysis->live && time >= analyser->retired + RETIRE_INTERVAL) {
		analyser->retired = time;
		retire_unused_dsos(analysis, record->time);
	}
	if (time >= analyser->flushed + (time < SECOND ? FIRST_FLUSH_INTERVAL : FLUSH_INTERVAL)) {
		analyser->flushed = time;
		builder_flush(analysis->builder);
	}
	if (analysis->live)
		copy_advisor_update(&analysis->maker.advisor, live_copy_size(analysis->live),
				    analysis->has_waits);
	if (analysis->live && analysis->tasks.have_jit)
		live_set_sample_delay(analysis->live,
				      delay_advisor_update(&analysis->maker.delay, time));
	if (time >= analyser->swept + SWEEP_INTERVAL) {
		analyser->swept = time;
		sweep(analyser);
	}
}

static void analyse(struct analyser *analyser, const struct record *record)
{
	struct analysis *analysis = &analyser->analysis;

	analysis->time = record->time - MIN(record->time, analysis->time_zero);
	switch (record->type) {
	case RECORD_SAMPLE:
		on_sample(analyser, record_as(sample, record));
		/* One second of a file can hold any number of samples. */
		if (!analysis->live && builder_is_full(analysis->builder))
			renew_builder(analyser);
		break;
	case RECORD_EVENT:
		on_event(analyser, record_as(event, record));
		break;
	case RECORD_TICK:
		on_tick(analyser, record);
		break;
	case RECORD_LOSS:
		builder_facts(analysis->builder)->losses[record_as(loss, record)->kind] +=
			record_as(loss, record)->count;
		stages_call(analysis, loss);
		break;
	case RECORD_CPU_TIME:
		builder_facts(analysis->builder)->cpu_time = record_as(cpu_time, record)->time;
		break;
	case RECORD_EXTENT:
		builder_facts(analysis->builder)->extent = record_as(extent, record)->extent;
		break;
	case RECORD_CODE:
		code_table_add(&analysis->maker.codes, &record_as(code, record)->copy);
		break;
	case RECORD_STACK_PAGE:
		unwinder_add_page(analysis->maker.unwinder, &record_as(stack_page, record)->page);
		break;
	case RECORD_SWITCH:
		stages_call(analysis, context_switch, charged_task(analysis, record),
			    record_as(switch, record));
		break;
	case RECORD_FREE:
		on_free(analysis, record_as(free, record));
		break;
	case RECORD_COMM:
	case RECORD_MMAP:
	case RECORD_FORK:
	case RECORD_EXIT:
	case RECORD_IDENTITY:
		on_task_record(analysis, record);
		break;
	}
}

void analyser_run(struct analyser *analyser, struct queue *queue)
{
	struct analysis *analysis = &analyser->analysis;

	stages_start(analysis);
	while (queue_wait(queue))
		for (const struct record *record; (record = queue_peek(queue));
		     queue_release(queue))
			analyse(analyser, record);
	analysis->time = builder_facts(analysis->builder)->duration;
	stages_finish(analysis);
	if (analysis->live) {
		dso_list retired = {0};

		dso_cache_retire_all(analysis->tasks.dsos, &retired);
		send_retired(analysis, &retired);
	}
	builder_flush(analysis->builder);
}
