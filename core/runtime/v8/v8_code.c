#include "core/runtime/v8/v8_code.h"

#include "core/base/clock.h"

#define CODE_ALIGNMENT 32
#define CODE_SIZE_MAX MIB
#define CODE_KIND_MASK 15
#define CHUNK_SIZE 256
#define IDENTITY_SIZE 64

/* Baseline code first calls a builtin, which builds its frame. */
#define BASELINE_PROLOGUE_MAX 32

/* An entry in the list of inlined calls: where the call is, and the callee's index in the literals. */
#define INLINING_SIZE 16
#define INLINING_FUNCTION 8
#define WRAPPER_SHARED 8

/* The header has pointers that differ for each code object, and the collector overwrites its map. */
static uint64_t read_identity(struct v8_process *process, uint64_t start)
{
	uint8_t bytes[IDENTITY_SIZE];

	target_read(&process->stepped.memory, start - process->layout.at.stream_size, bytes, sizeof(bytes));
	return hash_bytes(0, bytes, sizeof(bytes));
}

static bool is_current(struct v8_process *process, struct v8_code *code)
{
	if (code->is_gone || is_checked_for_sample(&process->stepped, code->checked))
		return !code->is_gone;

	uint64_t now = clock_now();

	if (read_identity(process, code->start) == code->identity)
		code->checked = now;
	else
		code->is_gone = !process->stepped.memory.is_gone;
	return !code->is_gone;
}

static bool is_stream_map(struct v8_process *process, uint64_t word)
{
	if (!process->stream_map && v8_is_object(word) && word >> 32 && word >> 47 == 0 &&
	    v8_map_type(process, word) == process->layout.is.stream_type)
		process->stream_map = word;
	return word && word == process->stream_map;
}

/* Nothing leads from an address to its object, so this searches backwards for a header. */
static uint64_t find_start(struct v8_process *process, uint64_t pc)
{
	uint64_t word;

	for (uint64_t start = pc - pc % CODE_ALIGNMENT; pc - start < CODE_SIZE_MAX; start -= CODE_ALIGNMENT) {
		if (!target_read(&process->stepped.memory, start - process->layout.at.stream_size, &word, sizeof(word)))
			break;
		if (is_stream_map(process, word))
			return start;
	}
	return 0;
}

static enum v8_code_kind kind_of(const struct v8_layout *layout, int32_t kind)
{
	if (kind == layout->at.regexp_kind)
		return V8_REGEXP;
	return kind == layout->is.baseline_kind ? V8_BASELINE
	       : kind > layout->is.baseline_kind ? V8_OPTIMIZED : V8_BUILTIN;
}

static struct v8_code *add_code(struct v8_process *process, uint64_t start)
{
	const struct v8_offsets *at = &process->layout.at;
	uint64_t stream = start - at->stream_size + V8_HEAP_TAG, checked = clock_now();
	uint64_t object = at->stream_code ? v8_field(process, stream, at->stream_code) : stream;
	uint32_t size = v8_field32(process, object, at->code_size);

	if (v8_type(process, object) != process->layout.is.code_type || size > CODE_SIZE_MAX)
		return NULL;

	struct v8_code *code = arena_alloc(&process->stepped.scopes.arena, sizeof(*code));

	*code = (struct v8_code){
		kind_of(&process->layout, v8_field32(process, object, at->code_flags) & CODE_KIND_MASK),
		start, start + size, object, .identity = read_identity(process, start), .checked = checked};
	map_put_pointer(&process->codes, start, code);
	for (uint64_t chunk = start / CHUNK_SIZE; chunk <= code->end / CHUNK_SIZE; chunk++)
		map_put_pointer(&process->code_chunks, chunk, code);
	return code;
}

static bool holds(struct v8_process *process, struct v8_code *code, uint64_t pc)
{
	return code && pc >= code->start && pc < code->end && is_current(process, code);
}

static struct v8_code *find_code(struct v8_process *process, uint64_t pc)
{
	struct v8_code *code = map_get_pointer(&process->code_chunks, pc / CHUNK_SIZE);

	if (holds(process, code, pc))
		return code;

	uint64_t start = find_start(process, pc);

	code = map_get_pointer(&process->codes, start);
	if (start && !(code && is_current(process, code)))
		code = add_code(process, start);
	return holds(process, code, pc) ? code : NULL;
}

