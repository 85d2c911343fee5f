/* The notices of core/profile and the analyser. */
#include "tui/notices/wording.h"

const struct wording profile_wordings[] = {
	{"around-short-calls", "--around: each call's time includes the probes' own, from a few to "
			       "tens of microseconds, which is much for calls this short"},
	{"around-untimed-calls",
	 "--around: {count} calls are counted but not timed, since no return was seen: they were "
	 "still running, left by an exception or a jump, or lost a sample"},
	{"capture-no-symbol",
	 "--capture: no process of the target has a global named '{}'; it must be a string or a "
	 "pointer to one, in a symbol table, and not thread-local"},
	{"capture-unreadable", "--capture: the memory of process {} may not be read: {}"},
	{"precise-sample-returned",
	 "some precise samples are of a function that had ended when the stack was taken: it is "
	 "shown under the function that ran by then"},
	{"unwind-options-unused", "--max-stack and --no-join control unwinding, so they change "
				  "nothing in a file of finished stacks"},
	{0},
};
