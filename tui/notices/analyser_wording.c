/* The analyser's notices. */
#include "tui/notices/wordings.h"

const struct wording analyser_wordings[] = {
	{"around-short-calls", "--around: each call's time includes the probes' own, from a few to "
			       "tens of microseconds, which is significant for calls this short"},
	{"around-untimed-calls",
	 "--around: {count} calls are counted but not timed, since no return was seen: they were "
	 "still running, left by an exception or a jump, or lost a sample. Per-call figures leave "
	 "them out, and other events from their entry on are under [no return seen], which may "
	 "include work done after they left"},
	{"around-untimed-charged",
	 "--around: {count} calls with no return had too many samples to set aside, so the other "
	 "events' per-call figures include some of theirs and are too high"},
	{"capture-no-symbol",
	 "--capture: no process of the target has a global named '{}'; it must be a string or a "
	 "pointer to one, in a symbol table, and not thread-local"},
	{"capture-unreadable", "--capture: the memory of process {} may not be read: {}"},
	{"scripts-denied", "no {} frames, since the memory of process {} may not be read: {}"},
	{"scripts-not-read",
	 "{} frames are not read: the stacks show only its interpreter's native code"},
	{"scripts-not-recorded",
	 "no {} frames, as perf does not record them; stacktop record does"},
	{"scripts-unknown-version",
	 "no frames of {} {}: stacktop reads the usual builds of {} (process {})"},
	{"scripts-second-runtime",
	 "no {} frames in process {}: only its first runtime is read, which is {}"},
	{"java-layout-unknown", "no Java frames in process {}, whose JVM does not describe {}"},
	{"java-no-counters", "process {} runs with -XX:-UsePerfData, so code that is unloaded just "
			     "after a sample may get the name of what replaces it"},
	{"node-baseline-lines",
	 "JavaScript functions that run as baseline code have no lines, since this Node is "
	 "stripped; install its debug package, or use the build from nodejs.org"},
	{"node-source-unreadable", "the functions of {} have no lines or classes, since its text "
				   "could not be read from the process"},
	{"java-inlining-approximate",
	 "Java records inlining only at calls and in loops, so the innermost line is approximate, "
	 "and a small inlined method may count as its caller; to be exact, start Java with "
	 "-XX:+UnlockDiagnosticVMOptions "
	 "-XX:+DebugNonSafepoints"},
	{"precise-sample-returned",
	 "some precise samples are of a function that had ended when the stack was taken: it is "
	 "shown under the function that ran by then"},
	{"unwind-options-unused", "--max-stack and --no-join control unwinding, so they change "
				  "nothing in a file of finished stacks"},
	{0},
};
