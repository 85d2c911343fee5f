/* The notices of core/format, the sinks and the session, and of the commands that write files. */
#include "tui/notices/wording.h"

const struct wording output_wordings[] = {
	{"recording-cut-off", "{} is cut off, as when its recorder was killed or still runs; "
			      "showing the samples that are whole"},
	{"pprof-cut-off", "{} is cut off; showing the samples that are whole"},
	{"pprof-negative-values", "{count} negative values were left out; to see a difference, "
				  "give the two profiles as FILE and --base FILE"},
	{"memory-cap-reached",
	 "memory reached its cap of {bytes}, so old samples keep only their thread's name and the "
	 "rarest of their stacks are merged; totals stay right. Raise it with --max-memory"},
	{"output-stays-roots", "{} is private to root, since it cannot be given to user {}: {}"},
	{"no-io-thread", "a slow disk may delay the profile: {}"},
	{"output-too-slow", "the output is not keeping up, so samples are being left out of it"},
	{"output-dropped-samples",
	 "{count} samples were left out of the recording, which counts them as lost, because the "
	 "output was too slow; lower the rate with -F or -c, or raise --max-memory"},
	{"recording-not-rewritten", "the recording is whole, but may lack late names: {}"},
	{"recording-names-too-slow", "{} files were waiting for downloads or debug information, so "
				     "the oldest keep the names known so far"},
	{"old-recording-not-removed", "{}"},
	{"wrote-recording", "wrote {} ({bytes}); open it with: stacktop view {}"},
	{"wrote-recordings", "wrote {count} files; the last is {}"},
	{"interrupted-reading", "interrupted: this is only the start of the file"},
	{"interrupted-downloads",
	 "interrupted: the remaining downloads were skipped, so names may be missing"},
	{"interrupted-naming",
	 "interrupted: some names, inlined functions and lines may be missing"},
	{0},
};
