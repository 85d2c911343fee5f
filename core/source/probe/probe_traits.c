#include "core/source/probe/probe_traits.h"

#if defined(__x86_64__)

#include "symbols/code/x86_flow.h"

/* An `x` for each opcode that arch_effects describes in full, whatever its operands. */
static const char one_byte_is_exact[] = ".x.x.x...x.x.x...x.x.x...x.x.x.."
					".x.x.x...x.x.x...x.x.x..xxxxxx.."
					"................xxxxxxxxxxxxxxxx"
					"...x....xxxx...................."
					".x.xxx.x.x.x.x..x..............."
					"........xx..............xxxxxxxx"
					".x.....x.x.......x.x............"
					".......................x.......x";

static const char after_0f_is_exact[] = "................xxxxxxxxx.....xx"
					"........xx......................"
					"xxxxxxxxxxxxxxxx.......x........"
					"............x.xx...............x"
					"................................"
					"...x...........x......xxx...xxxx"
					"......................x........."
					"...............x................";

_Static_assert(sizeof(one_byte_is_exact) == 257 && sizeof(after_0f_is_exact) == 257,
	       "a letter for each opcode");

static bool is_exact(const struct x86_instruction *found, unsigned modrm)
{
	unsigned extension = modrm >> 3 & 7;
	bool is_on_memory = modrm >> 6 != 3;

	switch (found->opcode) {
	case 0x80: /* These write a byte, which may be the second of a register. */
		return is_on_memory || extension == 7;
	case 0x88:
	case 0xc6:
		return is_on_memory;
	case 0xf6:
		return extension == 0;
	case 0x1b1: /* cmpxchg */
		return true;
	case 0x11e: /* endbr64 */
		return modrm == 0xfa;
	default:
		return (found->opcode < 0x100 ? one_byte_is_exact
					      : after_0f_is_exact)[found->opcode & 255] == 'x';
	}
}

/* `code` is the low four bits of a branch's opcode. */
static bool condition_holds(unsigned code, unsigned flags)
{
	bool carry = flags & FLAG_CARRY, zero = flags & FLAG_ZERO, sign = flags & FLAG_SIGN;
	bool overflow = flags & FLAG_OVERFLOW, less = sign != overflow;
	const bool tests[] = {overflow, carry,	     zero, carry || zero, sign, flags & FLAG_PARITY,
			      less,	less || zero};

	return tests[code / 2] != (code & 1);
}

static bool is_branch(unsigned opcode)
{
	return opcode >> 4 == 0x7 || opcode >> 4 == 0x18;
}

/* As in the kernel's branch_setup_xol_ops and push_setup_xol_ops. */
static bool is_emulated(const struct x86_instruction *found)
{
	if (found->opcode >> 3 == 0x50 >> 3)
		return found->size == 1 || (found->size == 2 && found->rex == 0x41);
	return !found->is_short && (is_branch(found->opcode) || found->opcode == 0xe8 ||
				    found->opcode == 0xe9 || found->opcode == 0xeb);
}

static bool zeroes_register(const struct x86_instruction *found, unsigned modrm)
{
	return (found->opcode == 0x31 || found->opcode == 0x33) && !found->is_short &&
	       modrm >> 6 == 3 && (modrm >> 3 & 7) == (modrm & 7) &&
	       (found->rex & 1) == (found->rex >> 2 & 1);
}

struct probe_traits probe_traits_of(const struct code *code, struct effects *effects)
{
	struct x86_instruction found = x86_decode(code->at, code->after, code->address);
	unsigned modrm = found.modrm_at ? code->at[found.modrm_at] : 0;
	struct probe_traits traits = {found.opcode != 0, is_emulated(&found),
				      is_exact(&found, modrm),
				      found.opcode == 0x8d && (modrm & 0xc7) == 5};

	for (unsigned flags = 0; is_branch(found.opcode) && flags < FLAG_COMBINATIONS; flags++)
		traits.taken |= (uint32_t)condition_holds(found.opcode & 15, flags) << flags;
	if (zeroes_register(&found, modrm))
		effects->list[0].kind = EFFECT_CONSTANT;

	if (found.opcode == 0x1b1)
		effects_clobber(effects, ARCH_RESULT);

	/* A multiplication or a division. */
	if (found.opcode == 0xf7 && (modrm >> 3 & 7) >= 4) {
		effects_clobber(effects, ARCH_RESULT);
		effects_clobber(effects, ARCH_ARG2);
	}
	return traits;
}

uint16_t probe_register_offset(unsigned number)
{
	static const uint8_t words[] = {10, 12, 11, 5, 13, 14, 4, 19, 9, 8, 7, 6, 3, 2, 1, 0, 16};

	return words[number] * sizeof(uint64_t);
}

#else

/* The kernel emulates a return here, so no probe has to be moved away from one. */
struct probe_traits probe_traits_of(const struct code *code, struct effects *effects)
{
	(void)code;
	return (struct probe_traits){.is_safe = true,
				     .is_emulated = effects->flow != FLOW_NEXT &&
						    effects->flow != FLOW_BRANCH};
}

uint16_t probe_register_offset(unsigned number)
{
	return (uint16_t)(number * sizeof(uint64_t));
}

#endif
