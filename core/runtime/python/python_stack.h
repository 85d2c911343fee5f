/* Puts a sample's Python frames between the native frames that run them. */
#pragma once

#include "core/runtime/python/python_process.h"

/* See `struct runtime`. */
void python_add_frames(struct runtime_process *process, const struct runtime_sample *sample,
		       struct script_stack *stack);
