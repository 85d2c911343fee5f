/* Notices about reports, comparisons and the screen. */
#include "tui/notices/wordings.h"

const struct wording report_wordings[] = {
	{"command-runs-as-root", "the command runs as root; --as {} would run it as you"},
	{"file-has-no-samples", "{} holds no samples"},
	{"events-silent", "no samples of {}: {}"},
	{"frame-pointer-stacks-cut", "most stacks are cut, as code without frame pointers ends the "
				     "kernel's chain; leave out --call-graph fp"},

	{"cpu-time-missed", "{}% of CPU time not sampled: the kernel counted {} for the target, "
			    "and the samples cover {}"},
	{"loss-discarded", "the kernel discarded {count} samples itself, though no ring was full"},
	{"loss-ring-full", "the kernel lost {count} records because a ring was full; {}"},
	{"loss-queue-full", "{count} samples were dropped because unwinding fell behind; {}"},
	{"loss-throttled",
	 "the kernel throttled sampling {count} times, so some time is missing; {}"},

	{"format-shows-one-event", "{} shows one event, {}; -e picks another of: {}"},
	{"text-named-as-other",
	 "{} is written as plain text; for a browser end its name with .svg, "
	 "and for a profile with .pb.gz"},
	{"window-has-no-samples", "no samples lie in that time: the profile is {seconds} s long; "
				  "widen --from, --to or --window"},
	{"filters-match-nothing", "no match: none of the {count} samples passes the filters"},
	{"weights-divided", "the weights of {} add up to 2^63 or more, so each is divided by 10^{} "
			    "and rounded up; shares stay right"},
	{"sample-counts-saturated",
	 "the events' samples add up to 2^63 or more, so the counts below saturate at 2^63 - 1"},
	{"stacks-by-weight", "{} by weight: {}; the counts below are of samples"},
	{"field-missing", "no sample has a field '{}' (their fields: {}); 'stacktop events' lists "
			  "each tracepoint's"},
	{"field-missing-so-far",
	 "no sample so far has a field '{}'; 'stacktop events' lists each tracepoint's"},
	{"weight-field-is-zero", "nothing to weigh: no sample has a field '{}' above zero"},
	{"pattern-too-complex", "the pattern '{}' is too complex for some names, which count as "
				"not matching; simplify it"},
	{"library-is-hidden",
	 "--frames, --own-code, --no-kernel or --hide folded away every function of the "
	 "library that --dso chose"},

	{"baseline-ignored", "--base is ignored: only text, svg and json show a comparison"},
	{"baseline-no-match",
	 "no sample of the baseline passes the filters, so every function appears new"},
	{"baseline-other-event", "the baseline has no event {}, so its {} is compared instead"},
	{"baseline-period-assumed", "one profile has only counts of samples, so its amounts assume "
				    "that it was sampled at the other's rate"},
	{"baseline-incomplete", "the baseline lacks some of its samples, so its amounts are too "
				"low and growth is overstated; 'stacktop report' on it says why"},
	{"baseline-only-shares",
	 "the two events have no amounts in common, so their shares are compared"},
	{"baseline-own-code", "folded text names no libraries, so own code is not the same on both "
			      "sides, and some changes are false"},

	{"screen-saved", "Saved {}{}"},
	{"screen-save-failed", "Not saved: {}"},
	{"screen-downloads-skipped",
	 "the remaining downloads were skipped, so names may be missing"},
	{0},
};
