/* Reads V8's heap. An object is named by its tagged pointer, and any of them may have moved. */
#pragma once

#include "core/runtime/v8/v8_process.h"

#define V8_HEAP_TAG 1
#define V8_WEAK_TAG UINT64_C(2)
#define V8_ARRAY_LENGTH 8
#define V8_ARRAY_DATA 16
#define V8_STRING_LENGTH 12

static inline bool v8_is_object(uint64_t word)
{
	return word % 8 == V8_HEAP_TAG && word >> 56 == 0;
}

static inline int32_t v8_small_integer(uint64_t word)
{
	return (int32_t)(word >> 32);
}

static inline uint64_t v8_field(struct v8_process *process, uint64_t object, uint64_t offset)
{
	return target_word(&process->stepped.memory, object - V8_HEAP_TAG + offset);
}

static inline uint32_t v8_field32(struct v8_process *process, uint64_t object, uint64_t offset)
{
	return (uint32_t)target_number(&process->stepped.memory, object - V8_HEAP_TAG + offset, 4);
}

/* The instance type that a map describes, and that of an object; -2 if it is none. */
#define V8_NO_TYPE (-2)
int32_t v8_map_type(struct v8_process *process, uint64_t map);
int32_t v8_type(struct v8_process *process, uint64_t object);

uint64_t v8_array_length(struct v8_process *process, uint64_t array);

/* An element of a fixed array, weak or not; 0 if there is none. */
uint64_t v8_element(struct v8_process *process, uint64_t array, uint64_t index);

/* The bytes of a byte array or of bytecode, which the caller frees. Empty on failure. */
struct buffer v8_bytes(struct v8_process *process, uint64_t array);

typedef VEC(uint16_t) utf16_text;

/* Fills an empty text. False if it is no string, is longer than `limit`, or cannot be read. */
bool v8_string(struct v8_process *process, uint64_t string, size_t limit, utf16_text *text);
void utf16_add(struct buffer *utf8, const uint16_t *units, size_t count);

/* Appends a string that is short enough to be a name or a path. */
bool v8_add_name(struct v8_process *process, uint64_t string, struct buffer *utf8);
