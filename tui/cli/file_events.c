#include "tui/cli/file_events.h"

/* A comma between slashes is part of the name: "cpu/event=1,umask=2/". */
static char *next_name(const char **list)
{
	const char *start = *list, *end = start;

	for (bool in_terms = false; *end && (in_terms || *end != ','); end++)
		in_terms ^= *end == '/';
	*list = *end ? end + 1 : NULL;
	return xstrndup(start, (size_t)(end - start));
}

char *first_event_name(const struct sampling *sampling)
{
	const char *list = sampling->events.count ? sampling->events.items[0] : NULL;

	return list ? next_name(&list) : NULL;
}

void list_events(const struct profile *profile, struct buffer *list)
{
	for (uint32_t event = 0; event < profile_event_count(profile); event++)
		buffer_printf(list, "%s%s", event ? ", " : "", profile_event(profile, event)->name);
}

static struct error *add_matches(const struct profile *profile, const char *name,
				 struct query *query)
{
	size_t count = profile_event_count(profile), before = query->events.count;
	autobuffer struct buffer known = {0};

	for (int exact = 1; exact >= 0 && query->events.count == before; exact--)
		for (uint32_t event = 0; event < count; event++)
			if (exact ? same_text(profile_event(profile, event)->name, name)
				  : event_matches(profile_event(profile, event), name))
				vec_push(&query->events, event);
	if (query->events.count > before)
		return NULL;
	list_events(profile, &known);
	return error_usage("the file has no event '%s'; it has: %s", name, buffer_text(&known));
}

struct error *choose_file_events(const struct sampling *sampling, const struct profile *profile,
				 struct query *query)
{
	vec_each(list, &sampling->events) {
		for (const char *rest = *list; rest;) {
			autofree char *name = next_name(&rest);

			TRY(add_matches(profile, name, query));
		}
	}
	if (query->events.count)
		query->event = query->events.items[0];
	query->other_events &= query->events.count != 1;
	return NULL;
}
