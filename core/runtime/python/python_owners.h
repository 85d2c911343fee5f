/* Finds what refers to each code object in CPython 3.8 to 3.10, where it names no owner. */
#pragma once

#include "core/runtime/python/python_objects_private.h"

#define CONSTANTS_MAX 1024 /* of one code object; any more are not read */

/*
 * Adds the code that a module's globals lead to, to `objects->owners`. False if it did not search:
 * they were searched a moment ago, or searches have taken too much of this thread's time.
 */
bool python_search_owners(struct python_objects *objects, uint64_t globals);
