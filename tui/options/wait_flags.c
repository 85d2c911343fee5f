#include "tui/options/wait_flags.h"

#include "core/model/wait.h"
#include "core/profile/query/selection.h"

static bool names_event(const struct sampling *sampling, const char *name)
{
	vec_each(list, &sampling->events)
		for (const char *at = *list; at; at = strchr(at, ',') ? strchr(at, ',') + 1 : NULL)
			if (starts_with(at, name))
				return true;
	return false;
}

struct error *check_live_wait_flags(const struct options *options)
{
	const struct sampling *sampling = &options->session.sampling;

	/* --wakers selects off-cpu, or is itself refused if -e names no waits. */
	bool has_waits = sampling->wakers || names_event(sampling, "off-cpu") ||
			 names_event(sampling, "wall");

	if (options->query.longer_than && !has_waits && !sampling->around)
		return error_usage("--longer-than needs -e off-cpu, -e wall or --around FUNCTION");
	if (options->query.no_idle && !has_waits)
		return error_usage("--no-idle needs -e off-cpu or -e wall");
	if (options->query.masks_literals && !sampling->capture)
		return error_usage("--mask-literals needs --capture SYMBOL");
	return NULL;
}

struct error *check_file_wait_flags(const struct query *query, const struct profile *profile)
{
	bool has_waits = false, has_times = false;

	for (uint32_t event = 0; event < profile_event_count(profile); event++) {
		has_waits |= is_wait_event(profile_event(profile, event));
		has_times |= profile_event(profile, event)->unit == UNIT_WAIT_TIME;
	}
	if (query->longer_than && !has_times)
		return error_usage(
			"--longer-than needs a file recorded with -e off-cpu, -e wall or "
			"--around");
	if (query->longer_than && !profile_has_label(profile, LABEL_KEY_DURATION))
		return error_usage("--longer-than: the file has no durations; an older release "
				   "saved it, or no wait or call ended");
	if (query->no_idle && !has_waits)
		return error_usage("--no-idle needs a file recorded with -e off-cpu or -e wall");
	if (query->no_idle && !profile_has_label(profile, LABEL_KEY_REASON))
		return error_usage("--no-idle: the file does not say why its threads waited; "
				   "record it again, or drop their stacks with --ignore");
	return NULL;
}
