/*
 * A thread of Go's runs either on its own system stack or on its goroutine's. This finds the
 * runtime's record of the thread (an "m"), and reads the stack that the sample is not on.
 */
#pragma once

#include "core/instant/span_read.h"

/* The words of a "g", which describes a goroutine or a thread's system stack. */
enum go_word {
	GO_STACK_LOW,
	GO_STACK_HIGH,
	GO_THREAD = 6,
	GO_SAVED_SP,
	GO_SAVED_PC,
	GO_WORDS,
};

/* A thread that C code started has no record, so it must not be searched at every sample. */
#define GO_SEARCH_MAX (64 * 1024)
#define GO_SEARCH_PAUSE 100000000 /* nanoseconds */

#define GO_SYSTEM_STACK_MAX (8 * 1024 * 1024)

/* Go only guesses where the stack of a thread that C code started ends. */
#define GO_FOREIGN_STACK_REACH (4 * STACK_PAGE)

/* The return address and the frame pointer, below the stack pointer saved for a vdso call. */
#define GO_FRAME_RECORD 16

RUN_INLINE bool go_stack_has(const uint64_t *g, uint64_t address)
{
	return address >= g[GO_STACK_LOW] && address < g[GO_STACK_HIGH];
}

/* C code's callers include asmcgocall, whose frame has the goroutine. Returns it, or 0. */
RUN_INLINE uint64_t go_search(struct plan_run *run, const struct go_plan *plan)
{
	struct other_stacks_run *other = &run->other;
	uint64_t address = other->searched, *words = run->object;
	uint64_t size = at_most(STACK_PAGE - address % STACK_PAGE, sizeof(run->object));

	run->hint.next_go_search = run->reading.began + GO_SEARCH_PAUSE;
	run->is_listing = true;

	bool is_read = address - other->sp < GO_SEARCH_MAX && host_read(run, address, words, size);

	run->is_listing = false;
	if (!is_read) {
		other->phase = OTHER_LISTED;
		return 0;
	}

	/* Without branches, which the verifier would follow one by one. */
	uint64_t found = size / 8;

	for (int i = RUN_OBJECT_WORDS - 1; i >= 0; i--) {
		uint64_t into = words[i] - plan->c_call;
		uint64_t mask = (uint64_t)((int64_t)((into - plan->c_call_size) & ~into) >> 63);

		__asm__ volatile("" : "+r"(mask)); /* or else the compiler makes a branch of it */
		found ^= (found ^ (uint64_t)i) & mask;
	}
	if (found >= size / 8) {
		other->searched += size;
		return 0;
	}
	other->searched += 8 * found + 8;
	return run_word_at(run, other->searched + plan->c_call_goroutine);
}

/*
 * Where the frames end of C code that has called back into Go, or 0 if none has. The word at the
 * system stack's saved pointer is then its earlier one.
 */
RUN_INLINE uint64_t go_c_frames_end(struct plan_run *run, const uint64_t *system)
{
	uint64_t sp = system[GO_SAVED_SP], earlier = run_word_at(run, sp);
	uint64_t end = system[GO_STACK_HIGH];

	if (earlier - sp + GO_SYSTEM_STACK_MAX > 2 * GO_SYSTEM_STACK_MAX)
		return 0;
	return earlier <= sp && end < sp + GO_FOREIGN_STACK_REACH ? sp + GO_FOREIGN_STACK_REACH
								  : end;
}

/* False if the sample is on neither of this thread's stacks, so that it is another thread. */
RUN_INLINE bool go_read_thread(struct plan_run *run, const struct go_plan *plan, uint64_t thread)
{
	struct other_stacks_run *other = &run->other;
	uint64_t *system = run->object, *goroutine = run->text;

	if (!host_read(run, run_word_at(run, thread), system, 8 * GO_WORDS))
		return false;

	uint64_t current = run_word_at(run, thread + plan->thread_goroutine);

	if (!current || !host_read(run, current, goroutine, 8 * GO_WORDS))
		__builtin_memset(goroutine, 0, 8 * GO_WORDS);

	/* The bounds of a system stack may be a guess, so the goroutine's come first. */
	bool is_on_goroutine = go_stack_has(goroutine, other->sp);

	if (!is_on_goroutine && !go_stack_has(system, other->sp))
		return false;
	run->reading.go = (struct go_reading){system[GO_SAVED_SP], goroutine[GO_SAVED_SP],
					      goroutine[GO_SAVED_PC], goroutine[GO_STACK_LOW],
					      goroutine[GO_STACK_HIGH]};

	uint64_t c_end = go_c_frames_end(run, system);

	other->phase = c_end ? OTHER_GO_OUTER : OTHER_LISTED;
	other->own_end = is_on_goroutine ? goroutine[GO_STACK_HIGH] : system[GO_STACK_HIGH];
	other->outer_end = is_on_goroutine ? goroutine[GO_STACK_HIGH] : c_end;
	if (is_on_goroutine) {
		span_want(run, system[GO_SAVED_SP], c_end);
		return true;
	}

	uint64_t start = run_word_at(run, thread + plan->thread_vdso_sp) - GO_FRAME_RECORD;

	if (!go_stack_has(goroutine, start))
		start = goroutine[GO_SAVED_SP];
	if (go_stack_has(goroutine, start))
		span_want(run, start, goroutine[GO_STACK_HIGH]);
	other->is_rest_needed = true;
	return true;
}

/* Tries one way to find the thread. Go code keeps its "g" in a register, but C code does not. */
RUN_INLINE void go_step(struct plan_run *run, const struct go_plan *plan)
{
	struct other_stacks_run *other = &run->other;
	uint64_t g = 0, thread = 0;

	if (other->phase == OTHER_GO_REGISTER) {
		g = other->go_register;
		other->phase = OTHER_GO_HINT;
	} else if (other->phase == OTHER_GO_HINT) {
		thread = run->hint.go_thread;
		other->searched = other->sp & -8ULL;
		other->phase = run->reading.began >= run->hint.next_go_search ? OTHER_GO_SEARCH
									      : OTHER_LISTED;
	} else {
		g = go_search(run, plan);
	}
	if (g)
		thread = run_word_at(run, g + 8ULL * GO_THREAD);
	if (thread && go_read_thread(run, plan, thread)) {
		run->hint.go_thread = thread;
		run->hint.next_go_search = 0;
	}
}
