/* Turns a frame of an instant reading into a function and a line. */
#pragma once

#include "core/runtime/python/python_process.h"

/* Sets the function and the line. False for a frame that the interpreter uses for itself. */
bool python_name_frame(struct python_process *process, struct code_table *codes,
		       const struct reading_frame *read, struct script_frame *frame);
