/* Notices about sending profiles to a server. */
#include "tui/notices/wordings.h"

const struct wording push_wordings[] = {
	{"push-clear-text",
	 "the credentials go to {} in clear text, for anyone on the way to read; use https://"},
	{"push-credentials-readable", "every user can read the credentials in {}; use chmod o-r"},
	{"push-failing", "cannot push to {}: {}; profiles are queued and tried again (outage {})"},
	{"push-works-again", "pushing works again (after outage {})"},
	{"push-refused", "{} refused a push: {}"},
	{"push-dropping", "dropping profiles, because {}: {count} so far"},
	{"push-dropped", "profiles dropped because {}: {count}, with {count} samples"},
	{"push-many-services",
	 "more than {} containers and units, or {} other programs, are active, so further ones are "
	 "pushed as the service [others]; to choose, use -G or -p"},
	{"push-deep-stacks",
	 "the server takes {count} frames a stack, so deeper stacks are pushed with [frames left "
	 "out] in place of their middle"},
	{"push-trimming",
	 "{} has more {} stacks than fit in {count} rows and {bytes}, so the lightest are pushed "
	 "under [others]; totals stay right. To keep more, lower --push-every"},
	{"push-trimmed", "{count} samples were put under [others], to fit the server's limits"},
	{"push-names-too-slow", "some profiles were pushed with the names known so far, since "
				"downloads or debug information took too long"},
	{"push-waiting", "waiting up to 10 s for {} to take the last profiles; Ctrl-C skips"},
	{"pushed", "profiles pushed to {}: {count}, with {count} samples; {count} dropped"},
	{"pushed-nothing", "there were no samples to push to {}"},
	{0},
};
