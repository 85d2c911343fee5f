#include "core/pipeline/sample/sample_stack.h"

#include "core/pipeline/sample/allocator_frames.h"
#include "core/runtime/scope_table.h"
#include "symbols/kernel/kallsyms.h"
#include "unwind/rules/call_check.h"

/*
 * A precise counter records the instruction at the event, but the stack at a later interrupt. That
 * instruction replaces the stack's innermost frames: 1 in the same function, 2 if a call came
 * between, and 0 if its function has returned.
 */
#define REPLACED_FRAMES_MAX 2

#define KERNEL_ADDRESSES_MAX 65536
#define SKIPPED_READS_REPORTED 10

void label_task(const struct task *task, struct labels *labels)
{
	const char *process = task->process->name;

	labels->pid = task->process->pid;
	labels->tid = task->tid;
	labels->identity_id = task->process->lineage->identity.id;
	labels->comm = task->script_name ?: task->comm;
	labels->process = strcmp(process, labels->comm) != 0 ? process : NULL;
}

void stack_maker_free(struct stack_maker *maker)
{
	map_free(&maker->kernel_functions);
	code_table_free(&maker->codes);
	vec_free(&maker->script.frames);
}

static struct unwind_sample unwind_input(const struct task *task,
					 const struct record_sample *sample,
					 struct frame_stepper *stepper)
{
	return (struct unwind_sample){
		.tid = sample->head.tid,
		.time = sample->head.time,
		.map = task->process->map,
		.regs = &sample->regs,
		.stack = sample_stack(sample),
		.stack_size = sample->stack_size,
		.reading = sample_reading(sample),
		.stepper = stepper,
		.is_backup = sample->is_backup,
	};
}

void read_callers(struct stack_maker *maker, const struct task *task,
		  const struct record_sample *sample)
{
	const struct runtime_process *runtime = task->process->runtime;
	struct unwind_sample input = unwind_input(task, sample, NULL);

	/* A runtime's stepper follows one sample at a time, and not a mixture of two instants. */
	if (runtime && runtime->file->runtime->begin_walk)
		return;

	struct walk walk = {.status = STACK_COPY_ENDED,
			    .sp = sample->regs.value[ARCH_SP],
			    .end = sample->regs.value[ARCH_SP] + sample->stack_size};

	walk.wanted_end = unwinder_read_callers(maker->unwinder, &input, &walk.switches);

	/* Its true depth tells at once whether a larger copy will do. */
	if (walk.wanted_end > walk.end && maker->on_walk)
		maker->on_walk(maker->on_walk_context, task->process, &walk, input.time);
}

static void walk_user_stack(struct stack_maker *maker, struct task *task,
			    const struct record_sample *sample, struct frame_stepper *stepper,
			    struct walk *walk)
{
	struct unwind_sample input = unwind_input(task, sample, stepper);

	if (unlikely(!task->unwind))
		task->unwind = unwind_thread_create();
	if (sample->user_count) {
		unwinder_adopt_chain(maker->unwinder, task->unwind, &input,
				     sample_user_chain(sample), sample->user_count, walk);
		return;
	}
	unwinder_walk(maker->unwinder, task->unwind, &input, walk);
	if (maker->is_second_walk || sample->is_backup)
		return;
	if (unlikely(walk->status == STACK_COPY_ENDED || walk->status == STACK_OTHER_STACK) &&
	    input.reading && input.reading->is_stack_skipped &&
	    ++maker->skipped_reads == SKIPPED_READS_REPORTED)
		notice_warning(maker->notices, "deep-stacks-skipped");
	copy_advisor_note(&maker->advisor, walk->wanted_copy);
	if (maker->on_walk)
		maker->on_walk(maker->on_walk_context, task->process, walk, input.time);
}

/* 0 where the bounds are unknown, so that such code of one DSO counts as one function. */
static uint64_t function_of(const struct walked_frame *frame)
{
	struct extent function;
	uint64_t address;

	if (!frame->dso || !dso_offset_to_address(frame->dso, frame->offset, &address))
		return 0;
	return function_around(frame->dso, address, &function) ? function.start : 0;
}

static size_t replaced_user_frames(const struct walked_frame *leaf, const struct walk *walk)
{
	for (size_t depth = 1; depth <= MIN(walk->count, REPLACED_FRAMES_MAX); depth++) {
		const struct walked_frame *frame = &walk->frames[walk->count - depth];

		if (frame->dso == leaf->dso && function_of(frame) == function_of(leaf))
			return depth;
	}
	return 0;
}

