#include "core/base/remote_memory.h"
#include "core/runtime/python/python_objects_private.h"
#include "core/runtime/script_text.h"

#define TEXT_LENGTH_MAX 1024
#define STATIC_TYPES_MAX 4096

/* A str's state, from `text_kind_shift` on. */
#define TEXT_UNIT_MASK 7

static const char *const kind_names[PYTHON_KIND_COUNT] = {
	[PYTHON_BYTES] = "bytes",
	[PYTHON_CELL] = "cell",
	[PYTHON_CLASSMETHOD] = "classmethod",
	[PYTHON_CODE] = "code",
	[PYTHON_DICT] = "dict",
	[PYTHON_FUNCTION] = "function",
	[PYTHON_INT] = "int",
	[PYTHON_METHOD] = "method",
	[PYTHON_MODULE] = "module",
	[PYTHON_PROPERTY] = "property",
	[PYTHON_STATICMETHOD] = "staticmethod",
	[PYTHON_STR] = "str",
	[PYTHON_TUPLE] = "tuple",
	[PYTHON_TYPE] = "type",
};

struct python_objects *python_objects_create(const struct python_layout *layout, uint32_t pid,
					     uint64_t runtime_address, uint64_t code_type_address)
{
	struct python_objects *objects = xnew(struct python_objects);

	objects->layout = layout;
	objects->pid = pid;
	objects->runtime = runtime_address;
	map_put(&objects->static_types, code_type_address, PYTHON_CODE + 1);
	return objects;
}

void python_objects_destroy(struct python_objects *objects)
{
	if (!objects)
		return;
	map_free(&objects->static_types);
	map_free(&objects->named_threads);
	map_free(&objects->owners.functions);
	map_free(&objects->owners.parents);
	map_free(&objects->owners.searches);
	free(objects);
}

bool python_read(const struct python_objects *objects, uint64_t address, void *bytes, size_t size)
{
	return !size || remote_read(objects->pid, address, bytes, size) == (ssize_t)size;
}

uint64_t python_read_word(const struct python_objects *objects, uint64_t address, size_t offset)
{
	uint64_t word;

	return address && python_read(objects, address + offset, &word, sizeof(word)) ? word : 0;
}

struct python_type_name python_type_name(const struct python_objects *objects, uint64_t type)
{
	struct python_type_name name = {0};
	uint64_t address = python_read_word(objects, type, objects->layout->in.type_name);

	if (address)
		remote_read(objects->pid, address, name.text, sizeof(name.text) - 1);
	return name;
}

enum python_kind python_kind_of_type(struct python_objects *objects, uint64_t type)
{
	uint64_t known = map_get(&objects->static_types, type);

	if (known)
		return known - 1;

	/* Anyone can name a class "dict", but only on the heap. */
	uint64_t flags = python_read_word(objects, type, objects->layout->in.type_flags);

	if (!flags || flags & TYPE_IS_ON_HEAP)
		return PYTHON_OTHER;

	struct python_type_name name = python_type_name(objects, type);
	enum python_kind kind = PYTHON_KIND_COUNT - 1;

	while (kind != PYTHON_OTHER && !same_text(name.text, kind_names[kind]))
		kind--;
	if (objects->static_types.count == STATIC_TYPES_MAX)
		map_free(&objects->static_types);
	if (name.text[0])
		map_put(&objects->static_types, type, kind + 1);
	return kind;
}

uint64_t python_member(const struct python_object *object, size_t offset)
{
	struct reader bytes = reader_over(object->bytes, object->size);

	reader_seek(&bytes, offset);
	return reader_u64(&bytes);
}

bool python_read_object(struct python_objects *objects, uint64_t address,
			struct python_object *object)
{
	ssize_t size =
		address ? remote_read(objects->pid, address, object->bytes, sizeof(object->bytes))
			: 0;

	object->size = (size_t)MAX(size, 0);
	object->type = python_member(object, objects->layout->at.object_type);
	object->kind = python_kind_of_type(objects, object->type);
	if (!object->type)
		object->size = 0;
	return object->type;
}

bool python_read_as(struct python_objects *objects, uint64_t address, enum python_kind kind,
		    struct python_object *object)
{
	return python_read_object(objects, address, object) && object->kind == kind;
}

size_t python_tuple_items(struct python_objects *objects, uint64_t address, uint64_t first,
			  uint64_t *items, size_t room)
{
	struct python_object tuple;

	if (!python_read_as(objects, address, PYTHON_TUPLE, &tuple))
		return 0;

	uint64_t length = python_member(&tuple, objects->layout->at.object_length);
	size_t count = first < length ? MIN(length - first, room) : 0;
	uint64_t start = address + objects->layout->in.tuple_items + first * POINTER_SIZE;

	return python_read(objects, start, items, count * POINTER_SIZE) ? count : 0;
}

bool python_read_text(struct python_objects *objects, uint64_t address, struct buffer *utf8)
{
	const struct python_offsets *at = &objects->layout->at;
	uint8_t characters[TEXT_LENGTH_MAX * sizeof(uint32_t)];
	struct python_object text;

	if (!python_read_as(objects, address, PYTHON_STR, &text))
		return false;

	uint64_t length = python_member(&text, at->object_length);
	uint64_t state = python_member(&text, at->text_state) >> at->text_kind_shift;
	unsigned unit = state & TEXT_UNIT_MASK;
	size_t start = state & TEXT_IS_ASCII ? at->text_ascii_data : at->text_wide_data;
	size_t size = length * unit;

	if (!(state & TEXT_IS_COMPACT) || length > TEXT_LENGTH_MAX ||
	    (unit != 1 && unit != 2 && unit != 4))
		return false;
	if (start + size <= text.size)
		memcpy(characters, text.bytes + start, size);
	else if (!python_read(objects, address + start, characters, size))
		return false;
	script_text_add(utf8, characters, size, unit);
	return true;
}

bool python_text_equals(struct python_objects *objects, uint64_t address, const char *utf8)
{
	autobuffer struct buffer text = {0};

	return python_read_text(objects, address, &text) && same_text(buffer_text(&text), utf8);
}
