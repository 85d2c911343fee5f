#include "unwind/arch/effects.h"

#if defined(__x86_64__)

#include "core/base/reader.h"
#include "symbols/code/x86_flow.h"

#define WORD 8

enum {
	REX_B = 1,
	REX_X = 2,
	REX_R = 4,
	REX_W = 8,
};

/*
 * The general register that each opcode writes: `r` for ModRM's reg, `m` for its r/m, `o` for the
 * one in the opcode, and `a` for rax. A capital is a byte. `g` and `G` depend on ModRM's reg.
 * Implied results, as of mul or movs, and those of VEX instructions are left out: code does not
 * go on to use such a register as a stack address.
 */
static const char one_byte_writes[] = "MmRraa..MmRraa..MmRraa..MmRraa.."
				      "MmRraa..MmRraa..MmRraa.........."
				      "................................"
				      "...r.....r.r...................."
				      "Gg.g..RrMmRr.r...oooooooaa......"
				      "aa..........aa..OOOOOOOOoooooooo"
				      "Mm....Mm........MmMm............"
				      "......................Gg......Gg";

static const char after_0f_writes[] = ".....a.........................."
				      "............rr...a.............."
				      "rrrrrrrrrrrrrrrrr..............."
				      "................................"
				      "................MMMMMMMMMMMMMMMM"
				      "..a.mm.....mmm.rMm.m..rrr..mrrrr"
				      "Mm...r..oooooooo.......r........"
				      "................................";

_Static_assert(sizeof(one_byte_writes) == 257 && sizeof(after_0f_writes) == 257,
	       "a letter for each opcode");

/* With DWARF's register numbers. */
struct operands {
	unsigned extension, reg, in_opcode;
	unsigned rm;   /* NO_REGISTER if it is memory */
	unsigned base; /* of that memory; NO_REGISTER unless it is one register plus `offset` */
	int32_t offset;
	bool is_indexed, is_rip_relative;
};

static unsigned dwarf_number(unsigned low_bits, bool is_extended)
{
	static const uint8_t numbers[] = {0, 2, 1, 3, ARCH_SP, ARCH_FP, 4, 5};

	return is_extended ? 8 + (low_bits & 7) : numbers[low_bits & 7];
}

static struct operands operands_of(const struct x86_instruction *found, const uint8_t *bytes)
{
	struct operands operands = {.in_opcode = dwarf_number(found->opcode, found->rex & REX_B),
				    .reg = NO_REGISTER,
				    .rm = NO_REGISTER,
				    .base = NO_REGISTER};

	if (!found->modrm_at)
		return operands;

	struct reader reader = reader_over(bytes + found->modrm_at, found->size - found->modrm_at);
	unsigned modrm = reader_u8(&reader), mode = modrm >> 6, base = modrm & 7;

	operands.extension = modrm >> 3 & 7;
	operands.reg = dwarf_number(operands.extension, found->rex & REX_R);
	if (mode == 3) {
		operands.rm = dwarf_number(base, found->rex & REX_B);
		return operands;
	}
	operands.is_rip_relative = mode == 0 && base == 5;
	if (base == 4) {
		base = reader_u8(&reader);
		operands.is_indexed = (base >> 3 & 7) != 4 || (found->rex & REX_X);
	}
	if (!operands.is_indexed && !found->has_segment && (mode || (base & 7) != 5))
		operands.base = dwarf_number(base, found->rex & REX_B);
	if (mode)
		operands.offset =
			mode == 1 ? (int8_t)reader_u8(&reader) : (int32_t)reader_u32(&reader);
	return operands;
}

static void push(struct effects *effects, unsigned reg)
{
	effects_add(effects, EFFECT_STORE, reg, ARCH_SP, -WORD);
	effects_add(effects, EFFECT_ADD, ARCH_SP, ARCH_SP, -WORD);
}

static void pop(struct effects *effects, unsigned reg)
{
	effects_add(effects, EFFECT_ADD, ARCH_SP, ARCH_SP, WORD);
	effects_add(effects, EFFECT_LOAD, reg, ARCH_SP, -WORD);
}

static void read_operand(struct effects *effects, unsigned reg, const struct operands *from)
{
	if (from->rm != NO_REGISTER)
		effects_add(effects, EFFECT_ADD, reg, from->rm, 0);
	else
		effects_add(effects, EFFECT_LOAD, reg, from->base, from->offset);
}

static bool describe_stack_operation(const struct x86_instruction *found,
				     const struct operands *operands, struct effects *effects)
{
	switch (found->opcode) {
	case 0x50 ... 0x57:
		push(effects, operands->in_opcode);
		return true;
	case 0x68:
	case 0x6a:
	case 0x9c:
		push(effects, NO_REGISTER);
		return true;
	case 0xff:
		if (operands->extension == 6)
			push(effects, operands->rm);
		return operands->extension == 6;
	case 0x58 ... 0x5f:
		pop(effects, operands->in_opcode);
		return true;
	case 0x8f:
	case 0x9d:
		pop(effects, operands->rm);
		return true;
	case 0xc8: /* enter */
		effects_clobber(effects, ARCH_FP);
		effects_clobber(effects, ARCH_SP);
		return true;
	case 0xc9: /* leave */
		effects_add(effects, EFFECT_ADD, ARCH_SP, ARCH_FP, 0);
		pop(effects, ARCH_FP);
		return true;
	default:
		return false;
	}
}

/* Moves, additions and subtractions of 64 bits. */
static bool describe_wide(const struct x86_instruction *found, const struct operands *operands,
			  struct effects *effects)
{
	unsigned reg = operands->reg, rm = operands->rm;

