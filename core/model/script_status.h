/* Whether a sample has its script frames, or why not. The words are part of the output formats. */
#pragma once

#include <stdbool.h>

enum script_status {
	SCRIPT_NONE, /* it ran no script, or none was looked for */
	SCRIPT_READ,
	SCRIPT_PARTLY_NAMED, /* some of its frames are marked as unknown */
	SCRIPT_TOO_DEEP,     /* it has only the innermost ones */

	/* It ran a script, and has none of its frames. */
	SCRIPT_DENIED,
	SCRIPT_UNKNOWN_VERSION,
	SCRIPT_NOT_RECORDED,
	SCRIPT_STARTING,
	SCRIPT_NO_READER,
	SCRIPT_READ_LATE,
	SCRIPT_LOST,
	SCRIPT_INCONSISTENT,
	SCRIPT_EXITED,
	SCRIPT_NO_STACK_COPY,
	SCRIPT_STATUS_COUNT,
};

static inline bool script_is_missing(enum script_status status)
{
	return status > SCRIPT_TOO_DEEP;
}

/* "read", or the reason. */
const char *script_status_name(enum script_status status);
bool script_status_parse(const char *name, enum script_status *status);
