/*
 * By default the compilers record the inlined methods only at calls, at polls in loops, and where a
 * check fails. The next record in the code is often that of a branch which never runs, and would
 * show a call that the program cannot make. So this finds each record that can come next, and keeps
 * the methods that all of those are in.
 */
#include "core/runtime/hotspot/hotspot_scopes.h"

#include "core/runtime/hotspot/hotspot_flow.h"
#include "core/runtime/hotspot/hotspot_methods.h"

#define SCOPE_HEAD_MAX 15 /* three numbers: the caller's offset, the method and the index */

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

/* A loop that proves short no longer goes back from its poll, but keeps that just after itself. */
static bool belongs_to_loop(struct hotspot_process *process, const struct code_blob *blob,
			    const struct next_record *record, uint64_t pc, bool is_in_loop)
{
	return hotspot_leads_to(process, blob, record->after, pc) ||
	       (is_in_loop && record->is_poll &&
		!hotspot_leads_to(process, blob, record->after, record->at));
}

static const struct script_scope *scope_between_records(struct hotspot_process *process,
							const struct code_blob *blob, uint64_t pc)
{
	struct next_records next = hotspot_next_records(process, blob, pc);
	const struct script_scope *common = NULL, *loop = NULL;
	bool is_certain = next.count == 1 && !next.may_leave && !next.may_repeat;

	/* A loop with no record of its own could be any method's, whatever comes after it. */
	bool has_evidence = !next.may_repeat;

	for (const struct next_record *record = next.records; record < next.records + next.count;
	     record++) {
		const struct script_scope *scope = recorded_scope(process, blob, record->scope);

		if (!scope)
			return NULL;
		common = common ? common_scope(common, scope) : scope;
		if (is_certain || (has_evidence && !record->is_poll) ||
		    !belongs_to_loop(process, blob, record, pc, next.may_repeat))
			continue;
		has_evidence = true;

		/* The instruction is in that poll's loop, and so in the loop's method. */
		if (record->is_poll && scope_depth(scope) > scope_depth(loop))
			loop = scope;
	}
	while (next.may_leave && common && common->caller)
		common = common->caller;
	if (!common || !has_evidence)
		return own_scope(process, blob, false);
	return loop ?: common;
}

static const struct script_scope *find_scope(struct hotspot_process *process,
					     const struct hotspot_site *site)
{
	const struct code_blob *blob = site->blob;

	if (site->state != FRAME_BUILT || blob->kind != BLOB_METHOD)
		return own_scope(process, blob, is_in_prologue(site->state));
	if (!site->has_debug_info && !process->has_exact_scopes)
		return scope_between_records(process, blob, site->pc);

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
