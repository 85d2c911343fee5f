#include "unwind/arch/effects.h"

#if defined(__aarch64__)

#define WIDTH 4
#define NOP 0xd503201f

static int32_t signed_field(uint32_t word, unsigned lowest, unsigned bits)
{
	return (int32_t)(word << (32 - lowest - bits)) >> (32 - bits);
}

/* Register 31 is sp in some operands, and zero in the others. */
static unsigned register_or_sp(uint32_t word, unsigned lowest)
{
	return word >> lowest & 31;
}

static unsigned register_or_zero(uint32_t word, unsigned lowest)
{
	return (word >> lowest & 31) == 31 ? NO_REGISTER : word >> lowest & 31;
}

/* A switch adds its table's entry to a base just before it jumps. */
static bool follows_addition(const struct code *code, unsigned reg)
{
	uint32_t word = 0;

	if (code->before >= WIDTH)
		memcpy(&word, code->at - WIDTH, WIDTH);
	return word >> 24 == 0x8b && register_or_zero(word, 0) == reg;
}

static void describe_register_jump(const struct code *code, uint32_t word, struct effects *effects)
{
	unsigned operation = word >> 21 & 7, reg = register_or_zero(word, 5);

	if (operation == 1) {
		effects->flow = FLOW_CALL;
		return;
	}
	if (operation == 2) {
		effects->flow = FLOW_RETURN;
		reg = word & 0x800 ? ARCH_LR : reg; /* retaa, retab */
	} else if (operation) {
		effects->flow = FLOW_TRAP;
	} else if (follows_addition(code, reg)) {
		effects->flow = FLOW_TABLE_JUMP;
	} else {
		effects->flow = reg == 16 || reg == 17 ? FLOW_TAIL_CALL : FLOW_INDIRECT;
	}
	effects_add(effects, EFFECT_ADD, ARCH_PC, reg, 0);
}

static void describe_branch(const struct code *code, uint32_t word, struct effects *effects)
{
	int64_t distance = 0;

	if ((word >> 26 & 31) == 5) { /* b, bl */
		effects->flow = word >> 31 ? FLOW_CALL : FLOW_JUMP;
		distance = signed_field(word, 0, 26);
	} else if (word >> 24 == 0x54 || (word >> 25 & 63) == 0x1a) { /* b.cond, cbz, cbnz */
		effects->flow = FLOW_BRANCH;
		distance = signed_field(word, 5, 19);
	} else if ((word >> 25 & 63) == 0x1b) { /* tbz, tbnz */
		effects->flow = FLOW_BRANCH;
		distance = signed_field(word, 5, 14);
	} else {
		if (word >> 25 == 0x6b)
			describe_register_jump(code, word, effects);
		else if (word >> 24 == 0xd4 && (word & 3) == 0) /* brk, hlt */
			effects->flow = FLOW_TRAP;
		else if (word >> 21 == 0x6a9) /* mrs */
			effects_clobber(effects, register_or_zero(word, 0));
		return;
	}
	effects->target = code->address + (uint64_t)(distance * WIDTH);
}

/* One or two registers of a load or store, at `offset` from its base. */
static void transfer(uint32_t word, bool is_pair, bool is_load, bool is_wide, int32_t offset,
		     struct effects *effects)
{
	unsigned base = register_or_sp(word, 5);
	unsigned regs[] = {register_or_zero(word, 0), register_or_zero(word, 10)};
	bool is_vector = word >> 26 & 1;
	unsigned first = is_pair && regs[0] == base; /* a load must replace its base last */

	for (unsigned i = 0; i <= is_pair && !is_vector; i++) {
		unsigned which = i ^ first;

		if (is_wide)
			effects_add(effects, is_load ? EFFECT_LOAD : EFFECT_STORE, regs[which],
				    base, offset + 8 * (int32_t)which);
		else if (is_load)
			effects_clobber(effects, regs[which]);
	}
}

