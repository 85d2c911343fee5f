#include "core/source/event_exits.h"

#if defined(__aarch64__)

#include "core/base/reader.h"

bool function_find_exits(const uint8_t *code, size_t size, struct function_exits *exits)
{
	struct reader reader = reader_over(code, size);

	for (uint64_t at = 0; reader_left(&reader) >= 4; at += 4) {
		uint32_t word = reader_u32(&reader);
		uint64_t target = at + ((int32_t)(word << 6) >> 4);
		bool is_return = (word & 0xfffff000) == 0xd65f0000;
		bool is_tail_call = (word & 0xfc000000) == 0x14000000 && target >= size;
		bool is_indirect = (word & 0xfffff000) == 0xd61f0000;

		if (is_return || is_tail_call)
			vec_push(&exits->offsets, at);
		exits->jumps_out |= is_tail_call || is_indirect;
	}
	return size > 0;
}

#elif defined(HAVE_CAPSTONE)

#include <capstone/capstone.h>

static void note_instruction(csh decoder, const cs_insn *instruction, size_t size,
			     struct function_exits *exits)
{
	const cs_x86_op *target = &instruction->detail->x86.operands[0];

	if (instruction->id == X86_INS_RET)
		vec_push(&exits->offsets, instruction->address);
	if (!cs_insn_group(decoder, instruction, CS_GRP_JUMP) ||
	    (target->type == X86_OP_IMM && (uint64_t)target->imm < size))
		return;
	exits->jumps_out = true;
	if (instruction->id == X86_INS_JMP && target->type == X86_OP_IMM)
		vec_push(&exits->offsets, instruction->address);
}

bool function_find_exits(const uint8_t *code, size_t size, struct function_exits *exits)
{
	size_t left = size;
	uint64_t address = 0;
	csh decoder;

	if (!size || cs_open(CS_ARCH_X86, CS_MODE_64, &decoder) != CS_ERR_OK)
		return false;
	cs_option(decoder, CS_OPT_DETAIL, CS_OPT_ON);

	cs_insn *instruction = cs_malloc(decoder);

	while (instruction && cs_disasm_iter(decoder, &code, &left, &address, instruction))
		note_instruction(decoder, instruction, size, exits);
	if (instruction)
		cs_free(instruction, 1);
	cs_close(&decoder);
	if (left)
		exits->offsets.count = 0;
	return !left;
}

#else

bool function_find_exits(const uint8_t *code __attribute__((unused)),
			 size_t size __attribute__((unused)),
			 struct function_exits *exits __attribute__((unused)))
{
	return false;
}

#endif
