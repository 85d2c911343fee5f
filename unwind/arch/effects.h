/*
 * What an instruction does to the general registers and the stack, in terms that both architectures
 * share. Only what can move a stack address or a saved register is described exactly.
 */
#pragma once

#include "unwind/arch/code.h"

enum control_flow {
	FLOW_NEXT,
	FLOW_BRANCH, /* to `target`, or to the next */
	FLOW_JUMP,
	FLOW_CALL,	 /* `target` is 0 for an indirect one; its push is not among the effects */
	FLOW_RETURN,	 /* its effects set ARCH_PC */
	FLOW_TAIL_CALL,	 /* through a linker's table */
	FLOW_TABLE_JUMP, /* has the shape of a switch's jump */
	FLOW_INDIRECT,	 /* any other jump; its effects set ARCH_PC */
	FLOW_TRAP,
};

enum effect_kind {
	EFFECT_CLOBBER,	     /* reg = ? */
	EFFECT_CONSTANT,     /* reg = offset */
	EFFECT_ADD,	     /* reg = base + offset */
	EFFECT_ADD_REGISTER, /* reg = base + index * offset */
	EFFECT_LOAD,	     /* reg = *(base + offset) */
	EFFECT_STORE,	     /* *(base + offset) = reg */
};

/* As a source its value is unknown, and as a destination it is discarded. */
#define NO_REGISTER ARCH_REG_COUNT

struct effect {
	uint8_t kind, reg, base, index;
	int32_t offset;
};

struct effects {
	uint8_t size; /* 0 if the instruction is not known, or does not fit */
	bool is_padding;
	enum control_flow flow;
	uint64_t target;
	unsigned count;
	struct effect list[3]; /* in order */
};

struct effects arch_effects(const struct code *code);

static inline void effects_add(struct effects *effects, enum effect_kind kind, unsigned reg,
			       unsigned base, int32_t offset)
{
	effects->list[effects->count++] =
		(struct effect){kind, (uint8_t)reg, (uint8_t)base, NO_REGISTER, offset};
}

static inline void effects_clobber(struct effects *effects, unsigned reg)
{
	effects_add(effects, EFFECT_CLOBBER, reg, NO_REGISTER, 0);
}

static inline void effects_add_register(struct effects *effects, unsigned reg, unsigned base,
					unsigned index, int32_t factor)
{
	effects_add(effects, EFFECT_ADD_REGISTER, reg, base, factor);
	effects->list[effects->count - 1].index = (uint8_t)index;
}
