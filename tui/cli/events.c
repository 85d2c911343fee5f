/* stacktop events: what can be sampled here, and by whom. */
#include <fnmatch.h>

#include "core/base/file.h"
#include "core/base/pattern.h"
#include "core/source/event/tracepoint.h"
#include "core/source/event_set/fallback.h"
#include "core/source/perf_event/attr.h"
#include "tui/cli/commands.h"

#define ROW "  %-32s %-18s %s\n"

static const char *const titles[FAMILY_COUNT] = {
	[FAMILY_TIME] = "Time",
	[FAMILY_MEMORY] = "Memory",
	[FAMILY_SOFTWARE] = "Software events",
	[FAMILY_HARDWARE] = "Hardware counters",
	[FAMILY_CACHE] = "Cache counters",
	[FAMILY_PMU] = "Events of the kernel's PMUs",
	[FAMILY_VENDOR] = "The processor's own events",
	[FAMILY_TRACEPOINT] = "Tracepoints",
};

struct event_listing {
	struct event_resolver *resolver;
	const char *wanted; /* or NULL for all */
	struct pattern *pattern;
	long long paranoid;
	size_t matches;

	/* The state of the family being listed. */
	const char *title; /* NULL once it is printed */
	size_t unavailable;
	struct error *first_failure;
	char group[64]; /* with no pattern, tracepoints are only counted, by group */
	size_t group_size;
};

static bool is_wanted(const struct event_listing *listing, const char *name)
{
	if (!listing->wanted || fnmatch(listing->wanted, name, 0) == 0)
		return true;
	return !strchr(listing->wanted, '*') && pattern_matches(listing->pattern, name);
}

static void print_title(struct event_listing *listing)
{
	if (listing->title)
		printf("%s\n", take(listing->title));
}

static void print_row(struct event_listing *listing, const char *name, const char *who,
		      const char *description)
{
	print_title(listing);
	if (description && *description)
		printf(ROW, name, who, description);
	else
		printf("  %-32s %s\n", name, who);
}

static const char *allowed_users(const struct event_listing *listing, bool kernel_only)
{
	if (listing->paranoid > (kernel_only ? 1 : 2))
		return "root";
	return listing->paranoid > 1 ? "anyone (no kernel)" : "anyone";
}

static struct error *try_event(struct event_listing *listing, const char *name, const char **users)
{
	cleanup(event_specs_free) event_specs specs = {0};
	cleanup(event_list_free) event_list events = {0};

	TRY(event_specs_parse(name, &specs));
	TRY(event_resolve(listing->resolver, &specs.items[0], &events));
	*users = events.items[0]->allocations.is_set
			 ? "root"
			 : allowed_users(listing, events.items[0]->kernel_only);
	return event_try(listing->resolver, &specs.items[0], events.items[0]);
}

static void list_event(void *context, const char *name, const char *description)
{
	struct event_listing *listing = context;
	const char *users = NULL;

	if (!is_wanted(listing, name))
		return;
	listing->matches++;

	struct error *error = try_event(listing, name, &users);

	if (!error)
		print_row(listing, name, users, description);
	listing->unavailable += error != NULL;
	listing->first_failure = error_first(listing->first_failure, error);
}

static void end_group(struct event_listing *listing)
{
	autofree char *count = xasprintf("%zu of them", listing->group_size);
	autofree char *glob = xasprintf("%s*", listing->group);

	if (listing->group_size)
		print_row(listing, glob, "root", count);
	listing->group_size = 0;
}

static void list_tracepoint(void *context, const char *name,
			    const char *description __attribute__((unused)))
{
	struct event_listing *listing = context;
	autobuffer struct buffer fields = {0};
	struct tracepoint *tracepoint = NULL;

	if (!is_wanted(listing, name))
		return;
	listing->matches++;
	if (!listing->wanted) {
		if (!starts_with(name, listing->group))
			end_group(listing);
		snprintf(listing->group, sizeof(listing->group), "%.*s",
			 (int)strcspn(name, ":") + 1, name);
		listing->group_size++;
		return;
	}

	struct error *error = tracepoint_load(listing->resolver->tracefs, name, &tracepoint);

	listing->unavailable += error != NULL;
	listing->first_failure = error_first(listing->first_failure, error);
	if (error)
		return;
	vec_each(field, &tracepoint->fields)
		buffer_printf(&fields, "%s %s",
			      fields.size ? "" : "fields:", label_name(field->key));
	print_row(listing, name, "root", fields.data);
	tracepoint_destroy(tracepoint);
}

/* Prints only the REASON of "cannot sample NAME: REASON; see the list". */
static void print_unavailable(size_t count, const char *message)
{
	const char *reason = starts_with(message, "cannot sample") ? strstr(message, ": ") : NULL;

	reason = reason ? reason + 2 : message;
	printf("  %zu unavailable: %.*s\n", count, (int)strcspn(reason, ";"), reason);
}

static void list_family(struct event_listing *listing, enum event_family family)
{
	listing->title = titles[family];
	listing->unavailable = 0;

	struct error *error = event_family_each(
		listing->resolver, family,
		family == FAMILY_TRACEPOINT ? list_tracepoint : list_event, listing);

	end_group(listing);
	if (error && (!listing->wanted || (family == FAMILY_TRACEPOINT && !listing->matches))) {
		print_title(listing);
		printf("  none: %s\n", error->message);
		listing->matches++;
	}
	if (listing->unavailable) {
		print_title(listing);
		print_unavailable(listing->unavailable, listing->first_failure->message);
	}
	error_destroy(error);
	error_destroy(take(listing->first_failure));
}

static void list_probes(struct event_listing *listing)
{
	static const char uprobe[] = "uprobe:[DSO:]FUNCTION", watch[] = "mem:SYMBOL_OR_ADDRESS[:w]";

	listing->title = "Probes";
	if (is_wanted(listing, uprobe) && pmu_find(&listing->resolver->pmus, "uprobe"))
		print_row(listing, uprobe, "root", "calls of a function");
	if (is_wanted(listing, watch) && pmu_find(&listing->resolver->pmus, "breakpoint"))
		print_row(listing, watch, allowed_users(listing, false), "accesses to a variable");
	listing->matches += !listing->title;
}

struct error *command_events(struct options *options, int *status __attribute__((unused)))
{
	struct event_context context = {.sampling = &options->session.sampling};
	struct event_listing listing = {
		.resolver = event_resolver_create(&context, PMU_ROOT, NULL),
		.wanted = options->pattern,
		.pattern = pattern_create(options->pattern ?: ""),
		.paranoid = file_read_number(PARANOID_PATH, 2),
	};

	for (enum event_family family = 0; family < FAMILY_TRACEPOINT; family++)
		list_family(&listing, family);
	list_probes(&listing);
	list_family(&listing, FAMILY_TRACEPOINT);
	if (!listing.wanted)
		puts("\n'stacktop events PATTERN' lists each tracepoint that matches, with its "
		     "fields.");
	pattern_destroy(listing.pattern);
	event_resolver_destroy(listing.resolver);
	return listing.matches ? NULL : error_new("no event matches '%s'", listing.wanted);
}
