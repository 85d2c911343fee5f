/*
 * By default the compilers record the inlined methods only at safepoints: calls, and polls in
 * loops. The next record in the code is often that of a branch which never runs, and would show a
 * call that the program cannot make. So this follows the code from the instruction to each
 * safepoint that can come next, and keeps the methods that all of those are in.
 */
#include "core/runtime/hotspot/hotspot_scopes.h"

#include "core/runtime/hotspot/hotspot_methods.h"
#include "unwind/arch/x86_flow.h"

#define SCOPE_HEAD_MAX 15 /* three numbers: the caller's offset, the method and the index */
#define SEARCH_INSTRUCTIONS_MAX 1024
#define SEARCH_BRANCHES_MAX 64
#define SEARCH_SAFEPOINTS_MAX 16
#define SEARCH_WINDOW 256

static const struct script_scope *read_scopes(struct hotspot_process *process,
					      const struct code_blob *blob, uint32_t offset)
{
	struct script_scope scopes[INLINED_SCOPES_MAX];
	size_t count = 0;

	while (offset) {
		uint8_t bytes[SCOPE_HEAD_MAX];
		struct reader head = reader_over(bytes, sizeof(bytes));
		uint64_t address;

		if (count == ARRAY_SIZE(scopes) ||
		    !hotspot_read_in_blob(process, blob, blob->scopes + offset, bytes,
					  sizeof(bytes)))
			return NULL;
		offset = hotspot_read_number(process, &head);

		/* Both of these count from 1. Index 0 is the method's entry. */
		uint64_t number = hotspot_read_number(process, &head);
		uint32_t index = hotspot_read_number(process, &head);

		hotspot_read_in_blob(process, blob, blob->metadata + 8 * (number - 1), &address, 8);

		const struct java_method *method = hotspot_method(process, address);

		if (!method || (index > method->bytecode_size && !method->is_native) ||
		    (!offset && address != blob->method))
			return NULL;
		scopes[count++] = (struct script_scope){
			method->function,
			.line = hotspot_method_line(process, method, index - (index > 0))};
	}
	return scope_table_chain(&process->stepped.scopes, scopes, count);
}

static const struct script_scope *recorded_scope(struct hotspot_process *process,
						 const struct code_blob *blob, uint32_t offset)
{
	uint64_t key = hash_combine((uintptr_t)blob, offset);
	const struct script_scope *scope = map_get_pointer(&process->recorded_scopes, key);

	if (!scope && (scope = read_scopes(process, blob, offset)))
		map_put_pointer(&process->recorded_scopes, key, scope);
	return scope;
}

/* The compiled method alone. Only its entry has a known line. */
static const struct script_scope *own_scope(struct hotspot_process *process,
					    const struct code_blob *blob, bool is_entry)
{
	const struct java_method *method = hotspot_method(process, blob->method);

	if (!method)
		return NULL;
	return scope_table_scope(&process->stepped.scopes, method->function,
				 is_entry ? hotspot_method_line(process, method, 0) : 0, NULL);
}

struct safepoint {
	uint32_t scope;
	uint64_t after_poll; /* where the code goes on, if it is a poll; otherwise 0 */
};

struct flow_search {
	struct hotspot_process *process;
	const struct code_blob *blob;
	uint64_t goal; /* an instruction to look out for, or 0 */
	bool reached_goal;
	bool may_leave; /* some path returns, or could not be followed */

	uint64_t starts[SEARCH_BRANCHES_MAX];
	struct safepoint safepoints[SEARCH_SAFEPOINTS_MAX];
	size_t start_count, safepoint_count, instructions;

	uint8_t window[SEARCH_WINDOW];
	uint64_t window_start, window_end;
};

static void add_start(struct flow_search *search, uint64_t address)
{
	for (size_t i = 0; i < search->start_count; i++)
		if (search->starts[i] == address)
			return;
	if (search->start_count < SEARCH_BRANCHES_MAX)
		search->starts[search->start_count++] = address;
	else
		search->may_leave = true;
}

static void add_safepoint(struct flow_search *search, struct safepoint safepoint)
{
	for (size_t i = 0; i < search->safepoint_count; i++)
		if (search->safepoints[i].scope == safepoint.scope)
			return;
	if (search->safepoint_count < SEARCH_SAFEPOINTS_MAX)
		search->safepoints[search->safepoint_count++] = safepoint;
	else
		search->may_leave = true;
}

/* Empty outside the method's own code. */
static struct code code_at(struct flow_search *search, uint64_t pc)
{
	const struct code_blob *blob = search->blob;

	if (pc < blob->code || pc >= blob->stubs || pc >= blob->code_end)
		return (struct code){0};
	if (pc < search->window_start ||
	    MIN(pc + X86_INSTRUCTION_MAX, blob->code_end) > search->window_end) {
		search->window_start = pc;
		search->window_end = MIN(pc + SEARCH_WINDOW, blob->code_end);
		hotspot_read_in_blob(search->process, blob, pc, search->window,
				     search->window_end - pc);
	}
	return (struct code){search->window + (pc - search->window_start), 0,
			     search->window_end - pc, pc};
}

