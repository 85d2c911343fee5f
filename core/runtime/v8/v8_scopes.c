#include "core/runtime/v8/v8_scopes.h"

#include "core/runtime/v8/v8_maglev.h"

/* An entry for an inlined call: where the call is, and the callee's index in the literals. */
#define INLINING_SIZE 16
#define INLINING_FUNCTION 8

struct inlined_call {
	const struct v8_function *function;
	int32_t position;
};

/* Fills `calls`, innermost first, and returns their number; 0 on failure. */
static size_t read_calls(struct v8_process *process, uint64_t data, struct source_position source,
			 struct inlined_call *calls)
{
	uint64_t list = v8_element(process, data, process->layout.at.data_inlining);

	for (size_t count = 0; count < INLINED_SCOPES_MAX;) {
		int32_t position = source.position, literal = OUTERMOST_FUNCTION;
		bool is_outermost = source.inlining == NOT_INLINED;

		if (!is_outermost) {
			uint64_t entry = (uint64_t)source.inlining * INLINING_SIZE;

			if (entry >= v8_array_length(process, list))
				break;
			source = source_position_of(v8_field(process, list, V8_ARRAY_DATA + entry));
			literal = (int32_t)v8_field32(process, list,
						      V8_ARRAY_DATA + entry + INLINING_FUNCTION);
		}
		calls[count] = (struct inlined_call){v8_inlined_function(process, data, literal),
						     position};
		if (!calls[count++].function)
			break;
		if (is_outermost)
			return count;
	}
	return 0;
}

static const struct script_scope *positioned_scope(struct v8_process *process,
						   const struct v8_site *site)
{
	const struct v8_code *code = site->code;
	uint64_t pc = code->kind == V8_MAGLEV && site->is_return
			      ? v8_maglev_original_pc(process, code, site->pc)
			      : site->pc;
	struct source_position source =
		position_at(&code->positions, (uint32_t)(pc - site->is_return - code->start));
	struct inlined_call calls[INLINED_SCOPES_MAX];
	const struct script_scope *scope = NULL;

	for (size_t count = read_calls(
		     process, v8_field(process, code->object, process->layout.at.code_data), source,
		     calls);
	     count--;)
		scope = v8_scope_at(process, calls[count].function, calls[count].position, scope);
	return scope;
}

const struct script_scope *v8_optimized_scope(struct v8_process *process, struct v8_site *site)
{
	struct v8_code *code = site->code;

	if (likely(site->scope))
		return site->scope;
	if (!code->positions.count)
		code->positions =
			v8_read_positions(process, v8_field(process, code->object,
							    process->layout.at.code_positions));
	if (code->positions.count)
		site->scope = positioned_scope(process, site);
	else if (code->kind == V8_MAGLEV)
		site->scope = v8_maglev_scope(process, site);
	return site->scope;
}

const struct script_scope *v8_baseline_scope(struct v8_process *process, struct v8_site *site,
					     struct v8_function *function)
{
	if (likely(site->scope && site->function == function))
		return site->scope;

	autobuffer struct buffer sizes = v8_bytes(
		process, v8_field(process, site->code->object, process->layout.at.code_positions));
	autobuffer struct buffer bytecode = v8_bytes(process, function->bytecode);
	int32_t offset = v8_baseline_bytecode_offset(
		process, reader_over(sizes.data, sizes.size),
		reader_over(bytecode.data, bytecode.size),
		(uint32_t)(site->pc - site->is_return - site->code->start));

	site->function = function;
	site->scope = v8_bytecode_scope(process, function, offset, NULL);
	return site->scope;
}
