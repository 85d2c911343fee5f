#include "core/format/report/write_dump.h"

#include "core/base/privilege.h"
#include "core/profile/query/grouping.h"

#define IDS_ON_A_LINE 10

/* A longer run of one frame is shown once, with a count. */
#define REPEATS_SHOWN 3

/* The order of the groups. */
enum dump_rank {
	RANK_DEADLOCKED,
	RANK_RUNNING,
	RANK_RUNNABLE,
	RANK_HOLDER,
	RANK_LOCK,
	RANK_DISK,
	RANK_STOPPED,
	RANK_OTHER_WAIT,
	RANK_IDLE,
	RANK_KERNEL_THREAD,
	RANK_ENDED,
};

struct dump_row {
	const struct dumped_thread *thread;
	enum dump_rank rank;
	uint64_t group; /* a hash of all that a group's threads share */
	uint32_t group_size, group_first_tid;
	bool holds_lock;
};

typedef VEC(struct dump_row) dump_rows;

static const char *const state_names[] = {
	[DUMP_RUNNING] = "running",
	[DUMP_RUNNABLE] = "runnable",
	[DUMP_UNINTERRUPTIBLE] = "blocked uninterruptibly",
	[DUMP_STOPPED] = "stopped",
	[DUMP_BLOCKED] = "blocked",
	[DUMP_ZOMBIE] = "zombie",
	[DUMP_EXITED] = "exited",
};

static const char *const obstacle_texts[] = {
	[OBSTACLE_NO_CPU] =
		"it got too little time on a CPU to be sampled; --duration waits longer",
	[OBSTACLE_IN_KERNEL] = "it waited for a CPU, or ran in the kernel, which is not sampled",
	[OBSTACLE_DENIED] = "its memory may not be read",
	[OBSTACLE_NOT_READ] = "it could not be read in time; --duration waits longer",
	[OBSTACLE_KERNEL_THREAD] = "it is a thread of the kernel, and did not run",
	[OBSTACLE_ZOMBIE] = "it has exited, and has not been reaped",
	[OBSTACLE_EXITED] = "it exited before it was read",
};

/* Threads that take turns on a CPU with one stack are one group. */
static enum dump_state group_state(const struct dumped_thread *thread)
{
	return thread->state == DUMP_RUNNABLE && !thread->obstacle ? DUMP_RUNNING : thread->state;
}

static enum dump_rank rank_of_wait(enum wait_reason reason)
{
	switch (reason) {
	case REASON_LOCK:
	case REASON_GIL:
		return RANK_LOCK;
	case REASON_DISK:
	case REASON_PAGE_FAULT:
		return RANK_DISK;
	default:
		return is_idle_reason(reason) ? RANK_IDLE : RANK_OTHER_WAIT;
	}
}

static enum dump_rank rank_of(const struct dump_row *row)
{
	const struct dumped_thread *thread = row->thread;

	if (thread->is_deadlocked)
		return RANK_DEADLOCKED;
	if (thread->state <= DUMP_RUNNABLE)
		return group_state(thread) == DUMP_RUNNING ? RANK_RUNNING : RANK_RUNNABLE;
	if (thread->lock_holder || row->holds_lock)
		return row->holds_lock ? RANK_HOLDER : RANK_LOCK;
	if (thread->state >= DUMP_ZOMBIE)
		return RANK_ENDED;
	if (thread->state != DUMP_BLOCKED)
		return thread->state == DUMP_STOPPED ? RANK_STOPPED : RANK_DISK;
	return thread->obstacle == OBSTACLE_KERNEL_THREAD ? RANK_KERNEL_THREAD
							  : rank_of_wait(thread->stack.reason);
}

/* The text is interned, so its address identifies it. */
static uint64_t frame_hash(const struct dump_frame *frame)
{
	uint64_t hash = hash_combine(hash_word((uintptr_t)frame->name), (uintptr_t)frame->library);

	return hash_combine(hash_combine(hash, (uintptr_t)frame->file),
			    pair_key(frame->line, frame->inlined));
}

static uint64_t group_hash(const struct dump_row *row)
{
	const struct dumped_thread *thread = row->thread;
	const struct dump_stack *stack = &thread->stack;
	uint64_t hash = hash_word(pair_key(group_state(thread), thread->obstacle));

	hash = hash_combine(hash, pair_key(row->rank, stack->reason));
	hash = hash_combine(hash, pair_key(stack->status, stack->script));
	hash = hash_combine(hash, thread->is_denied);
	vec_each(frame, &stack->frames)
		hash = hash_combine(hash, frame_hash(frame));
	return hash;
}

