/* Has instant reads take the rest of a process's stacks, while they go on beyond the copy. */
#include "core/base/clock.h"
#include "core/pipeline/stages/stage.h"
#include "core/source/live/instant_reads.h"
#include "core/source/live/live.h"
#include "unwind/join/stack_planner.h"

struct deep_stacks {
	struct stage stage;
	struct instant_reads *reads;
	struct map planned; /* the processes that have a planner, by their own address */
};

static struct deep_stacks *deep_stacks_of(struct stage *stage)
{
	return container_of(stage, struct deep_stacks, stage);
}

static void on_walk(void *context, struct process *process, const struct walk *walk, uint64_t time)
{
	struct deep_stacks *deep = context;
	struct stack_planner *planner =
		process->slots.count ? *stage_slot(&deep->stage, &process->slots) : NULL;

	if (!planner && (likely(!walk_needs_stack_plan(walk)) || process->ended))
		return;
	if (!planner) {
		*stage_slot(&deep->stage, &process->slots) = planner = xnew(struct stack_planner);
		planner->created = clock_now();
		map_put_pointer(&deep->planned, (uintptr_t)process, process);
	}

	bool is_first_go = walk->switches && walk->switches->go && !planner->switches.has_seen_go;

	stack_planner_note(planner, walk, time);
	if (is_first_go && !planner->plan.go.thread_goroutine)
		notice_warning(deep->stage.analysis->notices, "go-stacks-unknown-layout",
			       dso_identity(walk->switches->go)->name);
}

static struct stage *create(struct analysis *analysis)
{
	if (!analysis->live || !unwinder_joins(analysis->maker.unwinder))
		return NULL;

	struct deep_stacks *deep = xnew(struct deep_stacks);

	deep->reads = live_instant_reads(analysis->live);
	analysis->maker.on_walk = on_walk;
	analysis->maker.on_walk_context = deep;
	return &deep->stage;
}

static void on_process_end(struct stage *stage, struct process *process, void *state)
{
	instant_reads_post_stacks(deep_stacks_of(stage)->reads, process->pid, NULL);
	map_remove(&deep_stacks_of(stage)->planned, (uintptr_t)process);
	free(state);
}

static void on_tick(struct stage *stage)
{
	uint64_t now = stage->analysis->time_zero + stage->analysis->time;
	autovec VEC(struct process *) idle = {0};

	map_each(slot, &deep_stacks_of(stage)->planned) {
		struct process *process = slot->pointer;
		struct stack_planner *planner = *stage_slot(stage, &process->slots);

		if (stack_planner_is_idle(planner, now))
			vec_push(&idle, process);
		else if (planner->has_changed)
			instant_reads_post_stacks(deep_stacks_of(stage)->reads, process->pid,
						  &planner->plan);
		planner->has_changed = planner->plan.is_extended = false;
	}
	vec_each(process, &idle)
		on_process_end(stage, *process, take(*stage_slot(stage, &(*process)->slots)));
}

static void finish(struct stage *stage)
{
	stage->analysis->maker.on_walk = NULL;
	map_free(&deep_stacks_of(stage)->planned);
}

const struct stage_type deep_stacks_stage = {
	.create = create,
	.tick = on_tick,
	.process_end = on_process_end,
	.finish = finish,
};
