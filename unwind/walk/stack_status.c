#include "unwind/walk/stack_status.h"

#include <string.h>

#if defined(__x86_64__)
#define UNREAD_STACKS ""
#else
#define UNREAD_STACKS "; Go's are read only on x86-64"
#endif

static const struct {
	const char *name, *remedy;
} statuses[STACK_STATUS_COUNT] = {
	[STACK_WHOLE] = {"whole", NULL},
	[STACK_JOINED] =
		{"joined",
		 "the outer frames were read from the thread at the sample, or else "
		 "seen above the same functions in its other samples; --no-join turns this off"},
	[STACK_COPY_ENDED] = {"copy ended",
			      "the stack is deeper than the kernel's copy; try --call-graph "
			      "auto,65528, as root or as the target's parent"},
	[STACK_NO_UNWIND_INFO] = {"no unwind info", "this code has no unwind tables, and its "
						    "instructions could not be read or led to no "
						    "caller that could be confirmed; build it with "
						    "-fasynchronous-unwind-tables, or see "
						    "stacktop doctor -p"},
	[STACK_BAD_FRAME] = {"bad frame",
			     "the next frame made no sense, so the walk stopped rather than guess; "
			     "with --call-graph fp, use auto instead"},
	[STACK_MAX_STACK] = {"max-stack",
			     "the stack has more frames than allowed; raise --max-stack"},
	[STACK_NO_USER_STACK] = {"no user stack",
				 "the sample came with no user stack, as when a thread is starting "
				 "or exiting, or was recorded without a call graph"},
	[STACK_NO_MAPPING] =
		{"no mapping",
		 "no code is known at this address: the process's /proc/PID/maps could not be "
		 "read, or records of its mappings were lost; see stacktop doctor -p"},
	[STACK_OTHER_STACK] =
		{"other stack",
		 "the callers are on another stack, which was not read at this sample; reads start "
		 "after the first such samples, in a live run without --no-join or "
		 "--call-graph fp, as root or as the target's parent" UNREAD_STACKS},
};

const char *stack_status_name(enum stack_status status)
{
	return statuses[status].name;
}

bool stack_status_parse(const char *name, enum stack_status *status)
{
	for (enum stack_status candidate = 0; candidate < STACK_STATUS_COUNT; candidate++) {
		if (strcmp(name, statuses[candidate].name) == 0) {
			*status = candidate;
			return true;
		}
	}
	return false;
}

const char *stack_status_remedy(enum stack_status status)
{
	return statuses[status].remedy;
}
