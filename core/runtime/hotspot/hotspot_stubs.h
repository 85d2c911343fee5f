/* The frames of the code that HotSpot generates for itself. Most have no size on record. */
#pragma once

#include "core/runtime/hotspot/hotspot_caller.h"

/* Names the frame at the cursor, and finds its caller. Returns STEPPED, or why it cannot. */
enum stack_status hotspot_leave_stub(struct hotspot_process *process, struct trace *trace,
				     const struct hotspot_site *site, struct trace_frame *frame,
				     struct java_caller *caller);
