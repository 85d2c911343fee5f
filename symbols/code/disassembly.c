#include "symbols/code/disassembly.h"

#ifdef HAVE_CAPSTONE

/* Capstone 6 renamed ARM64 to AARCH64; this keeps the old names. */
#define CAPSTONE_AARCH64_COMPAT_HEADER
#include <capstone/capstone.h>

#include "core/base/reader.h"
#include "symbols/code/vector_instruction.h"

/* About 250,000 instructions. Anything longer is a data table or a wrong symbol. */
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

static void describe_unknown(uint16_t machine, const uint8_t *code, size_t left,
			     struct instruction *instruction)
{
	size_t size = machine == EM_AARCH64 ? MIN(left, 4) : vector_instruction_at(code, left).size;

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
