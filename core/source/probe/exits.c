#include "core/source/probe/exits.h"

#include <elf.h>

#include "symbols/dso/eh_frame.h"

struct function_code function_code_at(struct dso *dso, uint64_t address, uint64_t size)
{
	size_t image_size;
	const uint8_t *image = dso_image(dso, &image_size);
	struct eh_frame_entry entry;
	uint64_t offset;

	if (!size && eh_frame_find(dso_eh_frame(dso), address, &entry)) {
		address = entry.start;
		size = entry.end - entry.start;
	}
	if (!image || !dso_address_to_offset(dso, address, &offset) || offset >= image_size ||
	    size > image_size - offset)
		return (struct function_code){0};
	return (struct function_code){image + offset, address, size, image[EI_CLASS] == ELFCLASS32};
}

#if defined(__aarch64__)

#include "core/base/reader.h"

static void note_instruction(uint64_t at, uint32_t word, exit_list *exits)
{
	struct function_exit found = {EXIT_BRANCH, at};

	if ((word & 0xfffff000) == 0xd65f0000) /* ret */
		found.kind = EXIT_RETURN;
	else if ((word & 0xfefff000) == 0xd61f0000) /* br */
		found.kind = EXIT_COMPUTED;
	else if ((word & 0xfc000000) == 0x14000000) /* b */
		found = (struct function_exit){EXIT_JUMP, at, at + ((int32_t)(word << 6) >> 4)};
	else if (word >> 24 == 0x54 || (word & 0x7e000000) == 0x34000000) /* b.cond, cbz */
		found.target = at + ((int32_t)(word >> 5 << 13) >> 11);
	else if ((word & 0x7e000000) == 0x36000000) /* tbz */
		found.target = at + ((int32_t)(word >> 5 << 18) >> 16);
	else
		return;
	vec_push(exits, found);
}

static bool find_transfers(const struct function_code *code, exit_list *exits)
{
	struct reader reader = reader_over(code->bytes, code->size);

	for (uint64_t at = code->address; reader_left(&reader) >= 4; at += 4)
		note_instruction(at, reader_u32(&reader), exits);
	return code->size && !code->is_32_bit;
}

#elif defined(HAVE_CAPSTONE)

#include <capstone/capstone.h>

#include "symbols/code/vector_instruction.h"

static void note_instruction(csh decoder, const cs_insn *instruction, exit_list *exits)
{
	const cs_x86_op *target = &instruction->detail->x86.operands[0];
	struct function_exit found = {EXIT_COMPUTED, instruction->address};

	if (instruction->id == X86_INS_RET) {
		found.kind = EXIT_RETURN;
	} else if (!cs_insn_group(decoder, instruction, CS_GRP_JUMP)) {
		return;
	} else if (target->type == X86_OP_IMM) {
		found.kind = instruction->id == X86_INS_JMP ? EXIT_JUMP : EXIT_BRANCH;
		found.target = (uint64_t)target->imm;
	} else if (target->type == X86_OP_MEM && target->mem.base == X86_REG_RIP) {
		found.kind = EXIT_IMPORT;
	}
	vec_push(exits, found);
}

static bool find_transfers(const struct function_code *code, exit_list *exits)
{
	const uint8_t *bytes = code->bytes;
	size_t left = code->size;
	uint64_t address = code->address;
	csh decoder;

	if (!left ||
	    cs_open(CS_ARCH_X86, code->is_32_bit ? CS_MODE_32 : CS_MODE_64, &decoder) != CS_ERR_OK)
		return false;
	cs_option(decoder, CS_OPT_DETAIL, CS_OPT_ON);

	cs_insn *instruction = cs_malloc(decoder);

	while (instruction) {
		size_t vector = vector_instruction_at(bytes, left).size;

		bytes += vector;
		address += vector;
		left -= vector;
		if (vector)
			continue;
		if (!cs_disasm_iter(decoder, &bytes, &left, &address, instruction))
			break;
		note_instruction(decoder, instruction, exits);
	}
	if (instruction)
		cs_free(instruction, 1);
	cs_close(&decoder);
	return !left;
}

#else

static bool find_transfers(const struct function_code *code __attribute__((unused)),
			   exit_list *exits __attribute__((unused)))
{
	return false;
}

#endif

bool function_find_exits(const struct function_code *code, exit_list *exits, uint64_t *first_label)
{
	autovec exit_list transfers = {0};
	bool decoded = find_transfers(code, &transfers);

	*first_label = code->address + code->size;
	vec_each(transfer, &transfers) {
		if ((transfer->kind == EXIT_JUMP || transfer->kind == EXIT_BRANCH) &&
		    transfer->target - code->address < code->size)
			*first_label = MIN(*first_label, transfer->target);
		else
			vec_push(exits, *transfer);
	}
	return decoded;
}
