#include "core/source/event_set/resolve.h"

#include "core/base/clock.h"
#include "core/source/event/tracepoint.h"
#include "core/source/event_set/memory_events.h"
#include "core/source/perf_event/attr.h"
#include "core/source/probe/probe.h"
#include "core/source/system/procfs.h"

/* The kernel's timers go no faster. */
#define SHORTEST_TIMER_PERIOD (10 * MICROSECOND)

struct event_resolver *event_resolver_create(const struct event_context *context,
					     const char *pmu_root, struct notices *notices)
{
	struct event_resolver *resolver = xnew(struct event_resolver);

	*resolver = (struct event_resolver){.context = *context, .notices = notices, .tracefs = -1};
	resolver->context.command = arena_strdup(&resolver->arena, context->command);
	if (context->pid_count)
		resolver->context.pids = arena_copy(&resolver->arena, context->pids,
						    context->pid_count * sizeof(*context->pids));
	if (!context->default_frequency)
		resolver->context.default_frequency = DEFAULT_FREQUENCY;
	pmu_list_read(pmu_root, &resolver->pmus);
	return resolver;
}

bool event_resolver_close_files(struct event_resolver *resolver)
{
	bool had_any = resolver->descriptors.count;

	vec_each(fd, &resolver->descriptors)
		close_descriptor(fd);
	vec_free(&resolver->descriptors);
	return had_any;
}

void event_resolver_destroy(struct event_resolver *resolver)
{
	if (!resolver)
		return;
	event_resolver_close_files(resolver);
	close_descriptor(&resolver->tracefs);
	pmu_list_free(&resolver->pmus);
	arena_free(&resolver->arena);
	free(resolver);
}

/* Appends an event that has no parts yet. */
static struct event *append_event(struct event_resolver *resolver, const char *name,
				  event_list *events)
{
	struct event *event = arena_alloc(&resolver->arena, sizeof(*event));

	event->name = arena_strdup(&resolver->arena, name);
	vec_push(events, event);
	return event;
}

void event_free(struct event *event)
{
	vec_free(&event->parts);
	tracepoint_destroy(take(event->tracepoint));
}

void event_list_free(event_list *events)
{
	vec_each(event, events)
		event_free(*event);
	vec_free(events);
}

static void add_software_part(struct event *event, uint64_t config, enum sample_kind kind)
{
	struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE, .config = config};

	vec_push(&event->parts, (struct event_part){attr, kind});
}

static bool is_time_event(const char *name)
{
	return same_text(name, "cpu") || same_text(name, "off-cpu") || same_text(name, "wall");
}

static void make_time_event(const char *name, struct event *event)
{
	if (!same_text(name, "off-cpu"))
		add_software_part(event, PERF_COUNT_SW_CPU_CLOCK, SAMPLE_RUNNING);
	if (same_text(name, "cpu"))
		return;
	add_software_part(event, PERF_COUNT_SW_CONTEXT_SWITCHES, SAMPLE_SWITCHING);
	event->role = same_text(name, "wall") ? ROLE_WALL : ROLE_OFF_CPU;
	event->unit = UNIT_WAIT_TIME;
}

static void add_counter(const struct event_resolver *resolver, struct event *event,
			const struct perf_event_attr *attr, const struct pmu *pmu)
{
	struct event_part part = {.attr = *attr, .may_multiplex = true};

	if (pmu && pmu->cpus && pmu_core_count(&resolver->pmus) > 1)
		part.cpus = pmu->cpus;
	part.attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
	vec_push(&event->parts, part);
}

/* On a hybrid processor each kind of core has a PMU, which the attribute must name. */
static void add_generic_counter(const struct event_resolver *resolver, struct event *event,
				const struct perf_event_attr *attr)
{
	if (pmu_core_count(&resolver->pmus) < 2) {
		add_counter(resolver, event, attr, NULL);
		return;
	}
	vec_each(pmu, &resolver->pmus) {
		struct perf_event_attr own = *attr;

		if (attr->type == PERF_TYPE_RAW)
			own.type = pmu->type;
		else
			own.config |= (uint64_t)pmu->type << PERF_PMU_TYPE_SHIFT;
		if (pmu->is_core)
			add_counter(resolver, event, &own, pmu);
	}
}

static void make_generic_event(const struct event_resolver *resolver,
			       const struct perf_event_attr *attr, struct event *event)
{
	if (attr->type != PERF_TYPE_SOFTWARE) {
		add_generic_counter(resolver, event, attr);
		return;
	}
	add_software_part(event, attr->config, SAMPLE_RUNNING);
	event->kernel_only = attr->config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
			     attr->config == PERF_COUNT_SW_CPU_MIGRATIONS ||
			     attr->config == PERF_COUNT_SW_CGROUP_SWITCHES;
}

