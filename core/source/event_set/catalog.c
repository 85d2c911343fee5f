/* Lists every event name, for `stacktop events` and for "did you mean". */
#include <ctype.h>

#include "core/source/event/tracepoint.h"
#include "core/source/event_set/resolve.h"

struct error *event_family_each(struct event_resolver *resolver, enum event_family family,
				event_name_visitor *visit, void *context)
{
	switch (family) {
	case FAMILY_TIME:
		visit(context, "cpu", "time on a CPU; the default");
		visit(context, "off-cpu", "time blocked, or waiting for a CPU");
		visit(context, "wall", "time on and off a CPU together");
		break;
	case FAMILY_MEMORY:
		visit(context, "rss", "memory made resident and still so, by first touch");
		visit(context, "heap", "bytes from malloc and not yet freed");
		visit(context, "alloc", "bytes from malloc, freed or not");
		break;
	case FAMILY_SOFTWARE:
		generic_event_each(PERF_TYPE_SOFTWARE, visit, context);
		break;
	case FAMILY_HARDWARE:
		generic_event_each(PERF_TYPE_HARDWARE, visit, context);
		break;
	case FAMILY_CACHE:
		generic_event_each(PERF_TYPE_HW_CACHE, visit, context);
		break;
	case FAMILY_PMU:
		vec_each(pmu, &resolver->pmus)
			pmu_each_event(pmu, visit, context);
		break;
	case FAMILY_VENDOR:
		return vendor_event_each(visit, context);
	case FAMILY_TRACEPOINT:
		TRY(tracefs_open(&resolver->tracefs));
		tracefs_each(resolver->tracefs, "*:*", visit, context);
		break;
	case FAMILY_COUNT:
		break;
	}
	return NULL;
}

struct nearest {
	const char *wanted;
	char *name;
	size_t distance;
};

static char *lower_case(const char *text)
{
	char *copy = xstrdup(text);

	for (char *letter = copy; *letter; letter++)
		*letter = tolower((unsigned char)*letter);
	return copy;
}

static void keep_if_nearer(void *context, const char *name,
			   const char *description __attribute__((unused)))
{
	struct nearest *nearest = context;
	autofree char *lower = lower_case(name);
	const char *colon = strchr(lower, ':');
	size_t distance = text_distance(nearest->wanted, lower);

	/* Users often omit a tracepoint's group. */
	if (colon)
		distance = MIN(distance, text_distance(nearest->wanted, colon + 1) + 1);
	if (distance < nearest->distance) {
		free(nearest->name);
		nearest->name = xstrdup(name);
		nearest->distance = distance;
	}
}

static bool is_about_memory(const char *name)
{
	static const char *const words[] = {"malloc", "free", "mem",	     "memory",	   "leak",
					    "leaks",  "ram",  "allocations", "inuse_space"};

	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		if (same_text(name, words[i]))
			return true;
	return false;
}

struct error *event_unknown(struct event_resolver *resolver, const char *name)
{
	autofree char *wanted = lower_case(name);
	struct nearest nearest = {.wanted = wanted, .distance = strlen(name) / 3 + 2};

	if (is_about_memory(wanted))
		return error_usage(
			"unknown event '%s': for memory, use heap (not yet freed), alloc "
			"(all that is allocated) or rss (resident; needs no root)",
			name);
	for (enum event_family family = 0; family < FAMILY_COUNT; family++)
		error_destroy(event_family_each(resolver, family, keep_if_nearer, &nearest));

	autofree char *suggestion = nearest.name;

	if (suggestion)
		return error_usage("unknown event '%s': did you mean '%s'?", name, suggestion);
#ifndef HAVE_LIBPFM
	if (strpbrk(name, "._"))
		return error_usage("unknown event '%s': vendor names need a build with libpfm4-dev",
				   name);
#endif
	return error_usage("unknown event '%s': 'stacktop events' lists them", name);
}
