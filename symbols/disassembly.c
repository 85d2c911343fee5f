#include "symbols/disassembly.h"

#ifdef HAVE_CAPSTONE

#include <capstone/capstone.h>

#include "core/base/reader.h"

/* Some 250,000 instructions: more is a table or a wrong symbol. */
#define LONGEST_FUNCTION MIB

static struct error *open_capstone(uint16_t machine, csh *handle)
{
	cs_err result = CS_ERR_ARCH;

	if (machine == EM_X86_64 || machine == EM_386)
		result = cs_open(CS_ARCH_X86, machine == EM_386 ? CS_MODE_32 : CS_MODE_64, handle);
	else if (machine == EM_AARCH64)
		result = cs_open(CS_ARCH_ARM64, CS_MODE_ARM, handle);
	if (result != CS_ERR_OK)
		return error_new("cannot disassemble for ELF machine %u: %s", machine,
				 cs_strerror(result));
	if (machine != EM_AARCH64)
		cs_option(*handle, CS_OPT_SYNTAX, CS_OPT_SYNTAX_ATT);
	cs_option(*handle, CS_OPT_DETAIL, CS_OPT_ON);
	return NULL;
}

/*
 * Capstone 4 lacks many AVX-512 instructions, which glibc's string functions are made of. Those
 * with a VEX or EVEX prefix are regular enough to step over, so that what follows stays in step.
 * 0 for anything else.
 */
static size_t vector_instruction_size(const uint8_t *code, size_t size)
{
	struct reader reader = reader_over(code, size);
	uint8_t prefix = reader_u8(&reader), first = reader_u8(&reader);
	int map = prefix == 0xc5 ? 1 : first & 7;

	if (prefix != 0x62 && prefix != 0xc4 && prefix != 0xc5)
		return 0;
	reader_skip(&reader, prefix == 0x62 ? 2 : prefix == 0xc4);

	uint8_t opcode = reader_u8(&reader), modrm = reader_u8(&reader);
	int mode = modrm >> 6, base = modrm & 7;

	if (mode != 3 && base == 4)
		base = reader_u8(&reader) & 7;
	reader_skip(&reader, mode == 1 ? 1 : mode == 2 || (mode == 0 && base == 5) ? 4 : 0);

	bool has_immediate = map == 3 || (map == 1 && ((opcode & 0xfc) == 0x70 || opcode == 0xc2 ||
						       (opcode >= 0xc4 && opcode <= 0xc6)));

	reader_skip(&reader, has_immediate);
	return reader.failed ? 0 : reader.position;
}

static void describe_unknown(uint16_t machine, const uint8_t *code, size_t left,
			     struct instruction *instruction)
{
	size_t size = machine == EM_AARCH64 ? MIN(left, 4) : vector_instruction_size(code, left);

	instruction->size = (uint32_t)MAX(size, 1);
	instruction->mnemonic = "(unknown)";
	instruction->operands =
		size ? "newer than this capstone" : "what follows may be out of step";
}

static bool direct_target(uint16_t machine, const cs_detail *detail, uint64_t *address)
{
	if (machine == EM_AARCH64 && detail->arm64.op_count) {
		const cs_arm64_op *last = &detail->arm64.operands[detail->arm64.op_count - 1];

		*address = (uint64_t)last->imm;
		return last->type == ARM64_OP_IMM;
	}
	*address = (uint64_t)detail->x86.operands[0].imm;
	return machine != EM_AARCH64 && detail->x86.op_count == 1 &&
	       detail->x86.operands[0].type == X86_OP_IMM;
}

static enum flow flow_of(csh handle, uint16_t machine, const cs_insn *decoded)
{
	bool links = machine == EM_AARCH64 &&
		     (decoded->id == ARM64_INS_BL || decoded->id == ARM64_INS_BLR);

	if (links || cs_insn_group(handle, decoded, CS_GRP_CALL))
		return FLOW_CALL;
	return cs_insn_group(handle, decoded, CS_GRP_JUMP) ? FLOW_JUMP : FLOW_ONWARD;
}

struct error *disassemble(const struct dso *dso, uint64_t start, uint64_t end, struct arena *arena,
			  instruction_list *instructions)
{
	size_t size = 0;
	const uint8_t *image = dso_image(dso, &size);
	struct reader header = reader_over(image, size);
	uint64_t base, target;
	csh handle = 0;

	reader_seek(&header, offsetof(Elf64_Ehdr, e_machine));

	uint16_t machine = reader_u16(&header);

	if (header.failed || end > size || !dso_offset_to_address(dso, start, &base))
		return error_new("the code of %s is in no file, so it cannot be disassembled",
				 dso_identity(dso)->name);
	if (end - start > LONGEST_FUNCTION)
		return error_new("the function is over 1 MiB long, so it is not disassembled");
	TRY(open_capstone(machine, &handle));

	cs_insn *decoded = cs_malloc(handle);

	for (uint64_t offset = start; decoded && offset < end;) {
		struct instruction instruction = {.offset = offset,
						  .address = base + offset - start};
		const uint8_t *code = image + offset;
		size_t left = end - offset;
		uint64_t address = instruction.address;

		if (cs_disasm_iter(handle, &code, &left, &address, decoded)) {
			instruction.size = decoded->size;
			instruction.mnemonic = arena_strdup(arena, decoded->mnemonic);
			instruction.operands = arena_strdup(arena, decoded->op_str);
			instruction.flow = flow_of(handle, machine, decoded);
		} else {
			describe_unknown(machine, image + offset, end - offset, &instruction);
		}
		if (instruction.flow && direct_target(machine, decoded->detail, &target) &&
		    dso_address_to_offset(dso, target, &target))
			instruction.target = target;
		vec_push(instructions, instruction);
		offset += instruction.size;
	}
	if (decoded)
		cs_free(decoded, 1);
	cs_close(&handle);
	return NULL;
}

#else

struct error *disassemble(const struct dso *dso, uint64_t start, uint64_t end, struct arena *arena,
			  instruction_list *instructions)
{
	(void)dso, (void)start, (void)end, (void)arena, (void)instructions;
	return error_new("this build cannot disassemble; install libcapstone-dev and build again");
}

#endif
