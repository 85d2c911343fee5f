/* Notices about recordings, and about how a run ends. */
#include "tui/notices/wordings.h"

const struct wording recording_wordings[] = {
	{"memory-cap-reached",
	 "memory reached its cap of {bytes}, so old samples keep only their thread's name and "
	 "their waits' reasons and durations, and the rarest stacks are merged under [others]; "
	 "totals stay right. Raise it with --max-memory"},
	{"no-temporary-file", "cannot create a temporary file in {} ({}), so reading this profile "
			      "exceeds --max-memory; set TMPDIR"},
	{"perf-data-order-needs-memory",
	 "{}: too few records fit in memory to put them all in order, so some frames may be "
	 "misnamed; raise --max-memory"},
	{"output-stays-roots", "{} is private to root, since it cannot be given to user {}: {}"},
	{"no-io-thread", "a slow disk may delay the profile: {}"},
	{"output-too-slow", "the output is not keeping up, so samples are being left out of it"},
	{"output-dropped-samples",
	 "{count} samples were left out of the recording, which counts them as lost, because the "
	 "output was too slow; lower the rate with -F or -c, or raise --max-memory"},
	{"recording-not-rewritten",
	 "the recording is complete, but may lack names that were found late: {}"},
	{"recording-not-compacted",
	 "the recording goes on, but keeps growing with memory that was freed again: {}"},
	{"recording-names-too-slow", "{} files were waiting for downloads or debug information, so "
				     "the oldest keep the names known so far"},
	{"old-recording-not-removed", "{}"},
	{"recording-named-as-report",
	 "{} will be a binary recording, and not a report in the {} format; for that, use: "
	 "stacktop report -o {}"},
	{"wrote-recording", "wrote {} ({bytes}); open it with: stacktop view {}"},
	{"wrote-recordings", "wrote {count} files; the last is {}"},
	{"interrupted-reading", "interrupted: this is only the start of the file"},
	{"interrupted-downloads",
	 "interrupted: the remaining downloads were skipped, so names may be missing"},
	{"dump-skipped-download",
	 "some names and lines may be missing, since a download was too slow; to wait for it, add "
	 "--duration 600"},
	{"dump-skipped-names",
	 "some lines and inlined functions are missing, since debug information was still being "
	 "read; to wait for it, add --duration 60"},
	{"interrupted-naming",
	 "interrupted: some names, inlined functions and lines may be missing"},
	{0},
};
