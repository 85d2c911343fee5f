#include "unwind/unwinder.h"

#include "core/base/clock.h"
#include "core/base/remote_memory.h"
#include "core/base/vec.h"
#include "unwind/join/joiner.h"
#include "unwind/join/other_stacks.h"
#include "unwind/join/stale_frames.h"
#include "unwind/walk/libunwind.h"

#define COPY_SLACK 512
#define COPY_FOR_JOINS (16 * KIB)

#define LATE_READ_MAX MIB
#define LATE_READ_COST_RATIO 20

struct unwinder {
	struct rule_cache rules;
	struct trace trace;
	struct joiner *joiner; /* NULL with --no-join */
	struct page_store pages;
	struct checked_calls checked_calls;
	struct wanted_word wanted[WALK_OTHER_WORDS];
	struct walk_switches switches;
	struct notices *notices;
	bool live, joins_only_reads, reported_32bit;
	uint64_t scope_epoch; /* in another, a scope's address may be reused */
	uint64_t next_late_read;
	void *allocation;
};

struct unwind_thread {
	VEC(struct walked_frame) frames;
	enum stack_status status;
	uint64_t version; /* of the address map: in another, a DSO's address may be reused */
	uint64_t scope_epoch;
};

struct unwinder *unwinder_create(const struct unwinder_options *options, struct notices *notices)
{
	size_t alignment = _Alignof(struct unwinder);
	char *allocation = xcalloc(1, sizeof(struct unwinder) + alignment);
	struct unwinder *unwinder = (void *)(allocation + -(uintptr_t)allocation % alignment);

	unwinder->allocation = allocation;
	unwinder->notices = notices;
	unwinder->live = options->live;
	unwinder->joins_only_reads = options->joins_only_reads;
	unwinder->trace = (struct trace){.rules = &unwinder->rules,
					 .libunwind = libunwind_create(),
					 .method = options->method,
					 .capacity = MAX(options->max_stack, 1)};
	if (!options->no_join)
		unwinder->joiner = joiner_create();
	unwinder->trace.frames = xcalloc(unwinder->trace.capacity, sizeof(struct trace_frame));
	return unwinder;
}

void unwinder_destroy(struct unwinder *unwinder)
{
	if (!unwinder)
		return;
	joiner_destroy(unwinder->joiner);
	page_store_free(&unwinder->pages);
	libunwind_destroy(unwinder->trace.libunwind);
	free(unwinder->trace.frames);
	free(unwinder->allocation);
}

struct unwind_thread *unwind_thread_create(void)
{
	return xnew(struct unwind_thread);
}

void unwind_thread_destroy(struct unwind_thread *thread)
{
	if (thread)
		vec_free(&thread->frames);
	free(thread);
}

void unwind_thread_forget_stack_ids(struct unwind_thread *thread)
{
	thread->frames.count = 0;
}

/*
 * Copies the trace, reversed, into the thread's frames, and keeps the outer frames that are
 * unchanged. All were stepped again, at a few nanoseconds each, because two stacks can share a
 * frame and still have different callers.
 */
static void publish(const struct trace *trace, enum stack_status status,
		    struct unwind_thread *thread, struct walk *walk)
{
	uint64_t version = address_map_version(trace->map);
	bool comparable = status == thread->status && version == thread->version;
	uint32_t count = trace->count, known = 0;
	uint32_t shared = comparable ? MIN(count, (uint32_t)thread->frames.count) : 0;

	vec_reserve(&thread->frames, count);

	struct walked_frame *frames = thread->frames.items;
	const struct trace_frame *next = trace->frames + count;

	for (; known < shared; known++, next--)
		if (frames[known].offset != next[-1].offset || frames[known].dso != next[-1].dso ||
		    frames[known].scope != next[-1].scope)
			break;
	for (uint32_t depth = known; depth < count; depth++, next--)
		frames[depth] = (struct walked_frame){
			.dso = next[-1].dso, .offset = next[-1].offset, .scope = next[-1].scope};
	thread->frames.count = count;
	thread->status = status;
	thread->version = version;
	*walk = (struct walk){.frames = frames, .count = count, .known = known, .status = status};
}

