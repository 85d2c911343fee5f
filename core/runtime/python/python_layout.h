/* Everything that differs between versions of CPython, as data. */
#pragma once

#include "core/base/reader.h"
#include "core/instant/read_plan.h"

#define PYTHON_VERSIONS "3.8 to 3.15"

enum python_line_format {
	LINES_LNOTAB,	 /* pairs of a step to the next line's start, and a change of line */
	LINES_RANGES,	 /* pairs of a range's length and a change of line */
	LINES_LOCATIONS, /* entries of varying size, with columns */
};

/* Where an instance keeps its attributes if its type has Py_TPFLAGS_MANAGED_DICT. */
enum python_attribute_form {
	ATTRIBUTES_UNMANAGED,	 /* the version has no such flag */
	ATTRIBUTES_TWO_POINTERS, /* `managed_values` or `managed_dict` is set */
	ATTRIBUTES_TAGGED,	 /* `managed_dict`, if odd, points one byte before the values */
	ATTRIBUTES_INLINE,	 /* the values follow the instance while they are valid */
};

/* Offsets that no instant read needs. An optional one is 0 in the versions that lack it. */
struct python_object_offsets {
	uint16_t interpreter_modules, module_dict;
	uint16_t type_name, type_flags, type_dict_offset, type_shared_keys;

	uint16_t dict_keys, dict_values;
	uint16_t keys_size, keys_count, keys_indices;

	/* Optional. With them, `keys_size` and `keys_index_size` are bytes that hold logarithms. */
	uint16_t keys_kind, keys_index_size;

	uint16_t values_items;
	uint16_t values_valid, values_capacity; /* only for ATTRIBUTES_INLINE */

	uint16_t attribute_form;	       /* an enum python_attribute_form */
	uint16_t managed_dict, managed_values; /* optional: distances before the instance */

	/* Only with `has_short_names`. */
	uint16_t object_references, type_base, type_dict, tuple_items;
	uint16_t function_code, function_globals, function_name, function_closure, function_dict;
	uint16_t code_flags, code_bytecode;
	uint16_t wrapper_target;     /* in a cell, method, classmethod or staticmethod */
	uint16_t property_functions; /* the getter, then the setter and the deleter */
};

/* Every member is a uint16_t, so that the table's entries can be resolved in one loop. */
struct python_layout {
	uint16_t minor;
	uint16_t line_format;	  /* an enum python_line_format */
	uint16_t has_short_names; /* `code_name` lacks the class and the enclosing functions */
	uint16_t type_size;	  /* tp_basicsize */
	struct python_offsets at;
	struct python_object_offsets in;
};

/*
 * `runtime` is the start of _PyRuntime in the file, where versions from 3.13 describe their own
 * layout. False if the version is unknown, or that description is not as expected.
 */
bool python_layout_find(unsigned minor, struct reader runtime, struct python_layout *layout,
			bool *is_free_threaded);
