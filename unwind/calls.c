#include "unwind/calls.h"

#include "symbols/eh_frame.h"
#include "symbols/go_table.h"

#define JUMP_SEARCH_MAX (16 * KIB)

struct code code_at_offset(const struct dso *dso, uint64_t offset)
{
	size_t size;
	uint64_t address;
	const uint8_t *image = dso_image(dso, &size);

	if (!image || offset >= size || !dso_offset_to_address(dso, offset, &address))
		return (struct code){0};
	return (struct code){
		.at = image + offset, .before = offset, .after = size - offset, .address = address};
}

struct code code_at_address(const struct dso *dso, uint64_t address)
{
	uint64_t offset;

	return dso_address_to_offset(dso, address, &offset) ? code_at_offset(dso, offset)
							    : (struct code){0};
}

struct code code_after(const struct dso *dso, uint64_t offset)
{
	struct code code = code_at_offset(dso, offset);

	if (!code.at)
		return code;
	return (struct code){.at = code.at + 1,
			     .before = code.before + 1,
			     .after = code.after - 1,
			     .address = code.address + 1};
}

bool function_around(struct dso *dso, uint64_t address, struct extent *function)
{
	struct eh_frame_entry entry;
	struct go_frame go;

	if (eh_frame_find(dso_eh_frame(dso), address, &entry))
		*function = (struct extent){entry.start, entry.end};
	else if (go_table_frame(dso_go_table(dso), address, &go))
		*function = (struct extent){go.start, go.end};
	else
		return false;
	return true;
}

enum call_evidence call_reaches(struct dso *caller, uint64_t call, struct dso *callee,
				uint64_t offset)
{
	struct code site = code_after(caller, call), inside = code_at_offset(callee, offset);
	struct extent called, wanted;
	uint64_t target;

	if (!site.at)
		return CALL_POSSIBLE;
	if (!arch_follows_call(&site, &target))
		return CALL_IMPOSSIBLE;

	struct code entry = code_at_address(caller, target);

	if (!target || !entry.at || !inside.at)
		return CALL_POSSIBLE;

	/* A library may call itself through its PLT, but a program does not. */
	if (arch_is_stub(&entry))
		return caller != callee || strstr(dso_identity(caller)->name, ".so")
			       ? CALL_POSSIBLE
			       : CALL_IMPOSSIBLE;
	if (caller != callee)
		return CALL_IMPOSSIBLE;
	if (!function_around(callee, inside.address, &wanted) ||
	    !function_around(caller, target, &called))
		return CALL_POSSIBLE;
	if (called.start == wanted.start ||
	    arch_jumps_into(&entry, MIN(called.end - target, JUMP_SEARCH_MAX), wanted.start,
			    wanted.end))
		return CALL_CERTAIN;
	return CALL_IMPOSSIBLE;
}
