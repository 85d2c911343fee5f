#include "core/runtime/stepped_process.h"

static void clear(struct stepped_process *process)
{
	if (process->unwinder)
		unwinder_forget_stepper(process->unwinder, &process->stepper);
	process->clear_caches(process);
	scope_table_free(&process->scopes);
}

struct frame_stepper *stepped_begin_walk(struct runtime_process *runtime_process,
					 const struct runtime_sample *sample)
{
	struct stepped_process *process = stepped_process_of(runtime_process);

	if (runtime_process->obstacle)
		return NULL;
	process->unwinder = sample->unwinder;
	process->notices = sample->notices;
	process->reading = sample->reading;
	process->memory.tid = sample->tid;

	/* An earlier read may have failed only because the thread of its sample had exited. */
	process->memory.is_gone = false;
	if (unlikely(!has_room_for_tables(process)))
		clear(process);
	return &process->stepper;
}

static struct dso *find_generated_code(const struct walk *walk)
{
	for (uint32_t depth = walk->count; depth--;)
		if (is_generated_code(walk->frames[depth].dso))
			return walk->frames[depth].dso;
	return NULL;
}

static enum script_status status_of(const struct stepped_process *process, const struct walk *walk)
{
	uint32_t named = 0, unknown = 0;

	for (uint32_t depth = 0; depth < walk->count; depth++) {
		unknown += walk->frames[depth].scope == process->unknown;
		named += walk->frames[depth].scope && walk->frames[depth].scope != process->unknown;
	}
	if (!unknown)
		return named ? SCRIPT_READ : SCRIPT_NONE;
	return !named && process->memory.is_gone ? SCRIPT_EXITED : SCRIPT_PARTLY_NAMED;
}

void stepped_add_frames(struct runtime_process *runtime_process,
			const struct runtime_sample *sample, struct script_stack *stack)
{
	struct stepped_process *process = stepped_process_of(runtime_process);
	struct dso *generated = find_generated_code(sample->walk);

	if (process->memory.is_denied)
		runtime_process->obstacle = SCRIPT_DENIED;
	if (runtime_process->obstacle || !sample->walk->has_frame_ends) {
		if (generated)
			stack->status = runtime_process->obstacle ?: SCRIPT_NO_STACK_COPY;
		return;
	}
	if (generated)
		dso_mark_named_by_runtime(generated);
	stack->status = status_of(process, sample->walk);
	stack->has_scopes = !script_is_missing(stack->status);
	stack->can_wait =
		stack->status <= SCRIPT_READ && !(generated && dso_has_jit_names(generated));
}

void stepped_detach(struct runtime_process *runtime_process)
{
	struct stepped_process *process = stepped_process_of(runtime_process);

	clear(process);
	target_memory_free(&process->memory);
	free(process);
}
