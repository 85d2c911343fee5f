/* Notices about text that holds stacks. */
#include "tui/notices/wordings.h"

const struct wording text_input_wordings[] = {
	{"folded-fraction", "{}: weights with a fraction, such as {} on line {}, are rounded; "
			    "scale them up to keep the precision"},
	{"folded-truncated", "{} is cut off in line {}; the rest was read"},
	{"folded-latin1", "{}: lines that are not UTF-8, such as line {}, are read as Latin-1"},
	{"folded-two-numbers", "{}: every line ends in two numbers, and only the last is taken as "
			       "its weight; to compare two profiles, give one to --base"},
	{"folded-root-function", "{}: a first frame such as \"{}\" is taken as a function, since "
				 "it does not look like a thread's name"},
	{"folded-root-thread", "{}: a first frame such as \"{}\" is taken as a thread's name, and "
			       "has no row; if it is a function, add a name with sed 's/^/app;/'"},
	{"folded-bcc-delimiters",
	 "{}: frames named - and -- are taken as bcc's delimiters, before the kernel's frames and "
	 "the waker's; the numbers keep the tool's unit"},
	{"text-lines-skipped",
	 "{}: lines that are part of no stack were skipped: {count} in all, from line {}, \"{}\""},
	{"text-tool-lost", "{}: line {}: the tool that wrote it lost data: \"{}\""},
	{"perf-script-broken",
	 "{}: samples with a foreign line in their call chain were left out: {count} in all; save "
	 "perf script's output without its standard error"},
	{"perf-script-deltas", "{}: its times start at zero and go back and forth, so there is no "
			       "timeline and no rates; run perf script without --deltatime"},
	{"perf-script-early", "{}: samples from before the first one are placed at time zero: "
			      "{count} in all; give several recordings as separate files"},
	{"perf-script-maybe-cut",
	 "{}: call chains that do not reach main or a thread's start may be cut, but count as "
	 "whole, since the text does not say: {count} in all"},
	{"perf-script-no-pid", "{} has one id for each sample, so each thread counts as a process; "
			       "perf script -F +pid prints both"},
	{"perf-script-no-period", "{} has no periods for {}, so each sample counts as 1; perf "
				  "script -F +period prints them"},
	{"perf-script-payloads", "{}: the fields of tracepoints are not read from text; for --by "
				 "field: and --weight, open perf.data"},
	{"bcc-no-title", "{} lacks bcc's first line, so the unit of its numbers is not known: "
			 "profile counts samples, and offcputime microseconds"},
	{"bcc-missed-stacks", "{}: bcc had no room for some stacks, shown as [Missed ...]: {count} "
			      "in all; run it with a larger --stack-storage-size"},
	{"memleak-last-report", "{}: only memleak's last report, of {count}, is read, and it has "
				"only the largest stacks; memleak -T prints more"},
	{"bpftrace-assumed", "{}: bpftrace prints no units, so each map is an event of plain "
			     "numbers; a key's first text is taken as the thread's name, and its "
			     "other parts are fields, as in --by field:key2"},
	{"bpftrace-left-out",
	 "{}: entries of {}, such as that on line {}, are left out: a key needs a kstack, a ustack "
	 "or one of each, and a value that is a number of 0 or more"},
	{"bpftrace-printed-again", "{}: {} is printed more than once, and all is added up; that "
				   "counts twice unless the script clears the map"},
	{"bpftrace-order",
	 "{}: nothing shows which of a key's two stacks is the kernel's, so the first is taken"},
	{0},
};
