#include "core/source/perf_data/perf_names.h"

#include <inttypes.h>

#include "core/base/clock.h"

#define MODIFIERS "ukhIGHpPSDWebR"

struct name_search {
	const struct perf_event_attr *attr;
	char *found;
};

static void try_name(void *context, const char *name,
		     const char *description __attribute__((unused)))
{
	struct name_search *search = context;
	struct perf_event_attr named = {0};

	/* The upper half of the config selects the kind of core. */
	if (!search->found && generic_event_find(name, &named) &&
	    named.config == (uint32_t)search->attr->config)
		search->found = xstrdup(name);
}

/* For a file whose event names are missing. */
static char *name_from_attr(const struct perf_header *header, const struct perf_event_attr *attr)
{
	const struct traced_event *traced = perf_tracing_find(&header->tracing, attr);
	struct name_search search = {.attr = attr};

	if (traced)
		return xstrdup(traced->name);
	generic_event_each(attr->type, try_name, &search);
	return search.found
		       ?: xasprintf("event-%" PRIu32 "-0x%" PRIx64, attr->type,
				    (uint64_t)attr->config);
}

static void drop_modifiers(char *name, char separator)
{
	char *last = strrchr(name, separator);

	if (last && last != name && !last[1 + strspn(last + 1, MODIFIERS)])
		last[separator == '/'] = '\0';
}

/* Terms such as "event=0x3c" mean different things on each kind of core, so those stay apart. */
static void drop_core_kind(char *name)
{
	static const char *const kinds[] = {"cpu_", "armv8_", "armv9_", "apple_"};
	char *open = strchr(name, '/'), *close = strrchr(name, '/');

	if (open == close || close[1] || close == open + 1 || strchr(name, '='))
		return;
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		if (starts_with(name, kinds[i])) {
			*close = '\0';
			memmove(name, open + 1, (size_t)(close - open));
			return;
		}
	}
}

char *perf_event_name(const struct perf_header *header, const struct perf_attr *attr)
{
	const struct perf_event_attr *kernel = &attr->attr;
	autofree char *name = attr->name ? xstrdup(attr->name) : name_from_attr(header, kernel);

	if (kernel->type == PERF_TYPE_TRACEPOINT)
		return take(name);
	drop_modifiers(name, '/');
	drop_core_kind(name);
	drop_modifiers(name, ':');
	if (kernel->exclude_user == kernel->exclude_kernel)
		return take(name);
	return xasprintf("%s%s%c", name, ends_with(name, "/") ? "" : ":",
			 kernel->exclude_kernel ? 'u' : 'k');
}

bool perf_event_is_off_cpu(const struct perf_attr *attr)
{
	return same_text(attr->name, "offcpu-time");
}

void perf_event_describe(const struct perf_attr *attr, struct record_event *record)
{
	const struct perf_event_attr *kernel = &attr->attr;
	bool is_timer = attr_is_timer(kernel);

	record->role = ROLE_COUNT;
	record->unit = is_timer ? UNIT_CPU_TIME : UNIT_EVENTS;
	record->frequency = kernel->freq ? (uint32_t)MIN(kernel->sample_freq, SECOND) : 0;
	record->period = kernel->freq ? 0 : kernel->sample_period;
	if (is_timer && record->frequency)
		record->period = SECOND / record->frequency;

	if (perf_event_is_off_cpu(attr)) {
		record->unit = UNIT_WAIT_TIME;
		record->period = record->frequency = 0;
	}
}

bool perf_events_differ_in_core(const struct perf_attr *a, const struct perf_attr *b)
{
	return a->attr.type != b->attr.type ||
	       a->attr.config >> PERF_PMU_TYPE_SHIFT != b->attr.config >> PERF_PMU_TYPE_SHIFT;
}
