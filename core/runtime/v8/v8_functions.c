#include "core/runtime/v8/v8_functions.h"

#include "core/runtime/v8/v8_names.h"

#define SHARED_DATA 8
#define INTERPRETER_DATA_BYTECODE 8
#define DEBUG_INFO_FIELDS 6

#define SCRIPT_SOURCE 8
#define SCRIPT_NAME 16
#define SCRIPT_LINE_OFFSET 24
#define SCRIPT_ID 64
#define SOURCE_LENGTH_MAX (64 * MIB)
#define SCANNED_MAX (512 * MIB)

/* A ScopeInfo's optional parts follow its locals, in this order. */
#define SCOPE_LOCAL_COUNT 24
#define SCOPE_INLINE_NAMES_MAX 74 /* more are in one table */
#define SCOPE_HAS_CLASS_VARIABLE 0x400
#define SCOPE_HAS_NAME 0x3000
#define SCOPE_HAS_INFERRED_NAME 0x4000

/* Minified code has many functions on a line. */
#define USUAL_COLUMN_MAX 500

/* Before Node 22, a function that the debugger has touched has its script one step further on. */
static uint64_t script_object(struct v8_process *process, uint64_t shared)
{
	uint64_t holder = v8_field(process, shared, process->layout.at.shared_script);

	if (v8_type(process, holder) == process->layout.is.script_type)
		return holder;
	if (v8_field(process, holder, 8) != shared)
		return 0;
	for (uint64_t field = 2; field < DEBUG_INFO_FIELDS; field++)
		if (v8_type(process, v8_field(process, holder, 8 * field)) ==
		    process->layout.is.script_type)
			return v8_field(process, holder, 8 * field);
	return 0;
}

/* Objects move, so a script is known by its number, name and size. Each worker counts from 1. */
static const struct v8_script *read_script(struct v8_process *process, uint64_t object)
{
	struct arena *arena = &process->stepped.scopes.arena;
	uint64_t source = v8_field(process, object, SCRIPT_SOURCE);
	uint64_t name_string = v8_field(process, object, SCRIPT_NAME);
	autobuffer struct buffer name = {0};

	if (!v8_add_name(process, name_string, &name) &&
	    v8_type(process, name_string) == V8_NO_TYPE)
		return NULL;

	uint64_t key = hash_text(hash_combine(v8_field(process, object, SCRIPT_ID),
					      v8_field32(process, source, V8_STRING_LENGTH)),
				 name.data);
	struct v8_script *script = map_get_pointer(&process->scripts, key);
	autovec utf16_text text = {0};

	if (script)
		return script;
	if (v8_type(process, source) == V8_NO_TYPE || !has_room_for_tables(&process->stepped))
		return NULL;
	script = arena_alloc(arena, sizeof(*script));
	script->path = arena_strdup(arena, v8_script_path(name.data));
	script->line_offset = v8_small_integer(v8_field(process, object, SCRIPT_LINE_OFFSET));
	if (process->scanned < SCANNED_MAX && v8_string(process, source, SOURCE_LENGTH_MAX, &text))
		script->index = source_index_create(&text, arena);
	process->scanned += text.capacity;
	if (!script->index.line_count && !process->stepped.memory.is_gone)
		notice_info(process->stepped.notices, "node-source-unreadable", script->path);
	map_put_pointer(&process->scripts, key, script);
	return script;
}

static uint32_t line_at(const struct v8_script *script, int32_t position)
{
	uint32_t line = script ? source_line(&script->index, position) : 0;

	return line ? (uint32_t)MAX((int64_t)line + script->line_offset, 1) : 0;
}

/* Reads the name as written, or else the one that V8 took from an assignment, and the start. */
static bool read_scope_info(struct v8_process *process, uint64_t info, struct buffer *name,
			    int32_t *start)
{
	const struct v8_offsets *at = &process->layout.at;
	uint32_t flags = v8_field32(process, info, at->scope_flags);
	uint64_t locals = (uint32_t)v8_small_integer(v8_field(process, info, SCOPE_LOCAL_COUNT));
	uint64_t next =
		at->scope_locals + 8 * (locals + (locals > SCOPE_INLINE_NAMES_MAX ? 1 : locals) +
					!!(flags & SCOPE_HAS_CLASS_VARIABLE));
	uint64_t names[2] = {0};

	if (flags & SCOPE_HAS_NAME) {
		names[0] = v8_field(process, info, next);
		next += 16;
	}
	if (flags & SCOPE_HAS_INFERRED_NAME) {
		names[1] = v8_field(process, info, next);
		next += 8;
	}
	*start = v8_small_integer(v8_field(process, info, at->scope_start ?: next));
	for (size_t i = 0; i < ARRAY_SIZE(names) && !name->size; i++)
		if (v8_is_object(names[i]) && !v8_add_name(process, names[i], name) &&
		    v8_type(process, names[i]) == V8_NO_TYPE)
			return false;
	return true;
}

