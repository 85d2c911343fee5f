/* Steps the frames of HotSpot's generated code, which keeps no frame pointer. */
#pragma once

#include "core/runtime/hotspot/hotspot_process.h"

/* The process's layout and heaps must have been read. See `struct frame_stepper`. */
enum stack_status hotspot_step(struct hotspot_process *process, struct trace *trace,
			       struct trace_frame *frame);
