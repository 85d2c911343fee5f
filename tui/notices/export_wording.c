/* Notices about pprof and the other exports. */
#include "tui/notices/wordings.h"

const struct wording export_wordings[] = {
	{"recording-cut-off", "{} is cut off, as when its recorder was killed or still runs; "
			      "showing its complete samples"},
	{"pprof-cut-off", "{} is cut off; showing its complete samples"},
	{"pprof-negative-values", "{count} negative values were left out; to see a difference, "
				  "give the two profiles as FILE and --base FILE"},
	{"no-counts-to-weigh", "the file has no count of samples for {}, so --weight samples is "
			       "ignored and its own values are shown"},
	{"speedscope-order",
	 "speedscope's Time Order is right to the profile's slices of 100 ms. Time "
	 "with no samples takes no room there, so threads do not line up"},
	{"speedscope-no-order",
	 "this profile has no times, so speedscope's Time Order means nothing; "
	 "use Left Heavy or Sandwich"},
	{"annotation-incomplete", "{}: {}"},
	{"annotation-source-elsewhere", "if the source is elsewhere, annotate a saved profile with "
					"--symfs DIR, which looks for its path under DIR"},
	{"annotation-names-pending",
	 "debug information was still loading, so lines may be missing; "
	 "run it again"},
	{"annotation-no-assembly", "{} has no instructions to show, so its lines are shown"},
	{0},
};