/* As in perf's "cpu/cycles/", where the PMU itself defines no such event. */
static bool find_generic_term(const struct event_resolver *resolver, const struct pmu *pmu,
			      const struct event_spec *spec, struct perf_event_attr *attr)
{
	const struct event_term *term = spec->terms.items;
	struct perf_event_attr generic = {0};

	if (!pmu->is_core || spec->terms.count != 1 || term->has_value ||
	    pmu_has_event(pmu, term->name) || !generic_event_find(term->name, &generic) ||
	    !attr_is_generic_counter(&generic))
		return false;
	if (pmu_core_count(&resolver->pmus) > 1)
		generic.config |= (uint64_t)pmu->type << PERF_PMU_TYPE_SHIFT;
	*attr = generic;
	return true;
}

/* "pmu/terms/", or with `alias`, an event that the PMU defines and then the terms. */
static struct error *add_pmu_part(const struct event_resolver *resolver, const struct pmu *pmu,
				  char *alias, const struct event_spec *spec, struct event *event)
{
	struct perf_event_attr attr = {.type = pmu->type};

	if (!alias && find_generic_term(resolver, pmu, spec, &attr)) {
		add_counter(resolver, event, &attr, pmu);
		return NULL;
	}
	if (alias)
		TRY(pmu_encode(pmu, &(struct event_term){.name = alias}, &attr));
	vec_each(term, &spec->terms)
		TRY(pmu_encode(pmu, term, &attr));
	if (attr.type == PERF_TYPE_SOFTWARE)
		make_generic_event(resolver, &attr, event);
	else
		add_counter(resolver, event, &attr, pmu);
	return NULL;
}

static struct error *make_pmu_event(const struct event_resolver *resolver,
				    const struct event_spec *spec, struct event *event)
{
	const struct pmu *named = pmu_find(&resolver->pmus, spec->name);

	/* A PMU with one event needs no terms: "ibs_op//". */
	if (named && strchr(spec->text, '/'))
		return add_pmu_part(resolver, named, NULL, spec, event);
	vec_each(pmu, &resolver->pmus) {
		/* "cpu/.../" also stands for both halves of a hybrid processor. */
		if (pmu->is_core && same_text(spec->name, "cpu"))
			TRY(add_pmu_part(resolver, pmu, NULL, spec, event));
		else if (pmu_has_event(pmu, spec->name))
			TRY(add_pmu_part(resolver, pmu, spec->name, spec, event));
	}
	if (!event->parts.count && same_text(spec->name, "cpu"))
		return error_new(
			"there are no hardware counters here, as in most virtual machines");
	return NULL;
}

/* Leaves the event without parts if its name is none of these kinds. */
static struct error *make_counting_event(const struct event_resolver *resolver,
					 const struct event_spec *spec, struct event *event)
{
	struct perf_event_attr attr = {0};
	bool generic = generic_event_find(spec->name, &attr);

	if (!spec->terms.count && is_time_event(spec->name))
		make_time_event(spec->name, event);
	else if (!spec->terms.count && generic)
		make_generic_event(resolver, &attr, event);
	else
		TRY(make_pmu_event(resolver, spec, event));
	if (event->parts.count)
		return NULL;
	if (spec->terms.count && (generic || is_time_event(spec->name) || strchr(spec->name, ':')))
		return error_usage("%s has no term '%s': it takes period=N, freq=N and name=NAME",
				   spec->name, spec->terms.items[0].name);
	if (!spec->terms.count && !strchr(spec->name, '*') &&
	    vendor_event_find(spec->name, &attr)) {
		if (attr.type == PERF_TYPE_SOFTWARE)
			make_generic_event(resolver, &attr, event);
		else if (attr.type != PERF_TYPE_TRACEPOINT)
			add_counter(resolver, event, &attr,
				    pmu_of_type(&resolver->pmus, attr.type));
	}
	return NULL;
}

struct tracepoint_search {
	struct event_resolver *resolver;
	const struct event_spec *spec;
	event_list *events;
	struct error *error;
};

static void add_tracepoint(void *context, const char *name,
			   const char *description __attribute__((unused)))
{
	struct tracepoint_search *search = context;
	struct tracepoint *tracepoint;

	if (search->error)
		return;
	search->error = tracepoint_load(search->resolver->tracefs, name, &tracepoint);
	if (search->error)
		return;

	const char *label = same_text(name, search->spec->name) ? search->spec->label : name;
	struct event *event = append_event(search->resolver, label, search->events);
	struct perf_event_attr attr = {
		.type = PERF_TYPE_TRACEPOINT,
		.config = tracepoint->id,
		.sample_type = PERF_SAMPLE_RAW,
	};

	event->tracepoint = tracepoint;
	event->kernel_only = !starts_with(name, "syscalls:");

	/* These fire once with a count of nanoseconds, which would otherwise be as many samples. */
	if (starts_with(name, "sched:sched_stat_")) {
		attr.sample_type |= PERF_SAMPLE_PERIOD;
		event->unit = UNIT_WAIT_TIME;
	}
	vec_push(&event->parts, (struct event_part){.attr = attr});
}

