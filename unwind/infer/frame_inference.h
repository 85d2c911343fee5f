/*
 * Works out a frame from its function's instructions, where no table describes it: forward to a
 * return, or from the function's entry. The results are candidates, for the walk to check.
 */
#pragma once

#include "unwind/infer/path_search.h"

#define BASE_CFA BASE_ZERO
#define FRAME_CANDIDATES_MAX 4

/* Where a value is: a register or the CFA, plus `offset`, or else the word at that address. */
struct place {
	int32_t offset;
	uint8_t base; /* BASE_UNKNOWN if it is lost */
	bool is_in_memory;
};

enum confidence {
	FRAME_GUESSED, /* needs a direct call that leads here */
	FRAME_LIKELY,  /* needs a call that may lead here */
	FRAME_CERTAIN, /* the code has a plain path that returns this way */
};

#define SAVED_REGISTERS __builtin_popcountll(ARCH_CALLEE_SAVED)

struct inferred_frame {
	struct place cfa;
	int32_t cfa_addend; /* for one that is in memory */
	struct place return_address;
	struct place saved[SAVED_REGISTERS]; /* the caller's registers, in order of number */
	uint8_t confidence;
	bool assumes_return; /* only a path past a call shows it, and a call may never return */
};

static inline unsigned saved_register_index(unsigned number)
{
	return (unsigned)__builtin_popcountll(ARCH_CALLEE_SAVED & ((UINT64_C(1) << number) - 1));
}

/* The best first. */
struct frame_candidates {
	bool skips_jumps; /* set by a caller that wants certainty, which no indirect jump gives */
	unsigned count;
	struct inferred_frame frames[FRAME_CANDIDATES_MAX];
	uint64_t left_to; /* see path_search.h */
};

/* These add to the candidates. `is_return` says that `pc` is a return address. */
void infer_to_return(struct code_source *source, uint64_t pc, bool is_return,
		     struct frame_candidates *candidates);

/* It looks for the entry before `pc`, which is slow. Its last guess is that there is no frame. */
void infer_from_entry(struct code_source *source, uint64_t pc, bool is_return,
		      struct frame_candidates *candidates);

enum reach {
	REACH_NEVER,
	REACH_PERHAPS, /* through an indirect jump, or code that was not searched */
	REACH_FOUND,
};

/* Whether a call to `entry` can lead to `pc` with that frame. */
enum reach entry_reaches(struct code_source *source, uint64_t entry, uint64_t pc, bool is_return,
			 const struct inferred_frame *frame);
