/* How to get from one code address to its caller, in a few bytes. */
#pragma once

#include "symbols/dso/address_map.h"

/* CFA is DWARF's canonical frame address: the stack pointer just before the call. */
enum rule_form {
	RULE_SP,	/* CFA = sp + cfa_offset */
	RULE_FP,	/* CFA = fp + cfa_offset */
	RULE_REALIGNED, /* CFA = *(fp + cfa_offset), and the caller's fp is *fp */
	RULE_SAVED_SP,	/* CFA = *(sp + cfa_offset) + 8: assembly that saved sp on entry */
	RULE_SIGNAL,	/* the kernel has saved every register on the stack */
	RULE_COMPLEX,	/* call frame information that fits none of these; libunwind steps it */
	RULE_NONE,	/* no table describes it: see inferred_rules.h */
	RULE_ENTRY,	/* the same, at the file's entry point: a root if it has no caller */
	RULE_ROOT,	/* there is no caller */
	RULE_FIBER_END, /* a fake return address that ends a fiber's stack */
	RULE_INVALID,	/* not a return address at all */
	RULE_SWITCH,	/* the caller may be on another stack; `switch_kind` says how to find it */
};

enum switch_kind {
	SWITCH_NONE,
	SWITCH_BY_FP,	     /* CFA = fp + cfa_offset */
	SWITCH_BY_SLOT,	     /* CFA = *(sp + slot_offset) + cfa_offset */
	SWITCH_BY_TWO_SLOTS, /* CFA = **(sp + slot_offset) + cfa_offset */

	/* Go's. The offsets are those of RULE_SP, for the stack that the function was called on. */
	SWITCH_GO_SYSTEM,    /* systemstack, asmcgocall */
	SWITCH_GO_ALIGNED,   /* asmcgocall on the system stack: sp was saved at sp + slot_offset */
	SWITCH_GO_GROWTH,    /* morestack */
	SWITCH_GO_CALLBACK,  /* cgocallback: from the system stack to the goroutine's */
	SWITCH_GO_VDSO,	     /* it keeps its stack pointer in r12 */
	SWITCH_GO_SCHEDULER, /* what follows belongs to no goroutine */
	SWITCH_GO_UNKNOWN,

	/* These two are in ordinary rules. */
	SWITCH_GO_MARK,	  /* systemstack_switch: the saved pc of a goroutine that has switched */
	SWITCH_GO_YIELDS, /* it takes the thread from its goroutine, and does not return */
};

struct rule {
	int32_t cfa_offset;
	int32_t return_offset;	/* from the CFA; 0 if it is still in the link register */
	int32_t fp_offset;	/* from the CFA; 0 if fp is unchanged */
	uint32_t into_function; /* from the function's start, or 0 if that is unknown */
	uint8_t form;
	bool is_corrected; /* the file's own rule is known to be wrong */
	bool after_call;   /* for a return address: a call ends there, or the code cannot be read */
	bool distrusts_fp; /* with RULE_NONE: following the frame pointer could skip a caller */
	uint8_t switch_kind;
	int16_t slot_offset;
};

/*
 * Returns the rule at an instruction about to run, or else at the return address `offset + 1`. It
 * is compiled once and cached in the DSO, for every process that maps it.
 */
struct rule rule_find(struct dso *dso, uint64_t offset, bool is_return);

/* The same for a JIT DSO in `map`, where only trampolines have rules. `time` is the sample's. */
struct rule rule_find_in_jit(struct dso *dso, const struct address_map *map, uint64_t pc,
			     bool is_return, uint64_t time);

enum saved_place {
	SAVED_NOWHERE, /* the register is unchanged */
	SAVED_ON_STACK,
	SAVED_UNKNOWN,
};

/* Finds where the code at `offset` saved its caller's register. Slow: it is not cached. */
enum saved_place rule_find_register(struct dso *dso, uint64_t offset, unsigned number,
				    int32_t *cfa_offset);
