#include "core/instant/memory_reader.h"

#include "core/base/clock.h"
#include "core/base/remote_memory.h"
#include "core/instant/fetched_memory.h"

#define RUN_STEP static
#define RUN_PARAMETER struct plan_run *argument
#define RUN_ARGUMENT(run) (run)
#define RUN_DECLARE(run) struct plan_run *(run) = argument

#include "core/instant/plan_steps.h"

#define THREAD_SLOTS 256
#define PASSED_SLOTS 8192
#define SENT_SLOTS 32768

/* Trying a thread takes 2 µs, so a thread with no frames spends 2 % of its time in searches. */
#define SEARCH_PAUSE (100 * MICROSECOND)

/* Reading a page takes under 1 µs, so a CPU spends about a tenth of its time on that at most. */
#define PAGE_PAUSE (8 * MICROSECOND)

struct thread_slot {
	struct thread_hint hint;
	uint64_t frames_id; /* a new plan may be the first to name the namespace */
	used_ranges ranges;
};

/* With these, one search of a long list serves all of its threads. */
struct passed_thread {
	uint32_t pid, own_tid;
	uint64_t interpreter, state;
};

struct memory_reader {
	struct plan_run run;
	code_sink *sink;
	void *context;
	own_tid_finder *find_own_tid;
	uint64_t sent[SENT_SLOTS];
	struct thread_slot threads[THREAD_SLOTS], *thread;
	struct passed_thread passed[PASSED_SLOTS];
	bool is_denied;
	struct fetched_memory fetched;
};

struct memory_reader *memory_reader_create(code_sink *sink, void *context,
					   own_tid_finder *find_own_tid)
{
	struct memory_reader *reader = xnew(struct memory_reader);

	reader->sink = sink;
	reader->context = context;
	reader->find_own_tid = find_own_tid;
	reader->run.search_pause = SEARCH_PAUSE;
	return reader;
}

void memory_reader_destroy(struct memory_reader *reader)
{
	for (size_t i = 0; reader && i < THREAD_SLOTS; i++)
		vec_free(&reader->threads[i].ranges);
	free(reader);
}

static struct memory_reader *reader_of(struct plan_run *run)
{
	return container_of(run, struct memory_reader, run);
}

RUN_INLINE bool host_read(struct plan_run *run, uint64_t address, void *to, uint64_t size)
{
	struct memory_reader *reader = reader_of(run);
	const void *fetched = fetched_memory_find(&reader->fetched, address, size);

	if (fetched) {
		memcpy(to, fetched, size);
	} else {
		ssize_t got = remote_read(run->reading.tid, address, to, size);

		reader->is_denied |= got < 0 && remote_read_is_denied(errno);
		if (got != (ssize_t)size)
			return false;
	}
	if (!run->is_listing)
		fetched_memory_use(&reader->fetched, address, size);
	return true;
}

RUN_INLINE uint64_t host_read_string(struct plan_run *run, uint64_t address, char *to)
{
	ssize_t size = remote_read(run->reading.tid, address, to, READING_TEXT_MAX - 1);

	if (size <= 0)
		return 0;
	to[size] = '\0';
	return strlen(to) + 1;
}

RUN_INLINE uint64_t *host_sent_slot(struct plan_run *run, uint64_t fingerprint)
{
	return &reader_of(run)->sent[fingerprint % SENT_SLOTS];
}

RUN_INLINE bool host_send(struct plan_run *run, const struct instant_message *message,
			  uint64_t size)
{
	(void)size;
	return reader_of(run)->sink(reader_of(run)->context, message);
}

RUN_INLINE void host_passed_thread(struct plan_run *run, uint32_t own_tid, uint64_t state)
{
	reader_of(run)->passed[own_tid % PASSED_SLOTS] =
		(struct passed_thread){run->reading.pid, own_tid, run->interpreter, state};
}

static struct thread_hint hint_for(const struct memory_reader *reader, uint32_t pid)
{
	struct thread_hint hint = reader->thread->hint;
	const struct passed_thread *passed = &reader->passed[hint.own_tid % PASSED_SLOTS];

	if (!hint.state && passed->pid == pid && passed->own_tid == hint.own_tid) {
		hint.interpreter = passed->interpreter;
		hint.state = passed->state;
	}
	return hint;
}

static void select_thread(struct memory_reader *reader, const struct read_plan *plan, uint32_t tid)
{
	struct thread_slot *thread = reader->thread = &reader->threads[tid % THREAD_SLOTS];

	if (thread->hint.tid == tid && thread->frames_id == plan->frames_id)
		return;
	thread->frames_id = plan->frames_id;
	thread->hint =
		(struct thread_hint){tid, plan->namespace_inode ? reader->find_own_tid(tid) : tid};
	thread->ranges.count = 0;
}

struct reading *memory_reader_read(struct memory_reader *reader, const struct read_plan *plan,
				   uint64_t epoch, uint32_t pid, uint32_t tid)
{
	struct plan_run *run = &reader->run;

	select_thread(reader, plan, tid);
	run->plan = *plan;
	run->hint = hint_for(reader, pid);
	run->epoch = epoch;
	run->reading = (struct reading){
		.pid = pid, .tid = tid, .own_tid = run->hint.own_tid, .began = clock_now()};
	reader->is_denied = false;
	fetched_memory_begin(&reader->fetched, tid, &reader->thread->ranges);
	plan_begin(run);
	for (int step = 0; step < RUN_STEPS_MAX && plan_step(run); step++)
		continue;
	if (reader->is_denied)
		run_end_frames(run, FRAMES_DENIED);
	plan_end(run);
	reader->thread->hint = run->hint;
	if (run->hint.state)
		reader->passed[run->hint.own_tid % PASSED_SLOTS] = (struct passed_thread){
			pid, run->hint.own_tid, run->hint.interpreter, run->hint.state};
	run->reading.ended = clock_now();
	return &run->reading;
}

uint64_t memory_reader_add_stack(struct memory_reader *reader, const struct stack_plan *plan,
				 const struct sampled_stack *stack, bool is_waiting)
{
	struct plan_run *run = &reader->run;
	uint64_t sp = stack->sp, copied = stack->copied;

	if (!plan->reach)
		return sp + copied;
	run->page_pause = is_waiting ? PAGE_PAUSE : 0;

	uint64_t other = stack_linked_to(plan, sp, copied);

	run->other = (struct other_stacks_run){sp, stack->go_register, stack->base_register};
	other_stacks_begin(run, plan, copied, stack_read_end(plan, sp));
	for (int step = 0; step < OTHER_STEPS_MAX && other_stacks_step(run, plan); step++)
		continue;
	reader->thread->hint = run->hint;
	other_stacks_end(run, other ?: sp + copied, stack_read_end(plan, other ?: sp));

	/* The main stack is mapped only as far as it has been touched, which may be above `sp`. */
	run->misses_untouched_pages = !copied;
	while (stack_read_page(run))
		run->misses_untouched_pages &= !run->stack_page.fingerprint && !reader->is_denied;
	run->reading.ended = clock_now();
	return run->other.own_end;
}
