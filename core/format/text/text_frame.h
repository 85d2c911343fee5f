/* One frame as perf, bcc and bpftrace print it, and the names that stacktop gives it. */
#pragma once

#include "core/base/arena.h"
#include "core/model/model.h"

/* What perf prints in place of an inlined function's library. */
#define INLINED_MARK "(inlined)"

struct printed_frame {
	uint64_t address;   /* 0 if there is none */
	const char *symbol; /* without its offset; "" if there is none */
	const char *path;   /* of its library; "" if there is none */
	enum code_kind kind;
	bool inlined;
};

/*
 * Each cuts up `text`, to which the frame then points. The first takes "ADDRESS [SYMBOL+0x1f]
 * [(PATH)]", and leaves the text alone if it returns false. The second takes "SYMBOL+31" or
 * "0xADDRESS".
 */
bool frame_parse_perf(char *text, struct printed_frame *frame);
struct printed_frame frame_parse_symbol(char *text);

/* Whether frame_parse_perf would take it. */
bool frame_has_address(const char *text);

/* These return what the same frame is called in perf.data. Text that is made goes in `arena`. */
struct library_info frame_library(const struct printed_frame *frame, struct arena *arena);
struct site_info frame_site(const struct printed_frame *frame, const char *library,
			    struct arena *arena);
