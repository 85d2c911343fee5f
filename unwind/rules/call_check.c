#include "unwind/rules/call_check.h"

#include "symbols/dso/eh_frame.h"
#include "symbols/dso/go_table.h"
#include "unwind/rules/rule.h"

#define JUMP_SEARCH_MAX (16 * KIB)

/* After following this many tail calls, assume that they can reach any function. */
#define TAIL_CALLS_MAX 8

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

	return code.at ? (struct code){code.at + 1, code.before + 1, code.after - 1,
				       code.address + 1}
		       : code;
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

/* A search for a path of tail calls from a call instruction to the callee. */
struct call_search {
	struct dso *caller, *callee;
	struct extent wanted; /* empty if the callee is another file, or has no known bounds */
	unsigned tail_calls;
};

/* A tail call happens only after the frame is popped, unlike a jump in a switch. */
static bool has_no_frame_at(struct dso *dso, uint64_t address)
{
	uint64_t offset;

	if (!dso_address_to_offset(dso, address, &offset))
		return false;

	struct rule rule = rule_find(dso, offset, false);

	return rule.form == RULE_SP && rule.cfa_offset == RETURN_ADDRESS_SIZE;
}

static enum call_evidence follow_call(struct call_search *search, uint64_t target);

static bool may_be_tail_call(struct call_search *search, const struct extent *from,
			     const struct jump *jump)
{
	struct code landing = code_at_address(search->caller, jump->target);
	struct extent next;

	if (!jump->target)
		return has_no_frame_at(search->caller, jump->address);
	if (!landing.at || (jump->target >= from->start && jump->target < from->end))
		return false;

	/* Most matches are not real jumps, and their targets are not the start of a function. */
	bool is_function_start =
		arch_is_stub(&landing) ||
		(function_around(search->caller, jump->target, &next)
			 ? next.start == jump->target
			 : search->caller == search->callee && !search->wanted.end);

	return is_function_start && has_no_frame_at(search->caller, jump->address) &&
	       (++search->tail_calls > TAIL_CALLS_MAX ||
		follow_call(search, jump->target) != CALL_IMPOSSIBLE);
}

static enum call_evidence follow_call(struct call_search *search, uint64_t target)
{
	struct dso *dso = search->caller;
	const struct extent *wanted = &search->wanted;
	struct code entry = code_at_address(dso, target);
	enum call_evidence evidence = CALL_IMPOSSIBLE;
	struct extent called;
	struct jump jump;
	bool is_known = entry.at && function_around(dso, target, &called);

	/*
	 * A library may call itself through its PLT, but a program does not. A function that is
	 * only an indirect jump resembles a stub, but has its own unwind entry, if any function
	 * has.
	 */
	if (arch_is_stub(&entry) && !(is_known && called.start == target))
		return wanted->end && !dso_is_library(dso) ? CALL_IMPOSSIBLE : CALL_POSSIBLE;
	if (!is_known)
		return CALL_POSSIBLE;
	if (wanted->end && called.start == wanted->start)
		return CALL_CERTAIN;
	for (size_t at = 0;
	     arch_next_jump(&entry, MIN(called.end - target, JUMP_SEARCH_MAX), &at, &jump);) {
		if (jump.target >= wanted->start && jump.target < wanted->end)
			return CALL_CERTAIN;
		if (evidence == CALL_IMPOSSIBLE && may_be_tail_call(search, &called, &jump))
			evidence = CALL_POSSIBLE;
	}
	return evidence;
}

enum call_evidence call_reaches(struct dso *caller, uint64_t call, struct dso *callee,
				uint64_t offset)
{
	struct code after = code_after(caller, call), inside = code_at_offset(callee, offset);
	struct call_search search = {caller, callee};
	uint64_t target;

	if (!after.at)
		return CALL_POSSIBLE;
	if (!arch_follows_call(&after, &target))
		return CALL_IMPOSSIBLE;
	if (!target || !inside.at)
		return CALL_POSSIBLE;
	if (caller == callee)
		function_around(callee, inside.address, &search.wanted);
	return follow_call(&search, target);
}
