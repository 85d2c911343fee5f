#include "core/pipeline/stages/stage.h"

/* In the order that they are offered a sample: those that only add labels come first. */
static const struct stage_type *const stage_types[] = {
	&script_stage,	      &capture_stage,	    &wakers_stage,     &off_cpu_stage,
	&heap_stage,	      &rss_stage,	    &call_timer_stage, &deep_stacks_stage,
	&process_sizes_stage, &machine_meter_stage, &count_stage,
};

static int compare_stages(const void *a, const void *b)
{
	return COMPARE((*(struct stage *const *)a)->rank, (*(struct stage *const *)b)->rank);
}

static void add_stage(struct analysis *analysis, size_t rank, struct stage *stage)
{
	if (!stage)
		return;
	*stage = (struct stage){stage_types[rank], analysis, rank, analysis->stages.count};
	vec_push(&analysis->stages, stage);
	vec_sort(&analysis->stages, compare_stages);
}

static void *take_state(const struct stage *stage, stage_slots *slots)
{
	return stage->slot < slots->count ? take(slots->items[stage->slot]) : NULL;
}

void stage_end_task(struct stage *stage, struct task *task)
{
	void *state = take_state(stage, &task->slots);

	if (state)
		stage->type->task_end(stage, task, state);
}

static void on_task_end(struct tasks *tasks, struct task *task)
{
	vec_each(stage, &container_of(tasks, struct analysis, tasks)->stages)
		stage_end_task(*stage, task);
}

static void on_process_end(struct tasks *tasks, struct process *process)
{
	vec_each(stage, &container_of(tasks, struct analysis, tasks)->stages) {
		void *state = take_state(*stage, &process->slots);

		if (state)
			(*stage)->type->process_end(*stage, process, state);
	}
}

void stages_start(struct analysis *analysis)
{
	analysis->tasks.on_task_end = on_task_end;
	analysis->tasks.on_process_end = on_process_end;
	for (size_t i = 0; i < ARRAY_SIZE(stage_types); i++)
		if (stage_types[i]->create)
			add_stage(analysis, i, stage_types[i]->create(analysis));
}

void stages_add_event(struct analysis *analysis, const struct record_event *event, uint32_t number)
{
	for (size_t i = 0; i < ARRAY_SIZE(stage_types); i++)
		if (stage_types[i]->create_for_event)
			add_stage(analysis, i,
				  stage_types[i]->create_for_event(analysis, event, number));
}

void stages_offer_sample(struct analysis *analysis, const struct stage_sample *sample)
{
	analysis->added_labels.size = 0;
	sample->task->stack_pointer =
		regs_has(&sample->record->regs, ARCH_SP) ? sample->record->regs.value[ARCH_SP] : 0;
	vec_each(stage, &analysis->stages)
		if ((*stage)->type->sample && (*stage)->type->sample(*stage, sample))
			return;
}

void stages_finish(struct analysis *analysis)
{
	stages_call(analysis, after_last_record);
	tasks_free(&analysis->tasks);
	stages_call(analysis, finish);
	vec_each(stage, &analysis->stages)
		free(*stage);
	vec_free(&analysis->stages);
	buffer_free(&analysis->added_labels);
	buffer_free(&analysis->merged_labels);
}

struct labels stage_labels(struct analysis *analysis, const struct stage_sample *sample,
			   struct label_list first)
{
	struct labels labels = {
		.event = sample->event,
		.cpu = sample->record->head.cpu,
		.list = sample_labels(sample->record),
	};

	if (first.size) {
		buffer_clear(&analysis->merged_labels);
		label_add_list(&analysis->merged_labels, first);
		label_add_list(&analysis->merged_labels, labels.list);
		labels.list = label_list_in(&analysis->merged_labels);
	}
	return labels;
}

void stage_charge(struct analysis *analysis, struct task *task, const struct charge *charge)
{
	if (unlikely(task->is_in_call))
		analysis->call_timer->type->charge(analysis->call_timer, task, charge);
	else
		builder_add(analysis->builder, charge->time, charge->stack,
			    builder_labels(analysis->builder, &charge->labels), charge->samples,
			    charge->weight);
}

struct held_stack stage_hold_stack(struct analysis *analysis, const struct stage_sample *sample)
{
	struct labels labels = {0};
	uint32_t stack = make_stack(&analysis->maker, sample->task, sample->record, &labels);

	return (struct held_stack){builder_hold_stack(analysis->builder, stack), labels.status,
				   labels.script, labels.joined};
}

uint32_t stage_use_stack(struct analysis *analysis, const struct held_stack *held,
			 const struct task *task, struct labels *labels)
{
	label_task(task, labels);
	labels->status = held->status;
	labels->script = held->script;
	labels->joined = held->joined;
	return builder_held_stack(analysis->builder, held->handle);
}
