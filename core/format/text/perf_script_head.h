/*
 * Parses the line that begins a sample in perf script's text:
 *
 *     COMM PID/TID [CPU] MISC TIME: PERIOD EVENT: PAYLOAD ADDRESS SYMBOL (PATH)
 *
 * Any field may be missing, and COMM may have blanks, digits and colons. Where the shape of a field
 * does not show which it is, the width to which perf pads it does.
 */
#pragma once

#include "core/base/util.h"

/* perf pads an address to this width, with the blank before it. */
#define ADDRESS_WIDTH 17

/* The best evidence that a line is a sample's head, weakest first. Any line passes as a COMM. */
enum head_evidence {
	HEAD_NAME_ONLY,
	HEAD_HAS_EVENT,
	HEAD_HAS_TIME,
};

struct line_part {
	size_t start, length; /* the length is 0 if the field is missing */
};

struct perf_script_head {
	enum head_evidence evidence;
	struct line_part comm, event;
	bool has_tid, has_pid, has_period, has_payload;
	uint32_t pid, tid; /* 0 for perf's -1; with only one number, both are that */
	int32_t cpu;	   /* or -1 */
	uint64_t time;	   /* in nanoseconds; it stops at UINT64_MAX */
	uint64_t period;
	const char *frame; /* the rest of the line, if it is the sample's only frame; or NULL */
};

struct perf_script_head perf_script_parse_head(const char *line);

/* Cuts off the fields that follow the frames, such as registers. That may leave nothing. */
void perf_script_cut_last_fields(char *line);
