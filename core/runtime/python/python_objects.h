/* Reads the objects of a CPython process while it runs. For the analyser thread only. */
#pragma once

#include "core/base/text.h"
#include "core/runtime/python/python_layout.h"

struct python_objects;

/* Reads nothing yet. The addresses are of _PyRuntime and PyCode_Type. `layout` is borrowed. */
never_null struct python_objects *python_objects_create(const struct python_layout *layout,
							uint32_t pid, uint64_t runtime_address,
							uint64_t code_type_address);
void python_objects_destroy(struct python_objects *objects); /* NULL is allowed */
