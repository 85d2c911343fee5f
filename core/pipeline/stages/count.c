/*
 * The last stage: counts each sample under its own stack. A sample that is cut during the joiner's
 * warm-up is copied and unwound again afterwards, so that the analyser never waits.
 */
#include "core/pipeline/stages/stage.h"

/* Samples beyond this are counted as cut. */
#define POSTPONED_BYTES_MAX (16 * MIB)

struct postponed_sample {
	struct record_sample *record;
	uint32_t event;
	uint64_t time;
	struct buffer added_labels;
};

struct counter {
	struct stage stage;
	VEC(struct postponed_sample) postponed; /* oldest first */
	size_t postponed_bytes;
};

static struct stage *create(struct analysis *analysis)
{
	(void)analysis;
	return &xnew(struct counter)->stage;
}

static size_t record_size(const struct record_sample *record)
{
	return (size_t)(sample_stack(record) - (const uint8_t *)record) + record->stack_size;
}

static void count(struct analysis *analysis, const struct record_sample *record, uint64_t time,
		  uint32_t stack, const struct labels *labels)
{
	builder_add(analysis->builder, time, stack, builder_labels(analysis->builder, labels),
		    record->samples, record->weight);
}

static struct task *task_of(struct analysis *analysis, const struct postponed_sample *sample)
{
	return tasks_get(&analysis->tasks, sample->record->head.pid, sample->record->head.tid);
}

static void count_oldest(struct counter *counter)
{
	struct analysis *analysis = counter->stage.analysis;
	struct postponed_sample old = counter->postponed.items[0];
	struct stage_sample sample = {old.record, task_of(analysis, &old), old.event};
	struct labels labels = stage_labels(analysis, &sample, label_list_in(&old.added_labels));
	uint32_t stack = make_stack(&analysis->maker, sample.task, old.record, &labels);

	count(analysis, old.record, old.time, stack, &labels);
	vec_remove_first(&counter->postponed);
	counter->postponed_bytes -= record_size(old.record);
	buffer_free(&old.added_labels);
	free(old.record);
}

static bool is_warming_up(const struct stage *stage, const struct record_sample *record)
{
	return unwinder_is_warming_up(stage->analysis->maker.unwinder, record->head.tid);
}

static void count_ready(struct counter *counter)
{
	while (counter->postponed.count &&
	       !is_warming_up(&counter->stage, counter->postponed.items->record))
		count_oldest(counter);
}

static bool on_sample(struct stage *stage, const struct stage_sample *sample)
{
	struct counter *counter = (struct counter *)stage;
	struct analysis *analysis = stage->analysis;
	const struct record_sample *record = sample->record;
	struct labels labels;

	count_ready(counter);

	uint32_t stack = stage_unwind(analysis, sample, &labels);

	/* An empty copy, as under a huge untouched frame, ends as STACK_NO_USER_STACK. */
	bool is_joinable =
		labels.status == STACK_COPY_ENDED || labels.status == STACK_NO_USER_STACK;

	if (likely(!is_joinable) || !is_warming_up(stage, record) ||
	    counter->postponed_bytes > POSTPONED_BYTES_MAX) {
		count(analysis, record, analysis->time, stack, &labels);
		return true;
	}
	vec_push(&counter->postponed,
		 (struct postponed_sample){xmemdup(record, record_size(record)), sample->event,
					   analysis->time});
	label_add_list(&vec_last(&counter->postponed).added_labels,
		       label_list_in(&analysis->added_labels));
	counter->postponed_bytes += record_size(record);
	return true;
}

/* A postponed sample must be unwound with the mappings and the names that it was taken with. */
static void before_change(struct stage *stage, uint32_t pid)
{
	struct counter *counter = (struct counter *)stage;
	size_t affected = counter->postponed.count;

	while (affected && counter->postponed.items[affected - 1].record->head.pid != pid)
		affected--;
	while (affected--)
		count_oldest(counter);
}

/* A sweep may follow the tick, and would free an exited task that a postponed sample needs. */
static void on_tick(struct stage *stage)
{
	struct counter *counter = (struct counter *)stage;
	size_t affected = counter->postponed.count;

	while (affected &&
	       !task_of(stage->analysis, &counter->postponed.items[affected - 1])->reapable)
		affected--;
	while (affected--)
		count_oldest(counter);
	count_ready(counter);
}

static void finish(struct stage *stage)
{
	vec_free(&((struct counter *)stage)->postponed);
}

const struct stage_type count_stage = {
	.create = create,
	.sample = on_sample,
	.before_change = before_change,
	.tick = on_tick,
	.finish = finish,
};
