/*
 * The compiler does make these names. That of nested code is a constant of the enclosing code. The
 * code of modules and of their classes is freed once it has run, so the rest are only in functions.
 */
#include "core/runtime/python/python_qualname.h"

#include "core/runtime/python/python_dict.h"
#include "core/runtime/python/python_owners.h"

#define BYTECODE_SIZE_MAX (64 * KIB)

/* Bits of co_flags, and opcodes, from 3.8 to 3.10. */
#define CODE_IS_FUNCTION 0x01 /* CO_OPTIMIZED */
#define CODE_IS_NESTED 0x10
#define OP_LOAD_CONST 100
#define OP_MAKE_FUNCTION 132
#define OP_EXTENDED_ARG 144

/* A freed object keeps its type, but its count is 0 or a pointer of the allocator's. */
static bool read_live(struct python_objects *objects, uint64_t address, enum python_kind kind,
		      struct python_object *object)
{
	if (!python_read_as(objects, address, kind, object))
		return false;

	uint64_t references = python_member(object, objects->layout->in.object_references);

	return references && references <= INT32_MAX;
}

static uint64_t constant_at(struct python_objects *objects, const struct python_object *code,
			    uint32_t index)
{
	uint64_t tuple = python_member(code, objects->layout->at.code_constants), constant;

	return python_tuple_items(objects, tuple, index, &constant, 1) ? constant : 0;
}

/* Looks for LOAD_CONST `code`; LOAD_CONST name; MAKE_FUNCTION. Returns the name, or 0. */
static uint64_t name_in_bytecode(struct python_objects *objects, const struct python_object *parent,
				 struct reader bytecode, uint64_t code)
{
	uint32_t argument = 0, older = 0, newer = 0;
	unsigned loads = 0;

	while (reader_left(&bytecode)) {
		uint8_t opcode = reader_u8(&bytecode);

		argument = argument << 8 | reader_u8(&bytecode);
		if (opcode == OP_EXTENDED_ARG)
			continue;
		if (opcode == OP_MAKE_FUNCTION && loads >= 2 &&
		    constant_at(objects, parent, older) == code)
			return constant_at(objects, parent, newer);
		loads = opcode == OP_LOAD_CONST ? loads + 1 : 0;
		older = newer;
		newer = argument;
		argument = 0;
	}
	return 0;
}

static uint64_t name_in_parent(struct python_objects *objects, uint64_t code)
{
	const struct python_layout *layout = objects->layout;
	struct python_object parent, bytes;

	if (!read_live(objects, map_get(&objects->owners.parents, code), PYTHON_CODE, &parent))
		return 0;

	uint64_t address = python_member(&parent, layout->in.code_bytecode);

	if (!python_read_as(objects, address, PYTHON_BYTES, &bytes))
		return 0;

	size_t size = MIN(python_member(&bytes, layout->at.object_length), BYTECODE_SIZE_MAX);
	autofree uint8_t *bytecode = xmalloc(size);

	if (!python_read(objects, address + layout->at.bytes_data, bytecode, size))
		return 0;
	return name_in_bytecode(objects, &parent, reader_over(bytecode, size), code);
}

/* functools.wraps gives a function the name of another. */
static bool is_wrapper(struct python_objects *objects, const struct python_object *function)
{
	uint64_t address = python_member(function, objects->layout->in.function_dict);
	struct python_dict attributes;
	uint32_t hint = 0;

	return address && (!python_dict_open(objects, address, &attributes) ||
			   python_dict_get_text(objects, &attributes, "__wrapped__", &hint));
}

static uint64_t name_in_function(struct python_objects *objects, uint64_t code)
{
	const struct python_object_offsets *in = &objects->layout->in;
	uint64_t address = map_get(&objects->owners.functions, code);
	struct python_object function;

	if (!read_live(objects, address, PYTHON_FUNCTION, &function) ||
	    python_member(&function, in->function_code) != code || is_wrapper(objects, &function))
		return 0;
	return python_member(&function, in->function_name);
}

static bool read_qualifying(struct python_objects *objects, uint64_t text, const char *short_name,
			    struct buffer *name)
{
	buffer_clear(name);
	if (!python_read_text(objects, text, name) || !ends_with(buffer_text(name), short_name))
		return false;

	size_t prefix = name->size - strlen(short_name);

	return !prefix || name->data[prefix - 1] == '.';
}

/* Uses the owners that are already known, after checking that they still own the code. */
static bool read_name(struct python_objects *objects, uint64_t address, const char *short_name,
		      struct buffer *name)
{
	struct python_object code;

	if (!read_live(objects, address, PYTHON_CODE, &code))
		return false;

	uint64_t flags = python_member(&code, objects->layout->in.code_flags);

	/* The body of a class starts by storing its first constant in __qualname__. */
	if (!(flags & CODE_IS_FUNCTION))
		return read_qualifying(objects, constant_at(objects, &code, 0), short_name, name);
	if (read_qualifying(objects, name_in_parent(objects, address), short_name, name))
		return true;

	/* A program may set __qualname__, as namedtuple does for its classes' shared code. */
	return read_qualifying(objects, name_in_function(objects, address), short_name, name) &&
	       !strstr(buffer_text(name), "<locals>.") == !(flags & CODE_IS_NESTED);
}

static bool is_code_named(struct python_objects *objects, uint64_t address, const char *short_name)
{
	struct python_object code;

	return read_live(objects, address, PYTHON_CODE, &code) &&
	       python_text_equals(objects, python_member(&code, objects->layout->at.code_name),
				  short_name);
}

bool python_qualified_name(struct python_objects *objects, uint64_t globals, uint64_t code,
			   const char *short_name, struct buffer *name)
{
	autobuffer struct buffer first = {0};
	autobuffer struct buffer second = {0};

	if (!objects->layout->has_short_names || !*short_name ||
	    !is_code_named(objects, code, short_name))
		return false;
	if (same_text(short_name, "<module>")) {
		buffer_add_text(name, short_name);
		return true;
	}
	if (!read_name(objects, code, short_name, &first) &&
	    !(python_search_owners(objects, globals) &&
	      read_name(objects, code, short_name, &first)))
		return false;

	/* The owner may have been freed halfway, and its memory used for other objects. */
	if (!read_name(objects, code, short_name, &second) || !same_text(first.data, second.data))
		return false;
	buffer_add(name, first.data, first.size);
	return true;
}
