/* How a walk ended. The words are part of the output formats. */
#pragma once

#include <stdbool.h>

enum stack_status {
	STACK_WHOLE,
	STACK_JOINED,
	STACK_COPY_ENDED,
	STACK_NO_UNWIND_INFO,
	STACK_BAD_FRAME,
	STACK_MAX_STACK,
	STACK_NO_USER_STACK,
	STACK_NO_MAPPING,
	STACK_OTHER_STACK,
	STACK_STATUS_COUNT,
};

static inline bool stack_is_cut(enum stack_status status)
{
	return status > STACK_JOINED;
}

/* "whole", "joined", or the reason for a cut. */
const char *stack_status_name(enum stack_status status);
bool stack_status_parse(const char *name, enum stack_status *status);

/* What happened and what the user can do about it; NULL for a whole stack. */
const char *stack_status_remedy(enum stack_status status);