static struct error *find_tracepoints(struct event_resolver *resolver,
				      const struct event_spec *spec, event_list *events)
{
	struct tracepoint_search search = {.resolver = resolver, .spec = spec, .events = events};
	autofree char *group = xstrndup(spec->name, strcspn(spec->name, ":"));
	struct perf_event_attr attr;

	if (is_time_event(group) ||
	    (generic_event_find(group, &attr) && attr.type != PERF_TYPE_RAW))
		return error_usage("'%s' is no modifier of %s: use u, k, h, p, P, G, H, I or D",
				   spec->name + strlen(group) + 1, group);
	TRY(tracefs_open(&resolver->tracefs));
	tracefs_each(resolver->tracefs, spec->name, add_tracepoint, &search);
	return search.error;
}

static void add_waking_part(struct event *event, const struct tracepoint *tracepoint,
			    struct event_part part)
{
	part.attr = (struct perf_event_attr){.type = PERF_TYPE_TRACEPOINT,
					     .config = tracepoint->id,
					     .sample_type = PERF_SAMPLE_RAW};
	part.kind = SAMPLE_WAKING;
	vec_push(&event->parts, part);
}

/* wakeups.h says what each part is for. */
static struct error *make_wakers_event(struct event_resolver *resolver, struct event *event)
{
	struct tracepoint *switches;

	event->role = ROLE_WAKERS;
	event->kernel_only = true;
	TRY(tracefs_open(&resolver->tracefs));
	TRY(tracepoint_load(resolver->tracefs, "sched:sched_waking", &event->tracepoint));
	add_waking_part(event, event->tracepoint, (struct event_part){0});
	add_waking_part(event, event->tracepoint,
			(struct event_part){.sees_outsiders = true, .no_user_stack = true});
	if (proc_has_machine_ids()) {
		add_waking_part(event, event->tracepoint,
				(struct event_part){.sees_outsiders = true});
		return NULL;
	}
	TRY(tracepoint_load(resolver->tracefs, "sched:sched_switch", &switches));
	add_waking_part(event, switches, (struct event_part){.no_stack = true});
	tracepoint_destroy(switches);
	notice_warning(resolver->notices, "wakers-in-namespace");
	return NULL;
}

static struct error *find_events(struct event_resolver *resolver, const struct event_spec *spec,
				 event_list *events)
{
	struct event *event = append_event(resolver, spec->label, events);
	const char *where = strchrnul(spec->name, ':') + 1;

	if (starts_with(spec->name, "uprobe:"))
		return probe_calls(resolver, where, event);
	if (starts_with(spec->name, "mem:"))
		return probe_memory(resolver, where, event);
	if (starts_with(spec->name, AROUND_PREFIX)) {
		event->role = ROLE_CALL_TIME;
		event->unit = UNIT_WAIT_TIME;
		return probe_calls(resolver, where, event);
	}
	if (is_memory_event_name(spec->name))
		return memory_event_make(resolver, spec, event);
	if (same_text(spec->name, WAKERS_EVENT))
		return make_wakers_event(resolver, event);
	TRY(make_counting_event(resolver, spec, event));
	if (event->parts.count)
		return NULL;
	events->count--;
	return strchr(spec->name, ':') ? find_tracepoints(resolver, spec, events) : NULL;
}

static void apply_modifiers(const struct event_modifiers *modifiers, struct event_part *part)
{
	struct perf_event_attr *attr = &part->attr;

	attr->size = sizeof(*attr);
	if (part->kind == SAMPLE_SWITCHING)
		return;
	if (modifiers->user || modifiers->kernel || modifiers->hypervisor) {
		attr->exclude_user = !modifiers->user;
		attr->exclude_kernel = !modifiers->kernel;
		attr->exclude_hv = !modifiers->hypervisor;
	}
	attr->exclude_idle = modifiers->not_idle || attr_is_timer(attr);
	attr->pinned = modifiers->pinned;
	if (!part->may_multiplex)
		return;
	attr->exclude_host = modifiers->guest && !modifiers->host;
	attr->exclude_guest = !modifiers->guest;
	attr->precise_ip = modifiers->most_precise ? PRECISE_MAX : modifiers->precise;
}