/* The kernel's symbols are shared and take a lock, so each address is looked up only once. */
static uint64_t kernel_function_of(struct stack_maker *maker, uint64_t address)
{
	uint64_t start = map_get(&maker->kernel_functions, address);

	if (start)
		return start;
	if (maker->kernel_functions.count >= KERNEL_ADDRESSES_MAX)
		map_free(&maker->kernel_functions);
	start = kernel_function_at(dso_kernel(maker->kernel), address, maker->notices).start ?: 1;
	map_put(&maker->kernel_functions, address, start);
	return start;
}

/* The chain has the innermost address first. */
static size_t replaced_kernel_frames(struct stack_maker *maker, uint64_t leaf,
				     const uint64_t *chain, size_t count)
{
	uint64_t function = kernel_function_of(maker, leaf);

	for (size_t i = 0; i < MIN(count, REPLACED_FRAMES_MAX); i++)
		if (kernel_function_of(maker, chain[i] - (i > 0)) == function)
			return i + 1;
	return 0;
}

static void report_skid(struct stack_maker *maker)
{
	if (!maker->reported_skid)
		notice_warning(maker->notices, "precise-sample-returned");
	maker->reported_skid = true;
}

/* Returns how many of the walk's frames stay above the leaf. */
static uint32_t find_precise_leaf(struct stack_maker *maker, struct task *task, uint64_t ip,
				  const struct walk *walk, struct walked_frame *leaf)
{
	const struct mapping *mapping = address_map_find(task->process->map, ip);

	*leaf = (struct walked_frame){.offset = ip};
	if (mapping)
		*leaf = (struct walked_frame){mapping->dso, ip - mapping->start + mapping->offset};

	uint32_t kept = walk->count - (uint32_t)replaced_user_frames(leaf, walk);

	if (kept == walk->count)
		report_skid(maker);
	return kept;
}

static bool has_precise_user_leaf(const struct record_sample *sample)
{
	return unlikely(sample->precise_ip) && !sample->in_kernel;
}

static uint32_t push_scope(struct profile_builder *builder, uint32_t stack,
			   const struct script_scope *scope)
{
	if (scope->caller)
		stack = push_scope(builder, stack, scope->caller);
	return builder_push_script(builder, stack, scope->function, scope->line);
}

static uint32_t push_walked_frames(struct stack_maker *maker, struct task *task,
				   const struct record_sample *sample, const struct walk *walk,
				   bool with_scopes)
{
	uint32_t stack = walk->known ? walk->frames[walk->known - 1].stack_id : EMPTY_STACK;
	struct walked_frame leaf;

	for (struct walked_frame *frame = walk->frames + walk->known;
	     frame < walk->frames + walk->count; frame++) {
		stack = builder_push_code(maker->builder, stack, frame->dso, frame->offset);

		/* A scope that is left out must not match the next walk's. */
		if (frame->scope && with_scopes)
			stack = push_scope(maker->builder, stack, frame->scope);
		else
			frame->scope = NULL;
		frame->stack_id = stack;
	}
	if (!has_precise_user_leaf(sample))
		return stack;

	uint32_t kept = find_precise_leaf(maker, task, sample->precise_ip, walk, &leaf);
	const struct script_scope *replaced = kept < walk->count ? walk->frames[kept].scope : NULL;

	stack = builder_push_code(maker->builder,
				  kept ? walk->frames[kept - 1].stack_id : EMPTY_STACK, leaf.dso,
				  leaf.offset);
	return replaced ? push_scope(maker->builder, stack, replaced) : stack;
}

/* Fills `input`, and returns the runtime's stepper if it has one. */
static struct frame_stepper *begin_script_walk(struct stack_maker *maker,
					       struct runtime_process *runtime,
					       const struct record_sample *sample,
					       const struct walk *walk,
					       struct runtime_sample *input)
{
	const struct runtime *methods = runtime->file->runtime;

	*input = (struct runtime_sample){.walk = walk,
					 .unwinder = maker->unwinder,
					 .sp = sample->regs.value[ARCH_SP],
					 .reading = sample_reading(sample),
					 .codes = &maker->codes,
					 .max_frames = maker->max_stack,
					 .tid = sample->head.tid,
					 .notices = maker->notices};
	return methods->begin_walk ? methods->begin_walk(runtime, input) : NULL;
}

/* Returns whether `maker->script` has any. */
static bool find_script_frames(struct stack_maker *maker, struct runtime_process *runtime,
			       const struct runtime_sample *input, struct labels *labels)
{
	struct script_stack *script = &maker->script;

	script->frames.count = script->dropped = 0;
	script->has_scopes = script->can_wait = false;
	script->status = SCRIPT_NONE;
	runtime->file->runtime->add_frames(runtime, input, script);
	labels->script = script->status;
	if (script->status == SCRIPT_TOO_DEEP) {
		labels->status = STACK_MAX_STACK;
		labels->joined -= MIN(labels->joined, script->dropped);
	}
	vec_each(frame, &script->frames)
		labels->joined += frame->callers < input->walk->joined;
	for (uint32_t depth = 0; script->has_scopes && depth < input->walk->joined; depth++)
		labels->joined += scope_depth(input->walk->frames[depth].scope);
	return script->frames.count;
}

