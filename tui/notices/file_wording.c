/* Notices about JSON profiles, and about several files. */
#include "tui/notices/wordings.h"

const struct wording file_wordings[] = {
	{"json-long-steps", "{} is so long that its times are kept in steps of {}"},
	{"speedscope-fractions", "{}: weights that are not whole numbers are rounded"},
	{"speedscope-has-only-order", "{} has the order of each thread's samples but not their "
				      "times, so the timeline leaves out the time between them"},
	{"cpuprofile-by-clock", "{}: V8 samples by the clock, so a blocking call counts as CPU "
				"time; {} in (idle) is left out"},
	{"sum-same-file", "{} is given more than once, and its samples count each time"},
	{"sum-overlap", "{} and {} cover the same time of one run, whose samples count twice"},
	{"sum-has-no-time", "{} has no times, so the sum has no timeline and no rates; to keep "
			    "them, open that file by itself"},
	{"sum-too-long",
	 "together the files are longer than nine years, so the sum has no timeline and no rates"},
	{"sum-gaps", "the {} that no file covers is left out of the timeline and of rates"},
	{"sum-end-to-end",
	 "{count} of the {count} files do not say when they began, so those come one after "
	 "another, in the order given; a rate is the average of their time"},
	{"sum-other-unit",
	 "the files have {} in different units, which are not added; one is now called {}"},
	{"sum-event-in-some", "{} is in only {count} of the {count} files{}; -e chooses an event"},
	{"sum-other-frequency", "the files sampled {} at different rates, so their times add up; "
				"folded text counts samples unless you give --weight period"},
	{"sum-latest-level",
	 "each file of a run has the whole level of {}, so it comes from only the latest, {}; what "
	 "is older counts as allocated at that file's start"},
	{"sum-latest-levels", "{} is the sum of the levels of {count} runs, each from its latest "
			      "file; what is older counts as allocated at that file's start"},
	{"sum-levels-added",
	 "{} is the sum of the levels in {count} files, taken to be of different hosts or "
	 "processes; if they are of one process, open only the latest"},
	{"sum-renumbered", "different runs have the same process or thread ids, so the later ones "
			   "are renumbered: {} of {} is now {}"},
	{"sum-no-meters", "the files are of different runs, so the meters of the machine and of "
			  "the target's memory are left out"},
	{"sum-interrupted", "interrupted: this is the sum of only a part of the files"},
	{0},
};