/* Precise counters and page faults can report the address of the data. */
static void request_addresses(const struct sampling *sampling, const struct event_spec *spec,
			      struct perf_event_attr *attr)
{
	bool is_fault = attr_is_software(attr, PERF_COUNT_SW_PAGE_FAULTS) ||
			attr_is_software(attr, PERF_COUNT_SW_PAGE_FAULTS_MIN) ||
			attr_is_software(attr, PERF_COUNT_SW_PAGE_FAULTS_MAJ);
	bool is_access = attr->precise_ip && strcasestr(spec->text, "mem");

	/* Each address is a separate label, so faults record them only if asked by name. */
	if ((is_access || (!sampling->all_fields && (is_fault || attr->precise_ip))) &&
	    sampling_wants_field(sampling, "addr"))
		attr->sample_type |= PERF_SAMPLE_ADDR;
	if (is_access && sampling_wants_field(sampling, "level"))
		attr->sample_type |= PERF_SAMPLE_DATA_SRC;
}

/* Since Sapphire Rapids, a load's data source is reported only in a group with mem-loads-aux. */
static void choose_leader(const struct event_resolver *resolver, struct event_part *part)
{
	const uint64_t event_and_umask = 0xffff;
	const struct pmu *pmu = pmu_of_type(&resolver->pmus, part->attr.type);
	uint64_t loads, leader;

	if (pmu && part->attr.sample_type & PERF_SAMPLE_DATA_SRC &&
	    pmu_event_config(pmu, "mem-loads-aux", &leader) &&
	    pmu_event_config(pmu, "mem-loads", &loads) &&
	    !((part->attr.config ^ loads) & event_and_umask))
		part->leader = leader;
}

/* Whether each occurrence is sampled, unless the user sets a period. */
static bool counts_exactly(const struct event_context *context, const struct event_part *part)
{
	if (part->may_multiplex || attr_is_timer(&part->attr))
		return false;
	if (part->attr.type != PERF_TYPE_SOFTWARE || context->sampling->around)
		return true;
	return !context->sampling->frequency && (context->command || context->pid_count);
}

void event_choose_rate(const struct event_resolver *resolver, const struct event_spec *spec,
		       struct event *event)
{
	const struct sampling *sampling = resolver->context.sampling;
	const struct event_part *first = &event->parts.items[0];
	uint64_t period = spec->frequency ? 0 : spec->period ?: sampling->period;
	uint32_t frequency =
		spec->frequency ?: sampling->frequency ?: resolver->context.default_frequency;

	if (event_is_of_memory(event)) {
		memory_event_choose_rate(sampling, spec, event);
		return;
	}
	if (first->kind != SAMPLE_RUNNING || event->role == ROLE_CALL_TIME ||
	    (!period && !spec->frequency && counts_exactly(&resolver->context, first)))
		period = 1;
	event->frequency = period ? 0 : frequency;
	event->has_default_rate = !period && !spec->frequency && !sampling->frequency;
	if (attr_is_timer(&first->attr)) {
		period = MAX(period ?: SECOND / frequency, SHORTEST_TIMER_PERIOD);
		event->frequency = (SECOND + period / 2) / period;
		if (event->role == ROLE_COUNT)
			event->unit = UNIT_CPU_TIME;
	}
	event->period = event->unit == UNIT_WAIT_TIME && event->role != ROLE_WALL ? 0 : period;
	vec_each(part, &event->parts) {
		part->attr.freq = !period;
		part->attr.sample_period = part->kind == SAMPLE_SWITCHING ? 1 : period ?: frequency;
	}
}

void event_lower_frequency(const struct event_resolver *resolver, uint32_t frequency,
			   struct event *event)
{
	bool has_default_rate = event->has_default_rate;

	event_choose_rate(resolver, &(struct event_spec){.frequency = frequency}, event);
	event->has_default_rate = has_default_rate;
}

struct error *event_resolve(struct event_resolver *resolver, const struct event_spec *spec,
			    event_list *events)
{
	size_t first = events->count;

	TRY(find_events(resolver, spec, events));
	if (events->count == first)
		return event_unknown(resolver, spec->name);
	for (size_t i = first; i < events->count; i++) {
		struct event *event = events->items[i];

		vec_each(part, &event->parts) {
			apply_modifiers(&spec->modifiers, part);
			/* The kernel's own memory events work only as precise ones. */
			if (part->may_multiplex && !part->attr.precise_ip &&
			    (strstr(spec->text, "mem-loads") || strstr(spec->text, "mem-stores")))
				part->attr.precise_ip = 1;
			request_addresses(resolver->context.sampling, spec, &part->attr);
			choose_leader(resolver, part);
		}
		event_choose_rate(resolver, spec, event);
	}
	return NULL;
}
