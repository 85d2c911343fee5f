/* The rules follow only sp and fp. Any other register is wherever an inner frame last saved it. */
#pragma once

#include "unwind/rules/inferred_rules.h"
#include "unwind/walk/trace.h"

bool register_in_sample(const struct trace *trace, unsigned number, uint64_t *value);

/*
 * The register's value in the trace's frame at `position`, where 0 is the leaf. Slow. One that the
 * ABI does not preserve is taken as unchanged: code that relies on it calls only such helpers.
 */
bool register_in_frame(struct trace *trace, uint32_t position, unsigned number, uint64_t *value);

/* The same for the frame that is being stepped. */
bool register_at_cursor(struct trace *trace, unsigned number, uint64_t *value);

static inline struct frame_site site_of_frame(const struct trace *trace,
					      const struct trace_frame *frame)
{
	return (struct frame_site){frame->dso,	     frame->offset, frame->pc,
				   frame->is_return, trace->map,    trace->time};
}