static struct trace *begin_trace(struct unwinder *unwinder, const struct unwind_sample *sample)
{
	struct trace *trace = &unwinder->trace;

	trace->map = sample->map;
	trace->stepper = sample->stepper;
	trace->time = sample->time;
	trace->regs = sample->regs;
	trace->reading = sample->reading;
	trace->count = 0;
	return trace;
}

static struct cursor cursor_from(const struct user_regs *regs)
{
	bool has_fp = regs_has(regs, ARCH_FP);
	bool has_link = ARCH_HAS_LINK_REGISTER && regs_has(regs, ARCH_RETURN_COLUMN);

	return (struct cursor){.pc = regs->value[ARCH_PC],
			       .sp = regs->value[ARCH_SP],
			       .fp = has_fp ? regs->value[ARCH_FP] : 0,
			       .link = has_link ? regs->value[ARCH_RETURN_COLUMN] : 0,
			       .fp_unknown = !has_fp};
}

/* A whole stack is better than a joined one. Beyond the largest copy, reading pages is cheaper. */
static uint32_t wanted_copy(const struct walk *walk, const struct stack_view *copy)
{
	uint64_t depth = walk->end - walk->sp;

	/* A copy that is empty, as at a fault on the stack's top page, would be so at any size. */
	if (walk->wanted_end && !walk->left_at)
		return copy->size ? WALK_COPY_MAX : 0;
	if (walk->left_at)
		depth = walk->left_at - copy->base;

	/* A deep stack's size varies widely, and the copy size adapts slowly, so leave a margin. */
	if (depth <= WALK_COPY_MAX)
		return (uint32_t)MIN(depth + (depth > COPY_FOR_JOINS ? depth / 2 : COPY_SLACK),
				     WALK_COPY_MAX);
	return walk->joined ? COPY_FOR_JOINS : (uint32_t)MIN(copy->size, WALK_COPY_MAX);
}

/* Finds where the frames, of which the first `count` were stepped, go on in another stack. */
static void find_other_stack(const struct trace *trace, uint32_t count, struct walk *walk)
{
	const uint64_t largest_stack = (uint64_t)READING_PAGES_MAX * STACK_PAGE;
	uint64_t end = walk->sp;

	if (likely(walk->end - walk->sp <= largest_stack))
		return;
	for (uint32_t i = 0; i < count && trace->frames[i].cfa; end = trace->frames[i++].cfa) {
		if (trace->frames[i].cfa - end > largest_stack) {
			walk->left_at = end;
			walk->sp = trace->frames[i].cfa;
			return;
		}
	}
}

/* An address that the stack surely reaches, beyond those that the trace could read. */
static uint64_t wanted_end(const struct trace *trace, const struct outer_stack *stack)
{
	const struct stack_view *copy = &stack->copy;
	uint64_t reached =
		trace->cursor.sp < copy->base ? trace->cursor.sp : copy->base + copy->size;

	return MAX(MAX(reached, stack->missed) + sizeof(uint64_t),
		   trace->frames[trace->count - 1].cfa);
}

/* The result has at most the leaf. */
static void walk_without_stack(struct unwinder *unwinder, struct unwind_thread *thread,
			       const struct unwind_sample *sample, struct walk *walk)
{
	const struct user_regs *regs = sample->regs;
	struct trace *trace = &unwinder->trace;
	bool has_pc = regs_has(regs, ARCH_PC), is_32bit = has_pc && regs->is_32bit;

	if (has_pc)
		trace_adopt(trace, &regs->value[ARCH_PC], 1);
	if (is_32bit && !unwinder->reported_32bit) {
		unwinder->reported_32bit = true;
		notice_warning(unwinder->notices, "unwind-32-bit");
	}
	publish(trace, is_32bit ? STACK_NO_UNWIND_INFO : STACK_NO_USER_STACK, thread, walk);
}

