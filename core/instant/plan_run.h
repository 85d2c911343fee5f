/*
 * The state of one instant read. The code that follows a plan is compiled twice, into the BPF
 * program and into memory_reader.c, so it is written for the kernel's verifier: it keeps its state
 * here, works in short steps, and bounds every index where it uses it.
 */
#pragma once

#include "core/instant/read_plan.h"
#include "core/instant/reading.h"

#define RUN_INLINE static inline __attribute__((always_inline))

#define RUN_PAGE 4096
#define RUN_FRAME_WORDS 16
#define RUN_OBJECT_WORDS 64
#define RUN_SEEN_CODES 64

/* A read ends after this many steps, each of which tries one thread or follows some frames. */
#define RUN_STEPS_MAX 8192

/* The bytes of code that one read may copy, which bounds its time. The next reads copy the rest. */
#define RUN_COPY_BUDGET (256 * 1024)

/* Where a thread's interpreter state was last found. It is checked before each use. */
struct thread_hint {
	uint32_t tid, own_tid;
	uint64_t interpreter, state;
	uint64_t next_search; /* the time before which a search would cost too much */

	/* The same for Go's record of the thread. */
	uint64_t go_thread, next_go_search;
};

enum run_phase {
	PHASE_DONE,
	PHASE_SEARCH, /* for the thread's state */
	PHASE_FRAMES,
	PHASE_CLOSURES,
};

struct seen_code {
	uint64_t address, serial;
	struct reading_frame frame;
};

/* See BOUNDARY_ENTRY_FLAG. */
struct cframe {
	uint64_t address, frame, previous;
};

enum other_phase {
	OTHER_GO_REGISTER,
	OTHER_GO_HINT,
	OTHER_GO_SEARCH,
	OTHER_GO_OUTER,
	OTHER_LISTED, /* the plan's `others` */
};

/* See other_stack_read.h. */
struct other_stacks_run {
	/* The host sets these from the sample. The last two are r14 and rbx on x86-64, or 0. */
	uint64_t sp, go_register, base_register;

	uint64_t phase;
	uint64_t copy_end, own_end; /* of the sample's own stack */
	uint64_t outer_end;	    /* of the same, for OTHER_GO_OUTER */
	uint64_t next, end;	    /* the range that is being copied */
	uint64_t rest, rest_end;    /* a range that is left to be read as pages */
	uint64_t is_rest_needed;    /* more than the sample's own stack is */
	uint64_t position;	    /* in the plan's `others` */
	uint64_t searched;	    /* the next address to search for a call into C */
	uint64_t word;
};

struct plan_run {
	/* The host sets these, and the ids and times in `reading`. */
	struct read_plan plan;
	struct thread_hint hint;
	uint64_t epoch;		/* a new one gives all code new fingerprints */
	uint64_t search_pause;	/* for each thread that a failed search has tried */
	uint64_t frame_pointer; /* the sample's, or 0 */
	uint64_t page_pause;	/* the time in which one page of a stack may be read, on average */
	uint64_t misses_untouched_pages; /* so an unreadable page need not be a stack's end */

	uint64_t serial; /* of this read */
	uint64_t phase;
	uint64_t interpreter, next_interpreter;
	uint64_t state;	     /* the next in the interpreter's list */
	uint64_t may_list;   /* its threads, if the hint fails */
	uint64_t is_listing; /* in this step */
	uint64_t copy_budget;
	uint64_t frame, last_frame, frame_size, frames_followed;
	uint64_t cycle_check; /* an earlier frame */
	uint64_t is_in_run;   /* there has been a frame since the last boundary */
	uint64_t cframe;      /* of the current run */
	struct cframe outer;
	uint64_t file, file_hash; /* of the last code */
	uint64_t unreadable;	  /* the address of the last failed read */
	uint64_t pages_left, paused_until;
	struct other_stacks_run other;
	struct seen_code seen[RUN_SEEN_CODES];

	/* The target's bytes. `frames` has the page at `page`, and then room for a single frame. */
	uint64_t page;
	uint64_t frames[RUN_PAGE / 8 + RUN_FRAME_WORDS];
	uint64_t object[RUN_OBJECT_WORDS], text[RUN_OBJECT_WORDS];

	struct reading reading;
	struct reading_frame found[READING_FRAMES_MAX + READING_TEXT_MAX / 16 +
				   READING_SPANS_MAX / 16 + READING_PAGES_MAX / 2];
	struct stack_page stack_page;
	struct code_copy copy;
	uint8_t copy_bytes[CODE_NAME_MAX + CODE_FILE_MAX + CODE_LINES_MAX + 8];
};

/* The host defines these. */
RUN_INLINE bool host_read(struct plan_run *run, uint64_t address, void *to, uint64_t size);

/* Copies up to READING_TEXT_MAX bytes with a NUL, and returns their number; 0 on failure. */
RUN_INLINE uint64_t host_read_string(struct plan_run *run, uint64_t address, char *to);

/* The slot for this fingerprint in a direct-mapped table of those whose code has been sent. */
RUN_INLINE uint64_t *host_sent_slot(struct plan_run *run, uint64_t fingerprint);

/* A stack page is refused early, to leave room for readings. */
RUN_INLINE bool host_send(struct plan_run *run, const struct instant_message *message,
			  uint64_t size);

/* A search has passed this thread's state, in `run->interpreter`. */
RUN_INLINE void host_passed_thread(struct plan_run *run, uint32_t own_tid, uint64_t state);

/* The barriers keep the compiler from testing one register and using another. */
RUN_INLINE uint64_t at_most(uint64_t value, uint64_t limit)
{
	__asm__ volatile("" : "+r"(value));
	if (value > limit)
		value = limit;
	__asm__ volatile("" : "+r"(value));
	return value;
}

/* The member at a byte offset in `count` words, a power of two. Cast it to its own size. */
RUN_INLINE uint64_t member_at(const uint64_t *words, uint64_t count, uint64_t offset)
{
	return words[offset / 8 & (count - 1)] >> offset % 8 * 8;
}

RUN_INLINE bool run_read(struct plan_run *run, uint64_t address, void *to, uint64_t size)
{
	if (host_read(run, address, to, size))
		return true;
	run->unreadable = address;
	return false;
}

/* 0 if it cannot be read. */
RUN_INLINE uint64_t run_word_at(struct plan_run *run, uint64_t address)
{
	return host_read(run, address, &run->other.word, 8) ? run->other.word : 0;
}

RUN_INLINE uint64_t run_mix(uint64_t hash, uint64_t word)
{
	hash = (hash ^ word) * 0x9e3779b97f4a7c15ULL;
	return hash ^ hash >> 29;
}

RUN_INLINE void run_add_frame(struct plan_run *run, struct reading_frame frame)
{
	run->found[at_most(run->reading.frame_count++, READING_FRAMES_MAX - 1)] = frame;
}

RUN_INLINE void run_end_frames(struct plan_run *run, enum frames_result result)
{
	run->phase = PHASE_DONE;
	run->reading.frames_result = run->reading.frame_count || result > FRAMES_TOO_DEEP
					     ? (uint16_t)result
					     : FRAMES_NONE;
	if (result > FRAMES_TOO_DEEP)
		run->reading.frame_count = 0;
}