/* 0 for threads that can share a line. */
static int compare_details(const struct dump_row *a, const struct dump_row *b)
{
	const struct dumped_thread *first = a->thread, *second = b->thread;
	int order = COMPARE(first->pid, second->pid) ?: strverscmp(first->name, second->name);

	order = order ?: strcmp(first->stack.lock ?: "", second->stack.lock ?: "");
	order = order ?: COMPARE(first->lock_holder, second->lock_holder);
	return order ?: COMPARE(a->holds_lock, b->holds_lock);
}

static int compare_rows(const void *left, const void *right)
{
	const struct dump_row *a = left, *b = right;
	int order = COMPARE(a->rank, b->rank);

	/* A script's threads matter more than its runtime's own. */
	order = order ?: COMPARE(!a->thread->stack.script, !b->thread->stack.script);
	order = order ?: COMPARE(b->group_size, a->group_size);
	order = order ?: COMPARE(a->group_first_tid, b->group_first_tid);
	order = order ?: compare_details(a, b);
	return order ?: COMPARE(a->thread->tid, b->thread->tid);
}

static void sort_threads(const struct thread_dump *dump, dump_rows *rows)
{
	cleanup(map_free) struct map holders = {0};
	cleanup(map_free) struct map sizes = {0};
	cleanup(map_free) struct map first_tids = {0};

	vec_each(thread, &dump->threads)
		if (thread->lock_holder)
			map_put(&holders, thread->lock_holder, true);
	vec_each(thread, &dump->threads) {
		struct dump_row row = {thread, .holds_lock = map_get(&holders, thread->tid)};

		if (thread->is_left_out)
			continue;
		row.rank = rank_of(&row);
		row.group = group_hash(&row);
		map_put(&sizes, row.group, map_get(&sizes, row.group) + 1);
		if (!map_get(&first_tids, row.group))
			map_put(&first_tids, row.group, thread->tid);
		vec_push(rows, row);
	}
	vec_each(row, rows) {
		row->group_size = (uint32_t)map_get(&sizes, row->group);
		row->group_first_tid = (uint32_t)map_get(&first_tids, row->group);
	}
	vec_sort(rows, compare_rows);
}

static void write_count(size_t count, const char *what, FILE *out)
{
	if (count)
		fprintf(out, ", %s %s", figure_count(count).text, what);
}

static void write_totals(const struct thread_dump *dump, const char *title, FILE *out)
{
	size_t states[ARRAY_SIZE(state_names)] = {0}, deadlocked = 0, stackless = 0, left_out = 0;

	vec_each(thread, &dump->threads) {
		states[thread->state]++;
		deadlocked += thread->is_deadlocked;
		stackless += !thread->stack.frames.count;
		left_out += thread->is_left_out;
	}
	fprintf(out, "%s: %s thread%s", title, figure_count(dump->threads.count).text,
		plural(dump->threads.count));
	for (size_t state = 0; state < ARRAY_SIZE(states); state++)
		write_count(states[state], state_names[state], out);
	write_count(deadlocked, "in a deadlock", out);
	write_count(stackless, "with no stack", out);
	write_count(left_out, "left out by the filters", out);
	fputc('\n', out);
}

static bool has_go_frames(const struct thread_dump *dump)
{
	vec_each(thread, &dump->threads)
		vec_each(frame, &thread->stack.frames)
			if (same_text(frame->name, "runtime.goexit") ||
			    same_text(frame->name, "runtime.mstart"))
				return true;
	return false;
}

/* A thread chooses its own name, which must not pass for the rest of the line. */
static void write_quoted(const char *name, FILE *out)
{
	fputs(" \"", out);
	for (; *name; name++)
		fprintf(out, "%s%c", strchr("\"\\", *name) ? "\\" : "", *name);
	fputc('"', out);
}

static void write_threads(const struct dump_row *rows, size_t count, bool with_pid, FILE *out)
{
	const struct dumped_thread *thread = rows->thread;

	fprintf(out, "  thread%s %u", plural(count), thread->tid);
	for (size_t i = 1; i < count; i++)
		fprintf(out, ",%s%u", i % IDS_ON_A_LINE ? " " : "\n          ",
			rows[i].thread->tid);
	write_quoted(thread->name, out);
	if (with_pid)
		fprintf(out, " of pid %u", thread->pid);
	if (rows->holds_lock && !thread->is_deadlocked)
		fputs(", holding a lock that others want", out);
	if (thread->stack.lock || thread->lock_holder)
		fprintf(out, ", waiting for %s", thread->stack.lock ?: "a mutex");
	if (thread->lock_holder)
		fprintf(out, ", held by thread %u", thread->lock_holder);
	fputc('\n', out);
}

