/*
 * The last stage: counts each sample under its own stack. A thread's first cut samples come before
 * the copy has grown or its stack is read, so they are kept and unwound again once it has been seen
 * complete.
 */
#include "core/pipeline/stages/stage.h"

/* Samples beyond this are counted as cut. */
#define POSTPONED_BYTES_MAX (16 * MIB)

struct postponed_sample {
	struct record_sample *record;
	uint32_t event;
	uint64_t time, weight;
	identity_id identity_id;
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

static void count_oldest(struct counter *counter)
{
	struct analysis *analysis = counter->stage.analysis;
	struct postponed_sample old = counter->postponed.items[0];
	struct stage_sample sample = {old.record, stage_task(analysis, &old.record->head),
				      old.event};
	struct labels labels = stage_labels(analysis, &sample, label_list_in(&old.added_labels));

	analysis->maker.is_second_walk = true;

	uint32_t stack = make_stack(&analysis->maker, sample.task, old.record, &labels);

	analysis->maker.is_second_walk = false;
	labels.identity_id = old.identity_id;
	builder_add(analysis->builder, old.time, stack, builder_labels(analysis->builder, &labels),
		    old.record->samples, old.weight);
	vec_remove_first(&counter->postponed);
	counter->postponed_bytes -= sample_size(old.record);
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
	       counter->stage.analysis->time > counter->postponed.items->time + JOIN_WARM_UP)
		count_oldest(counter);
}

void stage_count(struct analysis *analysis, const struct stage_sample *sample, uint64_t weight)
{
	struct counter *counter = (struct counter *)vec_last(&analysis->stages);
	const struct record_sample *record = sample->record;

	count_ready(counter);

	struct labels labels =
		stage_labels(analysis, sample, label_list_in(&analysis->added_labels));
	uint32_t stack = make_stack(&analysis->maker, sample->task, record, &labels);

	/* An empty copy, as under a huge untouched frame, ends as STACK_NO_USER_STACK. */
	bool is_joinable =
		labels.status == STACK_COPY_ENDED || labels.status == STACK_NO_USER_STACK;

	/* A postponed sample would miss the call that it is in. */
	if (likely(!is_joinable) || record->is_backup || !is_warming_up(&counter->stage, record) ||
	    counter->postponed_bytes > POSTPONED_BYTES_MAX || sample->task->is_in_call) {
		stage_charge(
			analysis, sample->task,
			&(struct charge){analysis->time, stack, labels, record->samples, weight});
		return;
	}
	read_callers(&analysis->maker, sample->task, record);
	vec_push(&counter->postponed,
		 (struct postponed_sample){xmemdup(record, sample_size(record)), sample->event,
					   analysis->time, weight, labels.identity_id});
	label_add_list(&vec_last(&counter->postponed).added_labels,
		       label_list_in(&analysis->added_labels));
	counter->postponed_bytes += sample_size(record);
}

static bool on_sample(struct stage *stage, const struct stage_sample *sample)
{
	stage_count(stage->analysis, sample, sample->record->weight);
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
	       !stage_task(stage->analysis, &counter->postponed.items[affected - 1].record->head)
			->reapable)
		affected--;
	while (affected--)
		count_oldest(counter);
	count_ready(counter);
}

static void after_last_record(struct stage *stage)
{
	struct counter *counter = (struct counter *)stage;

	while (counter->postponed.count)
		count_oldest(counter);
	vec_free(&counter->postponed);
}

const struct stage_type count_stage = {
	.create = create,
	.sample = on_sample,
	.before_change = before_change,
	.tick = on_tick,
	.after_last_record = after_last_record,
};
