#include "core/source/event_set/memory_events.h"

#include "core/base/text.h"
#include "core/source/perf_event/attr.h"

/* Stacks a second. Most faults of a busy allocator are on memory that it soon returns. */
#define RSS_STACK_RATE 10000

bool is_memory_event_name(const char *name)
{
	return same_text(name, "rss") || same_text(name, "heap") || same_text(name, "alloc");
}

/* A fault is sampled before it is handled, so its page has a size only if it was mapped already. */
static void make_rss_event(const struct event_resolver *resolver, struct event *event)
{
	struct perf_event_attr trial = attr_of_dummy();

	trial.sample_type = PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_PAGE_SIZE;
	if (attr_try_here(&trial, -1) == EINVAL) {
		notice_warning(resolver->notices, "rss-old-kernel");
		trial.sample_type = PERF_SAMPLE_ADDR;
	}
	event->role = ROLE_RSS;
	vec_push(&event->parts, (struct event_part){{.type = PERF_TYPE_SOFTWARE,
						     .config = PERF_COUNT_SW_PAGE_FAULTS,
						     .sample_type = trial.sample_type},
						    SAMPLE_RUNNING});
}

static void make_allocation_event(enum event_role role, struct event *event)
{
	event->role = role;
	event->allocations.is_set = true;
	vec_push(&event->parts, (struct event_part){{.type = PERF_TYPE_SOFTWARE,
						     .config = PERF_COUNT_SW_BPF_OUTPUT,
						     .sample_period = 1,
						     .sample_type = PERF_SAMPLE_RAW},
						    .reach = REACH_MACHINE});
}

struct error *memory_event_make(const struct event_resolver *resolver,
				const struct event_spec *spec, struct event *event)
{
	if (spec->terms.count)
		return error_usage("%s has no term '%s': it takes period=N, freq=N and name=NAME",
				   spec->name, spec->terms.items[0].name);
	if (spec->modifiers.kernel && !spec->modifiers.user)
		return error_usage("%s is of a process's own memory, and takes no :k", spec->name);
	event->unit = UNIT_BYTES;
	if (same_text(spec->name, "rss"))
		make_rss_event(resolver, event);
	else
		make_allocation_event(same_text(spec->name, "heap") ? ROLE_HEAP : ROLE_COUNT,
				      event);
	return NULL;
}

void memory_event_choose_rate(const struct sampling *sampling, const struct event_spec *spec,
			      struct event *event)
{
	uint64_t period = spec->frequency ? 0 : spec->period ?: sampling->period;
	uint32_t frequency = spec->frequency ?: sampling->frequency;

	if (event->allocations.is_set) {
		event->allocations.interval = period;
		event->allocations.rate = frequency;
		return;
	}

	/* A frequency is only a limit: the kernel's own adjustment of a period misses bursts. */
	event->parts.items[0].attr.sample_period = period ?: 1;
	event->has_default_rate = !period && !frequency;
	event->stack_rate_max = period ? 0 : frequency ?: RSS_STACK_RATE;
}
