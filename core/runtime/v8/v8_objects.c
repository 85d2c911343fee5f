#include "core/runtime/v8/v8_objects.h"

#include "core/runtime/script_text.h"

#define MAP_TYPE 12
#define CACHED_TYPES_MAX 4096
#define BYTE_ARRAY_MAX MIB
#define NAME_LENGTH_MAX 4096

/* A string's type has these bits. */
#define FIRST_NON_STRING 0x80
#define STRING_FORM 0x07
#define STRING_ONE_BYTE 0x08
#define STRING_UNCACHED 0x10 /* an external one whose characters only C++ code can find */

enum string_form {
	STRING_SEQUENTIAL,
	STRING_PAIR,
	STRING_EXTERNAL,
	STRING_SLICE,
	STRING_FORWARD = 5,
};

#define STRING_FIRST 16	 /* its characters, or the first or only string that it refers to */
#define STRING_SECOND 24 /* the second, a slice's start, or the address of external characters */
#define STRING_PARTS_MAX 1024

int32_t v8_map_type(struct v8_process *process, uint64_t map)
{
	if (!v8_is_object(map))
		return V8_NO_TYPE;

	/* The maps of the objects that are read here are never moved or freed. */
	uint64_t known = map_get(&process->types, map);

	if (known)
		return (int32_t)known - 1;

	uint64_t meta = v8_field(process, map, 0);

	/* A moved object starts with its new address, which could pass for a map. */
	if (!v8_is_object(meta) ||
	    (v8_field32(process, meta, MAP_TYPE) & 0xffff) !=
		    (v8_field32(process, v8_field(process, meta, 0), MAP_TYPE) & 0xffff))
		return V8_NO_TYPE;

	uint16_t type = (uint16_t)v8_field32(process, map, MAP_TYPE);

	if (process->types.count == CACHED_TYPES_MAX)
		map_free(&process->types);
	map_put(&process->types, map, type + 1U);
	return type;
}

int32_t v8_type(struct v8_process *process, uint64_t object)
{
	return v8_is_object(object) ? v8_map_type(process, v8_field(process, object, 0))
				    : V8_NO_TYPE;
}

uint64_t v8_array_length(struct v8_process *process, uint64_t array)
{
	return (uint32_t)v8_small_integer(v8_field(process, array, V8_ARRAY_LENGTH));
}

uint64_t v8_element(struct v8_process *process, uint64_t array, uint64_t index)
{
	if (!v8_is_object(array) || index >= v8_array_length(process, array))
		return 0;
	return v8_field(process, array, V8_ARRAY_DATA + 8 * index) & ~V8_WEAK_TAG;
}

struct buffer v8_bytes(struct v8_process *process, uint64_t array)
{
	const struct v8_constants *is = &process->layout.is;
	int32_t type = v8_type(process, array);
	uint64_t data =
		type == is->bytecode_type ? process->layout.at.bytecode_data : V8_ARRAY_DATA;

	if (type != is->bytecode_type && type != is->byte_array_type &&
	    type != is->trusted_byte_array_type)
		return (struct buffer){0};

	size_t size = v8_array_length(process, array);

	if (size > BYTE_ARRAY_MAX)
		return (struct buffer){0};

	struct buffer bytes = {xmalloc(size + 1), size, size + 1};

	if (!target_read(&process->stepped.memory, array - V8_HEAP_TAG + data, bytes.data, size))
		buffer_free(&bytes);
	return bytes;
}

static bool read_units(struct v8_process *process, uint64_t address, bool is_narrow, size_t count,
		       uint16_t *units)
{
	const uint8_t *narrow = (const uint8_t *)units;

	if (!target_read(&process->stepped.memory, address, units, is_narrow ? count : 2 * count))
		return false;
	while (is_narrow && count--)
		units[count] = narrow[count];
	return true;
}

/* A stretch of a string, and where it goes in the result. */
struct string_part {
	uint64_t string;
	size_t start, count, to;
};

typedef VEC(struct string_part) part_list;

static void split_pair(struct v8_process *process, struct string_part part, part_list *left)
{
	uint64_t first = v8_field(process, part.string, STRING_FIRST);
	size_t length = v8_field32(process, first, V8_STRING_LENGTH);
	size_t count = MIN(part.count, length - MIN(length, part.start));

	if (count)
		vec_push(left, (struct string_part){first, part.start, count, part.to});
	if (count < part.count)
		vec_push(left, (struct string_part){v8_field(process, part.string, STRING_SECOND),
						    part.start + count - length, part.count - count,
						    part.to + count});
}

static bool read_part(struct v8_process *process, struct string_part part, uint16_t *units,
		      part_list *left)
{
	int32_t type = v8_type(process, part.string);
	bool is_narrow = type & STRING_ONE_BYTE;
	uint64_t characters = part.string - V8_HEAP_TAG + STRING_FIRST;

	if (type < 0 || type >= FIRST_NON_STRING ||
	    part.start + part.count > v8_field32(process, part.string, V8_STRING_LENGTH))
		return false;
	switch (type & STRING_FORM) {
	case STRING_EXTERNAL:
		characters =
			type & STRING_UNCACHED ? 0 : v8_field(process, part.string, STRING_SECOND);
		__attribute__((fallthrough));
	case STRING_SEQUENTIAL:
		return read_units(process, characters + (is_narrow ? 1 : 2) * part.start, is_narrow,
				  part.count, units + part.to);
	case STRING_PAIR:
		split_pair(process, part, left);
		return true;
	case STRING_SLICE:
		part.start +=
			(uint32_t)v8_small_integer(v8_field(process, part.string, STRING_SECOND));
		__attribute__((fallthrough));
	case STRING_FORWARD:
		part.string = v8_field(process, part.string, STRING_FIRST);
		vec_push(left, part);
		return true;
	default:
		return false;
	}
}

bool v8_string(struct v8_process *process, uint64_t string, size_t limit, utf16_text *text)
{
	int32_t type = v8_type(process, string);

	if (type < 0 || type >= FIRST_NON_STRING)
		return false;

	size_t length = v8_field32(process, string, V8_STRING_LENGTH);
	autovec part_list left = {0};

	if (length > limit)
		return false;
	vec_reserve(text, length);
	if (length)
		vec_push(&left, (struct string_part){string, 0, length});
	for (int parts = 0; left.count; parts++)
		if (parts == STRING_PARTS_MAX ||
		    !read_part(process, left.items[--left.count], text->items, &left))
			return false;
	text->count = length;
	return true;
}

void utf16_add(struct buffer *utf8, const uint16_t *units, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		uint32_t character = units[i];

		if (character >> 10 == 0xd800 >> 10 && i + 1 < count &&
		    units[i + 1] >> 10 == 0xdc00 >> 10)
			character = 0x10000 + (character % 1024 << 10) + units[++i] % 1024;
		script_text_add(utf8, &character, sizeof(character), sizeof(character));
	}
}

bool v8_add_name(struct v8_process *process, uint64_t string, struct buffer *utf8)
{
	autovec utf16_text text = {0};

	if (!v8_string(process, string, NAME_LENGTH_MAX, &text))
		return false;
	utf16_add(utf8, text.items, text.count);
	return true;
}
