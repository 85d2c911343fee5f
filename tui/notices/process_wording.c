/* Notices about processes and their identities. */
#include "tui/notices/wordings.h"

const struct wording process_wordings[] = {
	{"cmdlines-missed",
	 "{count} samples have no command line: their processes ended before it was read, or /proc "
	 "hides it"},
	{"identity-missing", "no sample has a {}: perf.data, folded text and older recordings lack "
			     "it, and --no-cmdline "
			     "leaves command lines out; 'stacktop record' saves it"},
	{"no-sample-in-service",
	 "no sample is known to be from a {}; --by cgroup shows the cgroups"},
	{"recording-has-many-cmdlines",
	 "the recording has so many command lines that only stacktop will see the later ones; for "
	 "other pprof tools, use --rotate, or convert it with 'stacktop report --format pprof'"},
	{"cmdlines-not-read", "command lines, users and cgroups are not read: {}"},
	{"cmdlines-read-seldom",
	 "so many processes are active that each command line is read only every {seconds} s, and "
	 "a "
	 "rewritten title may be shown that late: name fewer processes with -p"},
	{"sizes-read-seldom",
	 "so many processes are active that each one's state and RSS are read only every {seconds} "
	 "s: name fewer processes with -p"},
	{"titles-read-seldom",
	 "so many processes rewrite their titles that each is read only every {seconds} s, and a "
	 "sample may have an older one: name fewer processes with -p"},
	{0},
};
