/* The notices of tui/cli, core/profile/query, core/format/report and core/format/folded. */
#include "tui/notices/wording.h"

#define LOWER_RATE "lower the rate with -F or -c"
#define RECORD_AGAIN "record again at a lower rate"

const struct wording cli_wordings[] = {
	{"command-runs-as-root", "the command runs as root; --as {} would run it as you"},
	{"file-has-no-samples", "{} holds no samples"},
	{"events-silent", "no samples of {}: {}"},
	{"many-events-silent", "no samples of {} and {} more: {}"},
	{"frame-pointer-stacks-cut", "most stacks are cut, as code without frame pointers ends the "
				     "kernel's chain; leave out --call-graph fp"},

	{"loss-discarded", "the kernel discarded {count} samples itself, though no ring was full"},
	{"loss-ring-full", "the kernel lost {count} records because a ring was full; " LOWER_RATE},
	{"file-loss-ring-full",
	 "the kernel lost {count} records because a ring was full; " RECORD_AGAIN},
	{"loss-queue-full",
	 "{count} samples were dropped because unwinding fell behind; " LOWER_RATE},
	{"file-loss-queue-full",
	 "{count} samples were dropped because unwinding fell behind; " RECORD_AGAIN},
	{"loss-throttled",
	 "the kernel throttled sampling {count} times, so some time is missing; " LOWER_RATE},
	{"file-loss-throttled",
	 "the kernel throttled sampling {count} times, so some time is missing; " RECORD_AGAIN},

	{"format-shows-one-event", "{} shows one event, {}; -e picks another of: {}"},
	{"window-has-no-samples", "no samples lie in that time: the profile is {seconds} s long; "
				  "widen --from, --to or --window"},
	{"filters-match-nothing", "no match: none of the {count} samples passes the filters"},
	{"weight-field-is-zero", "nothing to weigh: no sample has a field '{}' above zero"},
	{"pattern-too-complex", "the pattern '{}' is too complex for some names, which count as "
				"not matching; simplify it"},
	{"library-is-hidden", "--own-code, --no-kernel or --hide folded away every function of the "
			      "library that --dso chose"},

	{"baseline-ignored", "--base is ignored: only text, svg and json show a comparison"},
	{"baseline-no-match", "no sample of the baseline passes the filters, so all seems new"},
	{"baseline-other-event", "the baseline has no event {}, so its {} is compared instead"},
	{"baseline-own-code", "folded text names no libraries, so own code is not the same on both "
			      "sides, and some changes are false"},

	{"folded-fraction", "{}: weights with a fraction, such as {} on line {}, are rounded; "
			    "scale them up to keep the precision"},
	{"folded-truncated", "{} is cut off in line {}; the rest was read"},
	{"folded-latin1", "{}: lines that are not UTF-8, such as line {}, are read as Latin-1"},
	{"folded-two-numbers", "{}: every line ends in two numbers, and only the last is taken as "
			       "its weight; to compare two profiles, give one to --base"},
	{0},
};