static void begin_stack(struct unwinder *unwinder, const struct unwind_sample *sample,
			struct outer_stack *stack)
{
	struct trace *trace = &unwinder->trace;

	outer_stack_init(stack, sample, &unwinder->pages, trace, unwinder->wanted);
	trace->stack = &stack->view;
	trace->cursor = cursor_from(sample->regs);
}

/* Fills `switches` for a trace that has made some. The trace is the same afterwards. */
static void describe_switches(struct unwinder *unwinder, const struct unwind_sample *sample,
			      struct outer_stack *stack, enum stack_status status)
{
	struct trace *trace = &unwinder->trace;

	other_stacks_describe(stack, status, sample->tid, &unwinder->switches);
	if (status != STACK_OTHER_STACK || trace->switches.go_frame || sample->stepper ||
	    !unwinder->live || !unwinder->joiner)
		return;

	uint64_t start = clock_now();

	if (start < unwinder->next_late_read)
		return;
	begin_stack(unwinder, sample, stack);
	other_stacks_explore(stack, trace, sample->tid, &unwinder->switches);
	begin_stack(unwinder, sample, stack);
	trace_run(trace);
	unwinder->next_late_read = start + LATE_READ_COST_RATIO * (clock_now() - start);
}

/* One stack serves many goroutines or fibers in turn, so its earlier callers prove nothing. */
static bool has_switched(const struct trace *trace)
{
	return trace->switches.count && trace->switches.first_frame <= trace->count;
}

static enum stack_status use_joiner(struct joiner *joiner, const struct unwind_sample *sample,
				    struct trace *trace, enum stack_status status)
{
	if (status == STACK_WHOLE || status == STACK_MAX_STACK)
		joiner_remember(joiner, sample->tid, trace, status);
	else if (status == STACK_COPY_ENDED && !sample->is_backup)
		return joiner_complete(joiner, sample->tid, trace);
	return status;
}

void unwinder_walk(struct unwinder *unwinder, struct unwind_thread *thread,
		   const struct unwind_sample *sample, struct walk *walk)
{
	const struct user_regs *regs = sample->regs;
	struct trace *trace = begin_trace(unwinder, sample);

	if (!regs_has(regs, ARCH_PC) || !regs_has(regs, ARCH_SP) || regs->is_32bit) {
		walk_without_stack(unwinder, thread, sample, walk);
		return;
	}

	if (unlikely(thread->scope_epoch != unwinder->scope_epoch))
		unwind_thread_forget_stack_ids(thread);
	thread->scope_epoch = unwinder->scope_epoch;

	struct outer_stack stack;

	page_store_advance(&unwinder->pages, sample->time);
	begin_stack(unwinder, sample, &stack);

	enum stack_status status = trace_run(trace);

	if (unlikely(trace->switches.count))
		describe_switches(unwinder, sample, &stack, status);

	uint32_t stepped = trace->count, own = MIN(stack.own_frames ?: stepped, stepped);
	uint64_t wanted = status == STACK_COPY_ENDED ? wanted_end(trace, &stack) : 0;

	/* Only a pinned reader knows its sample's time. */
	if (own < trace->count && sample->reading->sample_time &&
	    has_stale_frames(&unwinder->checked_calls, trace, own)) {
		trace->count = own;
		status = has_switched(trace) ? STACK_OTHER_STACK : STACK_COPY_ENDED;
	}

	bool is_switched = has_switched(trace);

	if (unwinder->joiner && !unwinder->joins_only_reads && !is_switched)
		status = use_joiner(unwinder->joiner, sample, trace, status);
	if (status == STACK_WHOLE && own < trace->count)
		status = STACK_JOINED;
	if (!sample->stack_size && stack_is_cut(status) && own == trace->count)
		status = STACK_NO_USER_STACK;
	publish(trace, status, thread, walk);
	walk->joined = trace->count - own;
	walk->has_frame_ends = true;
	walk->sp = stack.copy.base;
	walk->end = trace->cursor.sp;
	walk->wanted_end = wanted;
	if (unlikely(is_switched)) {
		walk->switches = &unwinder->switches;
		walk->end = trace->switches.left + SWITCH_FRAME_MAX;
		stepped = trace->switches.first_frame - 1;
	}
	find_other_stack(trace, MIN(stepped, trace->count), walk);
	walk->wanted_copy = wanted_copy(walk, &stack.copy);
	trace->stack = NULL;
}