static char *full_name(const struct v8_function *function, const char *name)
{
	const struct source_index *index = &function->script->index;
	const char *class = source_class(index, function->start);
	uint32_t line = source_line(index, function->start);

	if (*name)
		return class && !same_text(class, name) && !strchr(name, '.')
			       ? xasprintf("%s.%s", class, name)
			       : xstrdup(name);
	if (function->start <= 0)
		return xstrdup("<module>");
	if (!line)
		return xasprintf("<anonymous>@%d", function->start);

	uint32_t column = (uint32_t)function->start - index->line_starts[line - 1] + 1;

	line = line_at(function->script, function->start);
	return column > USUAL_COLUMN_MAX ? xasprintf("<anonymous>:%u:%u", line, column)
					 : xasprintf("<anonymous>:%u", line);
}

static bool read_function(struct v8_process *process, struct v8_function *function)
{
	const struct v8_offsets *at = &process->layout.at;
	uint64_t info = v8_field(process, function->shared, at->shared_name);
	uint64_t script = script_object(process, function->shared);
	bool is_compiled = v8_type(process, info) == process->layout.is.scope_info_type;
	autobuffer struct buffer name = {0};

	if (!script) {
		if (!is_compiled && v8_add_name(process, info, &name) && name.size)
			function->name = scope_table_function(&process->stepped.scopes, name.data,
							      V8_BUILTIN_PATH);
		return !function->bytecode;
	}

	/* The first function of a script is its top level, which has no name. */
	bool is_top_level = v8_field32(process, function->shared, at->shared_literal_id) == 0;

	function->script = is_compiled ? read_script(process, script) : NULL;
	if (!function->script ||
	    (!is_top_level && !read_scope_info(process, info, &name, &function->start)))
		return false;

	autofree char *full = full_name(function, buffer_text(&name));

	function->name =
		scope_table_function(&process->stepped.scopes, full, function->script->path);
	return !process->stepped.memory.is_gone;
}

static uint64_t bytecode_of(struct v8_process *process, uint64_t shared)
{
	const struct v8_layout *layout = &process->layout;
	uint64_t data = v8_field(process, shared, SHARED_DATA);

	if (v8_type(process, data) == layout->is.code_type)
		data = v8_field(process, data, layout->at.code_data);
	if (v8_type(process, data) == layout->is.interpreter_data_type)
		data = v8_field(process, data, INTERPRETER_DATA_BYTECODE);
	return v8_type(process, data) == layout->is.bytecode_type ? data : 0;
}

/* A new function may get all the addresses of a freed one, but not its script's number. */
static uint64_t identity_of(struct v8_process *process, uint64_t shared)
{
	const struct v8_offsets *at = &process->layout.at;
	uint64_t script = v8_field(process, shared, at->shared_script);

	return hash_combine(hash_combine(v8_field(process, shared, at->shared_name), script),
			    v8_field(process, script, SCRIPT_ID) ^
				    v8_field32(process, shared, at->shared_literal_id));
}

struct v8_function *v8_function(struct v8_process *process, uint64_t shared)
{
	struct v8_function *function = map_get_pointer(&process->functions, shared);

	if (function && is_checked_for_sample(&process->stepped, function->checked))
		return function;

	struct v8_function new = {.shared = shared, .checked = process->stepped.memory.fresh};

	/* With no object there, the heap has been released since the sample, as before an exit. */
	if (v8_type(process, shared) != process->layout.is.shared_type)
		return v8_field(process, shared, 0) ? NULL : function;
	new.identity = identity_of(process, shared);

	/* Bytecode that is moved or dropped leaves another address in the function's data. */
	uint64_t data = v8_field(process, shared, SHARED_DATA);

	new.bytecode = function &&data == function->bytecode ? data : bytecode_of(process, shared);
	if (function && function->identity == new.identity) {
		function->checked = new.checked;
		function->bytecode = new.bytecode;
		return function;
	}
	if (!read_function(process, &new))
		return NULL;
	function = arena_copy(&process->stepped.scopes.arena, &new, sizeof(new));
	map_put_pointer(&process->functions, shared, function);
	return function;
}

const struct script_scope *v8_scope_at(struct v8_process *process,
				       const struct v8_function *function, int32_t position,
				       const struct script_scope *caller)
{
	return scope_table_scope(
		&process->stepped.scopes, function->name,
		line_at(function->script, position < 0 ? MAX(function->start, 0) : position),
		caller);
}

const struct script_scope *v8_bytecode_scope(struct v8_process *process,
					     struct v8_function *function, int32_t offset,
					     const struct script_scope *caller)
{
	if (!function->positions.count)
		function->positions =
			v8_read_positions(process, v8_field(process, function->bytecode,
							    process->layout.at.bytecode_positions));
	if (offset < 0 || !function->positions.count)
		return scope_table_scope(&process->stepped.scopes, function->name, 0, caller);
	return v8_scope_at(process, function,
			   position_at(&function->positions, (uint32_t)offset).position, caller);
}