struct v8_site *v8_site(struct v8_process *process, uint64_t pc, bool is_return, bool is_generated)
{
	uint64_t key = is_return ? pc : ~pc;
	struct v8_site *site = map_get_pointer(&process->sites, key);

	if (likely(site && (site->code ? is_current(process, site->code) : !is_generated)))
		return site;
	if (!site) {
		site = arena_alloc(&process->stepped.scopes.arena, sizeof(*site));
		map_put_pointer(&process->sites, key, site);
	}
	*site = (struct v8_site){is_generated ? find_code(process, pc - is_return) : NULL, pc, is_return};
	if (is_return)
		return site;
	if (site->code && site->code->kind == V8_BASELINE && pc - site->code->start < BASELINE_PROLOGUE_MAX)
		site->state = V8_FRAME_UNKNOWN;
	else
		site->state = v8_frame_state_at(&process->stepped.memory, pc);
	return site;
}

static struct v8_function *function_in(struct v8_process *process, uint64_t shared)
{
	if (v8_type(process, shared) == process->layout.is.shared_wrapper_type)
		shared = v8_field(process, shared, WRAPPER_SHARED);

	struct v8_function *function = v8_function(process, shared);

	return function && function->name ? function : NULL;
}

struct inlined_call {
	const struct v8_function *function;
	int32_t position;
};

/* Fills `calls`, innermost first, and returns their number; 0 on failure. */
static size_t read_calls(struct v8_process *process, const struct v8_code *code,
			 struct source_position source, struct inlined_call *calls)
{
	const struct v8_offsets *at = &process->layout.at;
	uint64_t data = v8_field(process, code->object, at->code_data);

	for (size_t count = 0; count < INLINED_SCOPES_MAX;) {
		uint64_t shared = v8_element(process, data, at->data_shared);
		int32_t position = source.position;
		bool is_outermost = source.inlining == NOT_INLINED;

		if (!is_outermost) {
			uint64_t list = v8_element(process, data, at->data_inlining);
			uint64_t entry = (uint64_t)source.inlining * INLINING_SIZE;
			int32_t literal = (int32_t)v8_field32(process, list, V8_ARRAY_DATA + entry + INLINING_FUNCTION);

			if (entry >= (uint32_t)v8_small_integer(v8_field(process, list, V8_ARRAY_LENGTH)))
				break;
			source = source_position_of(v8_field(process, list, V8_ARRAY_DATA + entry));
			if (literal >= 0)
				shared = v8_element(process, v8_element(process, data, at->data_literals), (uint64_t)literal);
		}
		calls[count] = (struct inlined_call){function_in(process, shared), position};
		if (!calls[count++].function)
			break;
		if (is_outermost)
			return count;
	}
	return 0;
}

static uint32_t offset_in_code(const struct v8_site *site)
{
	return (uint32_t)(site->pc - site->is_return - site->code->start);
}

const struct script_scope *v8_optimized_scope(struct v8_process *process, struct v8_site *site)
{
	struct v8_code *code = site->code;
	struct inlined_call calls[INLINED_SCOPES_MAX];

	if (likely(site->scope))
		return site->scope;
	if (!code->positions.count)
		code->positions = v8_read_positions(
			process, v8_field(process, code->object, process->layout.at.code_positions));
	if (!code->positions.count)
		return NULL;
	for (size_t count = read_calls(process, code, position_at(&code->positions, offset_in_code(site)), calls); count--;)
		site->scope = v8_scope_at(process, calls[count].function, calls[count].position, site->scope);
	return site->scope;
}

const struct script_scope *v8_baseline_scope(struct v8_process *process, struct v8_site *site,
					     struct v8_function *function)
{
	if (likely(site->scope && site->function == function))
		return site->scope;

	autobuffer struct buffer sizes =
		v8_bytes(process, v8_field(process, site->code->object, process->layout.at.code_positions));
	autobuffer struct buffer bytecode = v8_bytes(process, function->bytecode);

	site->function = function;
	site->scope = v8_bytecode_scope(process, function,
		v8_baseline_bytecode_offset(process, reader_over(sizes.data, sizes.size),
					    reader_over(bytecode.data, bytecode.size), offset_in_code(site)));
	return site->scope;
}