/* Such a call is on a path that has never run, and does not return. */
static bool deoptimizes(struct hotspot_process *process, uint64_t callee)
{
	const struct code_blob *blob = callee ? hotspot_blob_at(process, callee) : NULL;

	return blob && blob->kind == BLOB_DEOPTIMIZER;
}

/* Whether the path ends at this instruction. A call's record is at its end, a poll's at its start.
 */
static bool ends_at_safepoint(struct flow_search *search, const struct code *code,
			      const struct x86_instruction *instruction)
{
	uint64_t next = code->address + instruction->size;
	bool is_call = instruction->flow == X86_CALL;

	if (!is_call && !hotspot_may_be_poll(code))
		return false;

	struct pc_desc record =
		hotspot_pc_desc(search->process, search->blob, is_call ? next : code->address);

	if (record.is_exact && !(is_call && deoptimizes(search->process, instruction->target)))
		add_safepoint(search, (struct safepoint){record.scope, is_call ? 0 : next});
	return record.is_exact;
}

static void follow(struct flow_search *search, uint64_t pc)
{
	for (;;) {
		struct code code = code_at(search, pc);
		struct x86_instruction instruction = x86_decode(code.at, code.after, pc);

		search->reached_goal |= pc == search->goal;
		if (!instruction.size || instruction.flow == X86_RETURN ||
		    search->instructions++ > SEARCH_INSTRUCTIONS_MAX) {
			search->may_leave = true;
			return;
		}
		if (instruction.flow == X86_TRAP || ends_at_safepoint(search, &code, &instruction))
			return;
		pc += instruction.size;
		if (instruction.flow == X86_BRANCH)
			add_start(search, pc);
		if (instruction.flow == X86_BRANCH || instruction.flow == X86_JUMP) {
			add_start(search, instruction.target);
			return;
		}
	}
}

static void search_from(struct flow_search *search, uint64_t pc)
{
	add_start(search, pc);
	for (size_t i = 0; i < search->start_count && !search->reached_goal; i++)
		follow(search, search->starts[i]);
}

/* Whether `pc` is in the loop of that poll, and so in the loop's method whatever else it leads to.
 */
static bool is_in_loop_of(const struct flow_search *outer, const struct safepoint *poll,
			  uint64_t pc)
{
	struct flow_search search = {outer->process, outer->blob, pc};

	if (poll->after_poll)
		search_from(&search, poll->after_poll);
	return search.reached_goal;
}

/* The methods that both are in. Where their lines differ, that of `first` is kept. */
static const struct script_scope *common_scope(const struct script_scope *first,
					       const struct script_scope *second)
{
	size_t first_depth = scope_depth(first), second_depth = scope_depth(second);

	for (; first_depth > second_depth; first_depth--)
		first = first->caller;
	for (; second_depth > first_depth; second_depth--)
		second = second->caller;
	while (first->caller &&
	       (first->caller != second->caller || first->function != second->function)) {
		first = first->caller;
		second = second->caller;
	}
	return first;
}

static const struct script_scope *
scope_between_safepoints(struct hotspot_process *process, const struct code_blob *blob, uint64_t pc)
{
	struct flow_search search = {process, blob};
	const struct script_scope *common = NULL, *loop = NULL;

	search_from(&search, pc);
	for (size_t i = 0; i < search.safepoint_count; i++) {
		const struct script_scope *scope =
			recorded_scope(process, blob, search.safepoints[i].scope);

		if (!scope)
			return NULL;
		common = common ? common_scope(common, scope) : scope;
		if ((search.may_leave || search.safepoint_count > 1) &&
		    scope_depth(scope) > scope_depth(loop) &&
		    is_in_loop_of(&search, &search.safepoints[i], pc))
			loop = scope;
	}
	while (search.may_leave && common && common->caller)
		common = common->caller;
	return loop ?: common ?: own_scope(process, blob, false);
}

static const struct script_scope *find_scope(struct hotspot_process *process,
					     const struct hotspot_site *site)
{
	const struct code_blob *blob = site->blob;

	if (site->state != FRAME_BUILT || blob->kind != BLOB_METHOD)
		return own_scope(process, blob, is_in_prologue(site->state));
	if (!site->has_debug_info && !process->has_exact_scopes)
		return scope_between_safepoints(process, blob, site->pc);

	struct pc_desc record = hotspot_pc_desc(process, blob, site->pc + !site->is_return);

	return record.scope ? recorded_scope(process, blob, record.scope)
			    : own_scope(process, blob, false);
}

const struct script_scope *hotspot_site_scope(struct hotspot_process *process,
					      struct hotspot_site *site)
{
	if (!site->scope) {
		const struct script_scope *scope = find_scope(process, site);

		site->scope = process->stepped.memory.is_gone ? NULL : scope;
		return scope ?: process->stepped.unknown;
	}
	return site->scope;
}
