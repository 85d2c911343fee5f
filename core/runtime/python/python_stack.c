/*
 * A reading has runs of frames, each of which one native call runs. From 3.11 a run ends with an
 * address in that call's own frame, which finds it in any build. Before that, and in a chain that
 * has no stack addresses, the runs go to the calls of the evaluation function in turn.
 */
#include "core/runtime/python/python_stack.h"

#include "core/runtime/python/python_code.h"
#include "symbols/lookup.h"

#define NOT_FOUND UINT32_MAX

static const struct script_function gil_mark = {.name = GIL_WAIT_NAME};
static const struct script_function collector_mark = {.name = COLLECTOR_NAME};

static bool is_within(const struct walked_frame *frame, const struct extent *functions,
		      size_t count)
{
	uint64_t address;

	if (!dso_offset_to_address(frame->dso, frame->offset, &address))
		return false;
	for (size_t i = 0; i < count; i++)
		if (address >= functions[i].start && address < functions[i].end)
			return true;
	return false;
}

static bool is_eval(const struct python_process *process, const struct walked_frame *frame)
{
	return frame->dso == process->dso && (is_within(frame, &process->file->eval, 1) ||
					      is_within(frame, &process->file->cold_eval, 1));
}

static uint32_t count_evals(const struct python_process *process, const struct walk *walk)
{
	uint32_t count = 0;

	for (uint32_t depth = 0; depth < walk->count; depth++)
		count += is_eval(process, &walk->frames[depth]);
	return count;
}

/* Whether a sample with no frames should have had some. Where its stack is cut, assume so. */
static bool runs_script(const struct python_process *process, const struct walk *walk)
{
	bool hides_callers = stack_is_cut(walk->status) && walk->status != STACK_NO_USER_STACK;

	return (hides_callers && !process->file->has_other_code) || count_evals(process, walk);
}

/* These search the first `count` frames from the inside, and return the depth plus 1. */

static uint32_t find_eval(const struct python_process *process, const struct walk *walk,
			  uint32_t count)
{
	while (count && !is_eval(process, &walk->frames[count - 1]))
		count--;
	return count || stack_is_cut(walk->status) ? count : NOT_FOUND;
}

static uint32_t find_by_address(const struct python_process *process,
				const struct runtime_sample *sample, uint32_t count,
				uint64_t address)
{
	const struct walk *walk = sample->walk;
	uint64_t low =
		count < walk->count ? unwinder_frame_end(sample->unwinder, count) : sample->sp;

	for (; count; count--) {
		uint64_t high = unwinder_frame_end(sample->unwinder, count - 1);

		if (address >= low && address < high && walk->frames[count - 1].dso == process->dso)
			return count;
		low = high ?: low;
	}
	return stack_is_cut(walk->status) && address >= low ? 0 : NOT_FOUND;
}

/* The number of frames in which the innermost run's call may be. */
static uint32_t first_search(const struct python_process *process,
			     const struct runtime_sample *sample)
{
	const struct walk *walk = sample->walk;
	const struct reading_frame *frames = reading_frames(sample->reading);
	uint32_t runs = 0;

	if (frames[sample->reading->frame_count - 1].value && walk->has_frame_ends)
		return walk->count;
	for (uint32_t i = 0; i < sample->reading->frame_count; i++)
		runs += frames[i].kind == FRAME_BOUNDARY;

	/* A call that is starting or ending has no Python frame. */
	bool has_extra = !stack_is_cut(walk->status) && count_evals(process, walk) == runs + 1;

	return has_extra ? find_eval(process, walk, walk->count) - 1 : walk->count;
}

static void end_run(struct script_stack *stack, size_t *placed, uint32_t callers)
{
	for (; *placed < stack->frames.count; ++*placed)
		stack->frames.items[*placed].callers = callers;
}

static enum script_status place_frames(struct python_process *process,
				       const struct runtime_sample *sample,
				       struct script_stack *stack)
{
	const struct reading *reading = sample->reading;
	const struct reading_frame *read = reading_frames(reading),
				   *end = read + reading->frame_count;
	uint32_t count = first_search(process, sample);
	struct script_frame frame;
	size_t placed = 0;

