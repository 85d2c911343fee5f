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

/* Every member is a uint16_t, so that the table's entries can be resolved in one loop. */
struct python_layout {
	uint16_t minor;
	uint16_t line_format;	  /* an enum python_line_format */
	uint16_t has_short_names; /* `code_name` lacks the class and the enclosing functions */
	uint16_t type_size;	  /* tp_basicsize */
	struct python_offsets at;
};

/*
 * `runtime` is the start of _PyRuntime in the file, where versions from 3.13 describe their own
 * layout. False if the version is unknown, or that description is not as expected.
 */
bool python_layout_find(unsigned minor, struct reader runtime, struct python_layout *layout,
			bool *is_free_threaded);
