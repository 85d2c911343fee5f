/* Counts each sampled allocation until it is freed. The kernel has matched the frees already. */
#include "core/pipeline/stages/gauge.h"

struct heap_gauge {
	struct stage stage;
	struct ledger ledger;
	uint32_t event;
};

struct sampled_block {
	struct holding *holding;
	uint64_t weight;
};

struct process_heap {
	struct account *account;
	struct map blocks; /* by id */
};

static struct heap_gauge *heap_of(struct stage *stage)
{
	return container_of(stage, struct heap_gauge, stage);
}

static struct stage *create_for_event(struct analysis *analysis, const struct record_event *event,
				      uint32_t number)
{
	if (event->role != ROLE_HEAP)
		return NULL;

	struct heap_gauge *heap = xnew(struct heap_gauge);

	heap->ledger = gauge_start(analysis, "heap");
	heap->event = number;
	return &heap->stage;
}

static struct process_heap *heap_of_process(struct stage *stage, struct process *process)
{
	void **slot = stage_slot(stage, &process->slots);

	if (!*slot)
		*slot = xmemdup(&(struct process_heap){ledger_open_account()},
				sizeof(struct process_heap));
	return *slot;
}

static bool on_sample(struct stage *stage, const struct stage_sample *sample)
{
	struct analysis *analysis = stage->analysis;
	const struct record_sample *record = sample->record;

	if (sample->event != heap_of(stage)->event)
		return false;
	if (!gauge_wants(analysis, sample))
		return true;

	struct process_heap *own = heap_of_process(stage, sample->task->process);
	struct charge charge = gauge_describe(analysis, sample);

	charge.samples = record->samples;
	charge.weight = record->weight;

	struct sampled_block block = {ledger_charge(&heap_of(stage)->ledger, own->account, &charge),
				      record->weight};

	free(map_get_pointer(&own->blocks, record->address));
	map_put_pointer(&own->blocks, record->address, xmemdup(&block, sizeof(block)));
	return true;
}

/* The block is unknown if its sample was dropped. */
static void on_free(struct stage *stage, struct process *process, uint64_t id)
{
	struct process_heap *own = *stage_slot(stage, &process->slots);
	autofree struct sampled_block *block = own ? map_get_pointer(&own->blocks, id) : NULL;

	if (!block)
		return;
	ledger_release(&heap_of(stage)->ledger, block->holding, block->weight);
	map_remove(&own->blocks, id);
}

static void on_process_end(struct stage *stage, struct process *process, void *state)
{
	autofree struct process_heap *own = state;

	(void)process;
	map_each(slot, &own->blocks)
		free(slot->pointer);
	map_free(&own->blocks);
	ledger_end_account(&heap_of(stage)->ledger, own->account, stage->analysis->time);
}

static void on_fork(struct stage *stage, struct process *parent, struct process *child)
{
	(void)parent, (void)child;
	ledger_release_ended(&heap_of(stage)->ledger);
}

static void on_exec(struct stage *stage, struct task *task)
{
	(void)task;
	ledger_release_ended(&heap_of(stage)->ledger);
}

static void on_tick(struct stage *stage)
{
	ledger_tick(&heap_of(stage)->ledger, stage->analysis->time);
}

static void flush(struct stage *stage)
{
	ledger_forget_numbers(&heap_of(stage)->ledger);
}

static void after_last_record(struct stage *stage)
{
	gauge_end(stage->analysis, &heap_of(stage)->ledger, "heap");
}

const struct stage_type heap_stage = {
	.create_for_event = create_for_event,
	.sample = on_sample,
	.block_freed = on_free,
	.fork = on_fork,
	.exec = on_exec,
	.tick = on_tick,
	.process_end = on_process_end,
	.flush = flush,
	.after_last_record = after_last_record,
};