	for (; read < end; read++) {
		if (read->kind != FRAME_BOUNDARY) {
			if (stack->frames.count == sample->max_frames)
				break;
			if (python_name_frame(process, sample->codes, read, &frame))
				vec_push(&stack->frames, frame);
			continue;
		}

		uint32_t callers = read->value && sample->walk->has_frame_ends
					   ? find_by_address(process, sample, count, read->value)
					   : find_eval(process, sample->walk, count);

		if (callers == NOT_FOUND)
			return SCRIPT_INCONSISTENT;
		end_run(stack, &placed, callers);
		count = callers - (callers > 0);
	}
	if (read == end && reading->frames_result == FRAMES_WHOLE)
		return SCRIPT_READ;
	count = find_eval(process, sample->walk, count);
	stack->dropped = count == NOT_FOUND ? 0 : count;
	end_run(stack, &placed, stack->dropped);
	return SCRIPT_TOO_DEEP;
}

static bool is_c_library(const struct dso *dso)
{
	const char *name = dso ? dso_identity(dso)->name : "";

	return starts_with(name, "libc.") || starts_with(name, "libc-") ||
	       starts_with(name, "libpthread") || starts_with(name, "ld-musl");
}

static bool waits_for_condition(struct python_process *process, const struct walked_frame *frame)
{
	static const char *const names[] = {"pthread_cond_timedwait", "pthread_cond_wait"};
	struct found_symbol symbol;

	if (!is_c_library(frame->dso))
		return false;

	/* Before glibc 2.34 they are in libpthread, and libc has stubs that lead there. */
	if (!process->c_library || (frame->dso != process->c_library &&
				    starts_with(dso_identity(frame->dso)->name, "libpthread"))) {
		dso_unref(process->c_library);
		process->c_library = dso_ref(frame->dso);
		for (size_t i = 0; i < ARRAY_SIZE(names); i++)
			if (dso_find_export(frame->dso, names[i], &symbol))
				process->condition_waits[i] = (struct extent){
					symbol.address, symbol.address + symbol.size};
	}
	return frame->dso == process->c_library &&
	       is_within(frame, process->condition_waits, ARRAY_SIZE(names));
}

static void add_mark(struct script_stack *stack, const struct script_function *mark,
		     uint32_t callers)
{
	size_t at = stack->frames.count;

	vec_push(&stack->frames, (struct script_frame){0});
	for (; at && stack->frames.items[at - 1].callers <= callers; at--)
		stack->frames.items[at] = stack->frames.items[at - 1];
	stack->frames.items[at] = (struct script_frame){mark, .callers = callers};
}

/* The GIL is the interpreter's only condition variable: its other locks are semaphores. */
static void add_marks(struct python_process *process, const struct walk *walk,
		      struct script_stack *stack)
{
	const struct python_file *file = process->file;
	uint32_t innermost = 0;
	bool collects = false;

	for (uint32_t depth = stack->dropped; depth < walk->count; depth++) {
		if (walk->frames[depth].dso != process->dso)
			continue;
		innermost = depth + 1;
		if (!collects &&
		    is_within(&walk->frames[depth], file->collector, file->collector_count)) {
			collects = true;
			add_mark(stack, &collector_mark, depth);
		}
	}
	if (innermost && innermost < walk->count && !file->has_other_code &&
	    waits_for_condition(process, &walk->frames[innermost]))
		add_mark(stack, &gil_mark, innermost);
}

static enum script_status why_missing(const struct runtime_process *process,
				      const struct reading *reading)
{
	static const enum script_status statuses[] = {
		[FRAMES_NONE] = SCRIPT_INCONSISTENT, [FRAMES_INCONSISTENT] = SCRIPT_INCONSISTENT,
		[FRAMES_LOST] = SCRIPT_LOST,	     [FRAMES_LATE] = SCRIPT_READ_LATE,
		[FRAMES_DENIED] = SCRIPT_DENIED,     [FRAMES_NO_READER] = SCRIPT_NO_READER,
	};

	if (process->obstacle)
		return process->obstacle;
	if (!reading || reading->frames_id != process->plan.frames_id)
		return SCRIPT_STARTING;
	return statuses[reading->frames_result];
}

void python_add_frames(struct runtime_process *runtime_process, const struct runtime_sample *sample,
		       struct script_stack *stack)
{
	struct python_process *process = python_process_of(runtime_process);
	enum script_status missing = why_missing(runtime_process, sample->reading);

	if (!runtime_process->obstacle)
		python_examine(process->file, process->dso);
	if (missing) {
		bool is_certain = sample->reading && missing == SCRIPT_INCONSISTENT &&
				  sample->reading->frames_result == FRAMES_NONE;

		/* A cut stack proves nothing against a thread's having no frames. */
		if (is_certain ? count_evals(process, sample->walk)
			       : runs_script(process, sample->walk))
			stack->status = missing;
		return;
	}
	stack->status = place_frames(process, sample, stack);
	if (script_is_missing(stack->status))
		stack->frames.count = 0;
	else
		add_marks(process, sample->walk, stack);
}
