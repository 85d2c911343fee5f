#include "core/source/probe/entry.h"

#include "core/source/probe/exits.h"
#include "symbols/code/vector_instruction.h"
#include "symbols/dso/go_table.h"

/*
 * Many kernels check only the opcode, and mistake these vector instructions for a jump, a call, a
 * return, popf or nop. A probe on one, such as the vpbroadcastb that starts memset, would corrupt
 * the target. Returns its size, or 0 for an instruction that is safe.
 */
static size_t misread_size(struct dso *dso, uint64_t offset)
{
#ifdef __x86_64__
	static const uint8_t special[] = {0x90, 0x9a, 0x9d, 0xc2, 0xc3, 0xca,
					  0xcb, 0xe8, 0xe9, 0xea, 0xeb, 0xff};
	size_t size = 0;
	const uint8_t *image = dso_image(dso, &size);
	struct vector_instruction vector =
		vector_instruction_at(image + MIN(offset, size), size - MIN(offset, size));

	if (vector.opcode >> 4 == 7 || memchr(special, vector.opcode, sizeof(special)))
		return vector.size;
#endif
	(void)dso, (void)offset;
	return 0;
}

struct error *entry_plan_make(struct dso *dso, const struct found_symbol *function,
			      struct entry_plan *plan)
{
	struct function_code code = function_code_at(dso, function->address, function->size);
	autovec exit_list exits = {0};
	uint64_t skipped = 0, label;

	if (function->kind != SYMBOL_FUNCTION ||
	    !dso_address_to_offset(dso, function->address, &plan->offset))
		return error_usage("that is a variable, not a function: watch it with mem:");
	for (size_t size; (size = misread_size(dso, plan->offset + skipped));)
		skipped += size;
	plan->offset += skipped;

	bool decoded = function_find_exits(&code, &exits, &label);
	bool jumps_to_entry =
		code.size && label >= function->address && label <= function->address + skipped;

	/* A Go function restarts after its stack has grown, which is not a loop. */
	plan->is_in_loop = jumps_to_entry && !dso_go_table(dso);
	if (skipped && (!decoded || jumps_to_entry))
		return error_new("it starts with a vector instruction, on which the kernel's probe "
				 "may corrupt the target, and no later one is known to run once "
				 "a call: probe its caller");
	return NULL;
}