static void write_frame(const struct dump_frame *frame, size_t number, FILE *out)
{
	fprintf(out, "  #%-3zu %s%s", number, frame->name, frame->inlined ? " [inlined]" : "");
	if (frame->file)
		fprintf(out, " at %s", frame->file);
	if (frame->file && frame->line)
		fprintf(out, ":%u", frame->line);
	if (frame->library && *frame->library && !(frame->kind == CODE_SCRIPT && frame->file))
		fprintf(out, " from %s", frame->library);
	fputc('\n', out);
}

static void write_frames(const struct dump_stack *stack, FILE *out)
{
	const struct dump_frame *frames = stack->frames.items;

	for (size_t first = 0, end = 0; first < stack->frames.count; first = end) {
		while (end < stack->frames.count &&
		       frame_hash(&frames[end]) == frame_hash(&frames[first]))
			end++;
		if (end - first > REPEATS_SHOWN) {
			write_frame(&frames[first], first, out);
			fprintf(out, "       [%s more of the same]\n",
				figure_count(end - first - 1).text);
			continue;
		}
		for (size_t i = first; i < end; i++)
			write_frame(&frames[i], i, out);
	}
}

/* The usual remedies for these name flags that a dump does not take. */
static const char *cut_remedy(enum stack_status status)
{
	if (status == STACK_COPY_ENDED || status == STACK_OTHER_STACK)
		return "the outer frames could not be read at the same instant; try as root, or "
		       "with --duration";
	if (status == STACK_BAD_FRAME)
		return "the next frame made no sense, so the walk stopped rather than guess";
	return stack_status_remedy(status);
}

static void write_limits(const struct dumped_thread *thread, FILE *out)
{
	const struct dump_stack *stack = &thread->stack;

	if (thread->obstacle) {
		fprintf(out, "  [no stack] %s", obstacle_texts[thread->obstacle]);
		if (thread->obstacle == OBSTACLE_DENIED)
			fprintf(out, ": %s", memory_read_fix());
		if (thread->obstacle == OBSTACLE_IN_KERNEL)
			fprintf(out, ": %s", privilege_fix(NEEDS_PERFMON));
		fputc('\n', out);
	}
	if (thread->is_denied &&
	    (stack->status == STACK_NO_USER_STACK || stack->status == STACK_COPY_ENDED))
		fprintf(out, "  " CUT_PREFIX "%s] %s: %s\n", stack_status_name(stack->status),
			obstacle_texts[OBSTACLE_DENIED], memory_read_fix());
	else if (stack_is_cut(stack->status))
		fprintf(out, "  " CUT_PREFIX "%s] %s\n", stack_status_name(stack->status),
			cut_remedy(stack->status));
	if (stack->script > SCRIPT_READ)
		fprintf(out, "  [script frames: %s] %s\n", script_status_name(stack->script),
			script_remedy(stack->script));
}

static void write_group(const struct dump_row *rows, bool with_pids, FILE *out)
{
	const struct dumped_thread *thread = rows->thread;
	size_t count = rows->group_size, preempted = 0;

	for (size_t i = 0; i < count; i++)
		preempted += rows[i].thread->state != group_state(thread);
	fprintf(out, "\n%s thread%s, %s", figure_count(count).text, plural(count),
		state_names[preempted == count ? DUMP_RUNNABLE : group_state(thread)]);
	if (preempted == count)
		fputs(" (preempted)", out);
	else if (preempted)
		fprintf(out, " (%s preempted)", figure_count(preempted).text);
	if (thread->stack.reason != REASON_COUNT && thread->stack.reason != REASON_OTHER &&
	    thread->state != DUMP_STOPPED)
		fprintf(out, " (%s)", wait_reason_name(thread->stack.reason));
	fputs(thread->is_deadlocked ? ", in a deadlock\n" : "\n", out);
	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && compare_details(&rows[first], &rows[end]) == 0)
			end++;
		write_threads(&rows[first], end - first, with_pids, out);
	}
	write_frames(&thread->stack, out);
	write_limits(thread, out);
}

void write_dump(const struct thread_dump *dump, const char *title, FILE *out)
{
	autovec dump_rows rows = {0};
	bool has_many_processes = false;

	vec_each(thread, &dump->threads)
		has_many_processes |= thread->pid != dump->threads.items[0].pid;
	sort_threads(dump, &rows);
	write_totals(dump, title, out);
	if (has_go_frames(dump))
		fputs("Go: these are its threads. Parked goroutines are not seen.\n", out);
	for (size_t i = 0; i < rows.count; i += rows.items[i].group_size)
		write_group(&rows.items[i], has_many_processes, out);
}