void unwinder_adopt_chain(struct unwinder *unwinder, struct unwind_thread *thread,
			  const struct unwind_sample *sample, const uint64_t *addresses,
			  size_t count, struct walk *walk)
{
	struct trace *trace = begin_trace(unwinder, sample);
	enum stack_status status = trace_adopt(trace, addresses, count);

	/* A lone address may come from a recording without call graphs, but not in a live run. */
	if (status == STACK_NO_USER_STACK && count && unwinder->live)
		status = STACK_BAD_FRAME;
	publish(trace, status, thread, walk);
}

uint64_t unwinder_frame_end(const struct unwinder *unwinder, uint32_t depth)
{
	return unwinder->trace.frames[unwinder->trace.count - 1 - depth].cfa;
}

void unwinder_forget_stepper(struct unwinder *unwinder, const struct frame_stepper *stepper)
{
	unwinder->scope_epoch++;
	if (unwinder->joiner)
		joiner_forget_stepper(unwinder->joiner, stepper);
}

void unwinder_add_page(struct unwinder *unwinder, const struct stack_page *page)
{
	page_store_add(&unwinder->pages, page);
}

bool unwinder_joins(const struct unwinder *unwinder)
{
	return unwinder->joiner;
}

uint64_t unwinder_read_callers(struct unwinder *unwinder, const struct unwind_sample *sample,
			       const struct walk_switches **switches)
{
	uint64_t start = clock_now(), sp = sample->regs->value[ARCH_SP];
	size_t copied = sample->stack_size;

	if (start < unwinder->next_late_read || !regs_has(sample->regs, ARCH_SP))
		return 0;

	autofree uint8_t *bytes = memcpy(xmalloc(copied + LATE_READ_MAX), sample->stack, copied);
	ssize_t added = remote_read(sample->tid, sp + copied, bytes + copied, LATE_READ_MAX);
	struct stack_view stack = {sp, bytes, copied + (size_t)MAX(added, 0)};
	struct trace *trace = begin_trace(unwinder, sample);

	trace->stack = &stack;
	trace->reading = NULL;
	trace->cursor = cursor_from(sample->regs);

	enum stack_status status = added > 0 ? trace_run(trace) : STACK_COPY_ENDED;
	uint64_t end = 0;

	if (added > 0 && trace->switches.count) {
		struct outer_stack outer;

		end = trace->switches.left + SWITCH_FRAME_MAX;
		begin_stack(unwinder, sample, &outer);
		outer.copy.bytes = bytes;
		outer.copy.size = MIN(stack.size, end - sp);
		if (other_stacks_explore(&outer, trace, sample->tid, &unwinder->switches))
			*switches = &unwinder->switches;
	} else if (status == STACK_WHOLE && !has_stale_frames(&unwinder->checked_calls, trace, 1)) {
		joiner_remember_late(unwinder->joiner, sample->tid, trace);
		end = trace->cursor.sp;
	}
	trace->stack = NULL;
	unwinder->next_late_read = start + LATE_READ_COST_RATIO * (clock_now() - start);
	return end;
}

bool unwinder_is_warming_up(const struct unwinder *unwinder, uint32_t tid)
{
	return unwinder->live && unwinder->joiner && joiner_is_warming_up(unwinder->joiner, tid);
}
