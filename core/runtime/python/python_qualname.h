/* Qualified names for CPython 3.8 to 3.10, whose code objects have only a short one. */
#pragma once

#include "core/runtime/python/python_objects.h"

/*
 * Appends the name that 3.11 would give the code object, such as "Class.method" or
 * "outer.<locals>.inner". It ends in `short_name`. `globals` is the dict of a frame that ran the
 * code. False, with nothing appended, if the code cannot be reached from there or has been freed.
 * The first call for a module takes a few milliseconds. It also fails while such calls have used up
 * their share of the time: see python_search_owners.
 */
bool python_qualified_name(struct python_objects *objects, uint64_t globals, uint64_t code,
			   const char *short_name, struct buffer *name);
