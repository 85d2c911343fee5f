/* Finds what refers to a module's code objects in CPython 3.8 to 3.10, since they point to nothing.
 */
#pragma once

#include "core/runtime/python/python_objects_private.h"

#define CONSTANTS_MAX 1024 /* of one code object; any more are not read */

/*
 * Adds the code that a module's globals lead to, to `objects->owners`. False if it did not search:
 * they were searched a moment ago, or searches have taken too much of this thread's time.
 */
bool python_search_owners(struct python_objects *objects, uint64_t globals);