	switch (found->opcode) {
	case 0x89:
		if (rm == NO_REGISTER)
			effects_add(effects, EFFECT_STORE, reg, operands->base, operands->offset);
		else
			effects_add(effects, EFFECT_ADD, rm, reg, 0);
		return true;
	case 0x8b:
		read_operand(effects, reg, operands);
		return true;
	case 0x8d:
		effects_add(effects, EFFECT_ADD, reg, operands->base, operands->offset);
		return true;
	case 0x81:
	case 0x83:
		if (operands->extension % 5 || found->constant == INT32_MIN)
			return false;
		effects_add(effects, EFFECT_ADD, rm, rm,
			    operands->extension ? -found->constant : found->constant);
		return true;
	case 0x01:
	case 0x29:
		effects_add_register(effects, rm, rm, reg, found->opcode == 0x01 ? 1 : -1);
		return true;
	case 0x03:
	case 0x2b:
		effects_add_register(effects, reg, reg, rm, found->opcode == 0x03 ? 1 : -1);
		return true;
	case 0xc7:
		effects_add(effects, EFFECT_CONSTANT, rm, NO_REGISTER, found->constant);
		return true;
	default:
		return false;
	}
}

static bool group_writes_operand(unsigned opcode, unsigned extension)
{
	if (opcode <= 0x83)
		return extension != 7; /* cmp */
	return opcode <= 0xf7 ? extension == 2 || extension == 3 : extension <= 1;
}

static unsigned written_register(const struct x86_instruction *found,
				 const struct operands *operands)
{
	char form =
		(found->opcode < 0x100 ? one_byte_writes : after_0f_writes)[found->opcode & 255];
	bool is_byte = form >= 'A' && form <= 'Z';
	unsigned reg = NO_REGISTER;

	switch (form | 0x20) {
	case 'a':
		return ARCH_RESULT;
	case 'r':
		reg = operands->reg;
		break;
	case 'o':
		reg = operands->in_opcode;
		break;
	case 'm':
		reg = operands->rm;
		break;
	case 'g':
		if (group_writes_operand(found->opcode, operands->extension))
			reg = operands->rm;
		break;
	}

	/* Without REX, the numbers of rsp, rbp, rsi and rdi mean ah, ch, dh and bh. */
	return is_byte && !found->rex && reg >= 4 ? NO_REGISTER : reg;
}

/* Position-independent code adds the table's address to its entry just before it jumps. */
static bool follows_addition(const struct code *code, unsigned reg)
{
	if (code->before < 3 || (code->at[-3] & 0xfa) != 0x48 || code->at[-2] != 0x01)
		return false;
	return code->at[-1] >> 6 == 3 && dwarf_number(code->at[-1], code->at[-3] & REX_B) == reg;
}

static enum control_flow indirect_flow(const struct code *code, const struct operands *operands)
{
	const uint8_t notrack = 0x3e;

	if (operands->is_rip_relative)
		return FLOW_TAIL_CALL;
	if (code->at[0] == notrack || operands->is_indexed || follows_addition(code, operands->rm))
		return FLOW_TABLE_JUMP;
	return FLOW_INDIRECT;
}

static void describe_plain(const struct x86_instruction *found, const struct operands *operands,
			   struct effects *effects)
{
	bool is_wide = found->rex & REX_W;

	if (describe_stack_operation(found, operands, effects) ||
	    (is_wide && describe_wide(found, operands, effects)))
		return;
	if (found->opcode >> 3 == 0xb8 >> 3 && !is_wide && !found->is_short && found->constant >= 0)
		effects_add(effects, EFFECT_CONSTANT, operands->in_opcode, NO_REGISTER,
			    found->constant);
	else
		effects_clobber(effects, written_register(found, operands));

	/* An exchange writes both of its operands. */
	if (found->opcode == 0x87)
		effects_clobber(effects, operands->rm);
	else if (found->opcode >> 3 == 0x90 >> 3 && operands->in_opcode != ARCH_RESULT)
		effects_clobber(effects, ARCH_RESULT);
}

struct effects arch_effects(const struct code *code)
{
	static const enum control_flow flows[] = {
		[X86_NEXT] = FLOW_NEXT, [X86_BRANCH] = FLOW_BRANCH, [X86_JUMP] = FLOW_JUMP,
		[X86_CALL] = FLOW_CALL, [X86_RETURN] = FLOW_RETURN, [X86_TRAP] = FLOW_TRAP,
	};
	struct x86_instruction found = x86_decode(code->at, code->after, code->address);
	struct effects effects = {
		.size = found.size, .flow = flows[found.flow], .target = found.target};

	if (!found.size)
		return effects;

	struct operands operands = operands_of(&found, code->at);

	effects.is_padding = (found.opcode == 0x90 && !found.rex && code->at[0] != 0xf3) ||
			     found.opcode == 0x11f || found.opcode == 0xcc;

	/* Two zeros would be an addition to memory, but are the unused end of the code. */
	if (found.size == 2 && !code->at[0] && !code->at[1]) {
		effects.flow = FLOW_TRAP;
	} else if (found.flow == X86_RETURN) {
		pop(&effects, ARCH_PC);
		if (found.opcode == 0xc2)
			effects_add(&effects, EFFECT_ADD, ARCH_SP, ARCH_SP,
				    code->at[found.size - 2] | code->at[found.size - 1] << 8);
	} else if (found.flow == X86_JUMP && found.opcode == 0xff) {
		effects.flow = indirect_flow(code, &operands);
		read_operand(&effects, ARCH_PC, &operands);
	} else if (found.flow == X86_NEXT) {
		describe_plain(&found, &operands, &effects);
	}
	return effects;
}

#endif
