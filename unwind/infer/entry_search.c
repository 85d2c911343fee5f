#include "unwind/infer/entry_search.h"

#define FUNCTION_SIZE_MAX (16 * KIB)
#define SYNCHRONIZING_BYTES 48
#define PROLOGUE_MAX 32 /* instructions */

/*
 * Byte patterns also match inside instructions. Decoding from a little earlier soon falls into step
 * with the real ones, wherever it starts.
 */
static bool is_after_break(const struct code *code)
{
	struct effects last = {.flow = FLOW_TRAP};
	size_t left = ARCH_INSTRUCTION_MIN == 1 ? MIN(code->before, SYNCHRONIZING_BYTES) : 0;

	while (left) {
		struct code at = {code->at - left, code->before - left, code->after + left,
				  code->address - left};

		last = arch_effects(&at);
		if (last.size > left)
			return left == 1 && last.flow == FLOW_TRAP; /* an odd number of zeros */
		left -= last.size ?: 1;
	}
	return !last.size || last.is_padding || last.flow > FLOW_BRANCH;
}

/*
 * A prologue saves a register of the caller's, or makes room. On x86-64 that leaves the stack
 * aligned for a call, which a block in the middle of a function does only if it does neither.
 */
static bool builds_frame(struct code_source *source, uint64_t pc)
{
	struct machine_state state;
	const struct value *sp = &state.regs[ARCH_SP];
	bool is_lowered = false;

	machine_init(&state);
	for (int count = 0; count < PROLOGUE_MAX; count++) {
		struct effects effects = effects_at(source, pc);
		bool is_realigned = sp->base != ARCH_SP || sp->loads;

		if (!effects.size || (effects.is_padding && !count))
			return false;
		if (is_realigned || effects.flow > FLOW_BRANCH)
			return is_lowered && (is_realigned || effects.flow != FLOW_CALL ||
					      ((uint32_t)sp->offsets[0] - RETURN_ADDRESS_SIZE) %
							      STACK_POINTER_ALIGNMENT ==
						      0);
		machine_apply(&state, &effects);
		if (sp->base == ARCH_SP && sp->offsets[0] > 0)
			return false;
		is_lowered |= sp->base == ARCH_SP && sp->offsets[0] < 0;
		pc += effects.size;
	}
	return is_lowered;
}

uint64_t entry_before(struct code_source *source, uint64_t limit, uint64_t pc)
{
	for (uint64_t at = (limit - 1) & -(uint64_t)ARCH_INSTRUCTION_MIN;
	     at && pc - at < FUNCTION_SIZE_MAX; at -= ARCH_INSTRUCTION_MIN) {
		struct code code = source->read(source, at);

		if (!code.at)
			break;
		if (arch_follows_break(&code) && is_after_break(&code) && builds_frame(source, at))
			return at;
	}
	return 0;
}
