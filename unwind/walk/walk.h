/* The input and the result of unwinding one sample. */
#pragma once

#include "core/instant/read_plan.h"
#include "core/instant/reading.h"
#include "symbols/dso/address_map.h"
#include "unwind/arch/regs.h"
#include "unwind/walk/stack_status.h"

#define WALK_COPY_MAX 65528 /* the kernel's limit */

/* From a thread's first cut sample, the time in which its stack should have been seen complete. */
#define JOIN_WARM_UP 500000000 /* nanoseconds */

enum unwind_method {
	UNWIND_AUTO,	  /* call frame information, or else the instructions or a frame pointer */
	UNWIND_DWARF,	  /* call frame information alone */
	UNWIND_LIBUNWIND, /* libunwind for every frame: the reference */
};

struct unwinder_options {
	enum unwind_method method;
	uint32_t max_stack; /* frames */
	bool no_join;
	bool joins_only_reads; /* outer frames never come from the thread's other samples */
	bool live; /* the threads are on this machine now, so their later samples may be complete */
};

/* Both belong to a runtime, which generates code that has no unwind tables. See trace.h. */
struct frame_stepper;
struct script_scope;

struct unwind_sample {
	uint32_t tid;
	uint64_t time; /* CLOCK_MONOTONIC, when live */
	struct address_map *map;
	const struct user_regs *regs; /* a blocked thread read through /proc has only sp and pc */
	const uint8_t *stack;	      /* from the stack pointer up */
	size_t stack_size;
	struct frame_stepper *stepper; /* or NULL */
	const struct reading *reading; /* or NULL */
	bool is_backup; /* the samples of its burst are all short, so its callers may be unseen */
};

struct walked_frame {
	struct dso *dso; /* NULL where nothing is mapped; `offset` is then the address */
	uint64_t offset; /* inside the instruction: a return address minus one */
	const struct script_scope *scope; /* what a stepper found it to run, or NULL */
	uint32_t stack_id; /* set by the unwinder's user: the interned stack that ends here */
};

#define WALK_OTHER_WORDS 64

/* How a walk went on in other stacks, or tried to: what later reads of its thread should fetch. */
struct walk_switches {
	uint32_t tid;
	bool is_blocked; /* the thread was read while it waited, so it has few samples */

	/* If Go switched: its file, and what the mapping adds to the file's addresses. */
	struct dso *go;
	uint64_t go_bias;

	/* The second stack, if the first has a pointer to it. Otherwise the address is 0. */
	struct other_stack pointer;
	uint64_t sp, end;
	bool is_end_known; /* if not, it reaches at least that far */

	/* Words that it needed of other stacks than that. */
	uint32_t word_count;
	uint64_t words[WALK_OTHER_WORDS];
};

/* Valid until the thread's next walk. */
struct walk {
	struct walked_frame *frames; /* outermost first */
	uint32_t count;

	/*
	 * The first `known` frames are unchanged from the thread's previous walk, and still have
	 * their stack ids. The caller sets the ids of the rest.
	 */
	uint32_t known;
	uint32_t joined; /* how many of the first frames did not come from the sample itself */
	enum stack_status status;
	bool has_frame_ends; /* see unwinder_frame_end; a chain from the kernel has none */

	uint32_t wanted_copy; /* the size of the kernel's stack copy that would serve it best */

	/* The part of the stack that was walked. If the bytes ran out, how far they should go. */
	uint64_t sp, end, wanted_end;

	/* If not 0, it left that stack here for another, and the three above are of the other. */
	uint64_t left_at;

	/* NULL unless it met a stack switch, where the part that is described above ends. */
	const struct walk_switches *switches;
};