static void describe_memory(uint32_t word, struct effects *effects)
{
	enum {
		POST_INDEX = 1,
		PRE_INDEX = 3
	};
	unsigned size = word >> 30, kind = word >> 27 & 7, base = register_or_sp(word, 5), mode = 0;
	bool is_vector = word >> 26 & 1;
	int32_t offset = 0;

	if (kind == 5) { /* a pair */
		mode = word >> 23 & 3;
		offset = signed_field(word, 15, 7) * (4 << (is_vector ? size : size >> 1));
		transfer(word, true, word >> 22 & 1, size == 2, mode == POST_INDEX ? 0 : offset,
			 effects);
	} else if (kind == 7 && (word >> 24 & 1 || !(word >> 21 & 1))) { /* a constant offset */
		unsigned operation = word >> 22 & 3;
		bool is_scaled = word >> 24 & 1;

		mode = is_scaled ? 0 : word >> 10 & 3;
		offset = is_scaled ? (int32_t)(word >> 10 & 0xfff) << size
				   : signed_field(word, 12, 9);
		if (size != 3 || operation < 2) /* not a prefetch */
			transfer(word, false, operation, size == 3, mode == POST_INDEX ? 0 : offset,
				 effects);
	} else if (is_vector) {
		if (kind == 1 && word >> 23 & 1) /* ld1 or st1, post-indexed */
			effects_clobber(effects, base);
	} else if (kind == 3 ? size != 3 : word >> 22 & 1) {
		effects_clobber(effects, register_or_zero(word, 0));
	}
	if (mode == POST_INDEX || mode == PRE_INDEX)
		effects_add(effects, EFFECT_ADD, base, base, offset);
}

static void describe_arithmetic(uint32_t word, struct effects *effects)
{
	int32_t sign = word >> 30 & 1 ? -1 : 1;
	bool sets_flags = word >> 29 & 1;
	unsigned result = register_or_zero(word, 0);
	unsigned result_or_sp = sets_flags ? result : register_or_sp(word, 0);

	if ((word & 0x9f800000) == 0x91000000) /* add, sub: a constant */
		effects_add(effects, EFFECT_ADD, result_or_sp, register_or_sp(word, 5),
			    sign * ((int32_t)(word >> 10 & 0xfff) << (word >> 22 & 1) * 12));
	else if ((word & 0x9fe0fc00) == 0x8b206000) /* add, sub: a register, to sp or another */
		effects_add_register(effects, result_or_sp, register_or_sp(word, 5),
				     register_or_zero(word, 16), sign);
	else if ((word & 0x9f200000) == 0x8b200000) /* the same, shifted or extended */
		effects_clobber(effects, result_or_sp);
	else if ((word & 0xffe0ffe0) == 0xaa0003e0) /* mov */
		effects_add(effects, EFFECT_ADD, result, register_or_zero(word, 16), 0);
	else if ((word & 0x7fe00000) == 0x52800000) /* movz */
		effects_add(effects, EFFECT_CONSTANT, result, NO_REGISTER, word >> 5 & 0xffff);
	else if ((word & 0xff800000) == 0x92000000) /* and: a constant */
		effects_clobber(effects, register_or_sp(word, 0));
	else if ((word & 0x1fe00000) != 0x1a400000) /* ccmp has flags where the others' result is */
		effects_clobber(effects, result);
}

struct effects arch_effects(const struct code *code)
{
	struct effects effects = {0};
	uint32_t word;

	if (code->after < WIDTH)
		return effects;
	memcpy(&word, code->at, WIDTH);
	effects.size = WIDTH;
	effects.is_padding = word == NOP || !word;

	unsigned group = word >> 25 & 15;

	if (group == 0)
		effects.flow = word >> 31 ? FLOW_NEXT : FLOW_TRAP;
	else if (group >> 1 == 5)
		describe_branch(code, word, &effects);
	else if ((group & 5) == 4)
		describe_memory(word, &effects);
	else if (group >> 1 == 4 || (group & 7) == 5)
		describe_arithmetic(word, &effects);
	else if ((word & 0xffa0f800) == 0x04205000) /* addvl, addpl */
		effects_clobber(&effects, register_or_sp(word, 0));
	return effects;
}

#endif