static uint32_t push_merged_frames(struct stack_maker *maker, struct task *task,
				   const struct record_sample *sample, const struct walk *walk)
{
	const struct script_frame *innermost = maker->script.frames.items;
	const struct script_frame *next = innermost + maker->script.frames.count;
	uint32_t stack = EMPTY_STACK, kept = walk->count, count = walk->count;
	struct walked_frame leaf = {0};

	if (has_precise_user_leaf(sample)) {
		kept = find_precise_leaf(maker, task, sample->precise_ip, walk, &leaf);
		count = kept + 1;
	}
	for (uint32_t depth = maker->script.dropped; depth < count || next > innermost; depth++) {
		const struct walked_frame *native = depth < kept ? &walk->frames[depth] : &leaf;

		for (; next > innermost && next[-1].callers <= depth; next--)
			stack = builder_push_script(maker->builder, stack, next[-1].function,
						    next[-1].line);
		if (depth < count)
			stack = builder_push_code(maker->builder, stack, native->dso,
						  native->offset);
	}

	/* The same native callers may have other script frames between them next time. */
	unwind_thread_forget_stack_ids(task->unwind);
	return stack;
}

static uint32_t user_stack(struct stack_maker *maker, struct task *task,
			   const struct record_sample *sample, struct labels *labels)
{
	struct runtime_process *runtime = task->process->runtime;
	struct runtime_sample input;
	struct walk walk;

	if (!sample->user_count && !sample->regs.valid) {
		bool is_kernel_thread = !address_map_at(task->process->map, 0);

		labels->status = is_kernel_thread && sample->kernel_count > 1 ? STACK_WHOLE
									      : STACK_NO_USER_STACK;
		return EMPTY_STACK;
	}
	walk_user_stack(maker, task, sample,
			runtime ? begin_script_walk(maker, runtime, sample, &walk, &input) : NULL,
			&walk);

	bool is_unmapped = walk.count == 1 && !walk.frames[0].dso;

	/* Inside exec, the registers are still those of the program that has just been unmapped. */
	if (is_unmapped && sample->kernel_count && task->process->began_with_exec) {
		labels->status = STACK_NO_USER_STACK;
		unwind_thread_forget_stack_ids(task->unwind);
		return EMPTY_STACK;
	}
	labels->status =
		is_unmapped && walk.status != STACK_NO_USER_STACK ? STACK_NO_MAPPING : walk.status;
	labels->joined = walk.joined;

	bool has_script_frames = runtime && find_script_frames(maker, runtime, &input, labels);

	delay_advisor_note(&maker->delay, walk.joined || walk.wanted_end ||
						  (task->process->has_jit &&
						   !(runtime && maker->script.can_wait)));
	if (has_script_frames)
		return push_merged_frames(maker, task, sample, &walk);
	return push_walked_frames(maker, task, sample, &walk, runtime && maker->script.has_scopes);
}

static uint32_t push_kernel_frames(struct stack_maker *maker, uint32_t stack,
				   const struct record_sample *sample)
{
	const uint64_t *chain = sample_kernel_chain(sample);
	uint64_t leaf = sample->in_kernel ? sample->precise_ip : 0;
	size_t replaced = 0;

	if (unlikely(leaf)) {
		replaced = replaced_kernel_frames(maker, leaf, chain, sample->kernel_count);
		if (!replaced)
			report_skid(maker);
	}

	/* All but the first are return addresses, which may lie past the end of their function. */
	for (size_t i = sample->kernel_count; i-- > replaced;)
		stack = builder_push_code(maker->builder, stack, maker->kernel, chain[i] - (i > 0));
	return unlikely(leaf) ? builder_push_code(maker->builder, stack, maker->kernel, leaf)
			      : stack;
}

uint32_t make_stack(struct stack_maker *maker, struct task *task,
		    const struct record_sample *sample, struct labels *labels)
{
	uint32_t stack = EMPTY_STACK;

	if (unlikely(sample->in_interrupt)) {
		labels->comm = "[interrupt]";
	} else {
		label_task(task, labels);
		stack = user_stack(maker, task, sample, labels);
	}
	if (unlikely(sample->in_allocator))
		stack = without_allocator_frames(maker->builder, stack);
	stack = push_kernel_frames(maker, stack, sample);
	return stack ?: builder_push_code(maker->builder, EMPTY_STACK, NULL, 0);
}
