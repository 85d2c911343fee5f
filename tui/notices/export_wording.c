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
	{0},
};
