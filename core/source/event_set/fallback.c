#include "core/source/event_set/fallback.h"

#include "core/base/file.h"
#include "core/base/privilege.h"
#include "core/source/perf_event/attr.h"
#include "core/source/system/cpus.h"

/* The first online CPU that the part covers. */
static int cpu_of(const struct event_part *part)
{
	struct cpus online, covered;
	bool covers_some = part->cpus && cpus_parse(part->cpus, &covered);
	int cpu = -1;

	cpus_online(&online);
	do
		cpu = cpus_next(&online, cpu);
	while (cpu >= 0 && covers_some && !cpus_have(&covered, cpu));
	return cpu;
}

static int try_part(const struct event_context *context, const struct event_part *part)
{
	int code = attr_try(&part->attr, part->leader, 0, part->cpus ? cpu_of(part) : -1);
	bool is_machine_wide = !context->command && !context->pid_count;

	/* Before Linux 6.2, AMD's IBS opens on a CPU but not on a task. */
	if (code && !is_refusal(code) && part->may_multiplex && is_machine_wide &&
	    attr_try(&part->attr, part->leader, -1, cpu_of(part)) == 0)
		return 0;
	return code;
}

/* Tries equivalent forms of the attribute, and keeps the one that opens. */
static int try_variants(const struct event_context *context, struct event_part *part)
{
	int code = try_part(context, part), outcome = code;
	struct event_part variant = *part;

	/* Before Linux 6.6, an Arm PMU cannot be named in the config; the CPU selects it. */
	if (code == ENOENT && attr_is_generic_counter(&part->attr) && part->cpus) {
		variant.attr.config &= PERF_HW_EVENT_MASK;
		outcome = try_part(context, &variant);
	}

	/* AMD's IBS, which serves its precise events, can exclude nothing. */
	if (outcome && !is_refusal(outcome) && variant.attr.exclude_guest) {
		variant.attr.exclude_guest = 0;
		outcome = try_part(context, &variant);
	}
	if (!outcome)
		*part = variant;
	return !outcome || is_refusal(outcome) ? outcome : code;
}

/* Drops kernel samples or one level of precision. False if neither applies. */
static bool weaken(struct perf_event_attr *attr, int code)
{
	if (is_refusal(code) && !attr->exclude_kernel && !attr->exclude_user)
		attr->exclude_kernel = attr->exclude_hv = 1;
	else if (!is_refusal(code) && attr->precise_ip)
		attr->precise_ip--;
	else
		return false;
	return true;
}

static struct error *weaken_until_it_opens(const struct event_resolver *resolver,
					   const struct event_spec *spec, const struct event *event,
					   struct event_part *part)
{
	struct perf_event_attr *attr = &part->attr;
	const struct perf_event_attr wanted = *attr;
	int code;

	while ((code = try_variants(&resolver->context, part)))
		if (!weaken(attr, code))
			return event_open_error(event, attr, 0, code);
	if (spec->modifiers.host && wanted.exclude_guest && !attr->exclude_guest)
		notice_warning(resolver->notices, "guests-not-excluded", event->name);
	if (attr->precise_ip < wanted.precise_ip && !spec->modifiers.most_precise)
		notice_warning(resolver->notices, "precision-lowered", event->name,
			       (unsigned)attr->precise_ip, (unsigned)wanted.precise_ip);
	part->lacks_privilege = attr->exclude_kernel && !wanted.exclude_kernel;
	if (part->lacks_privilege && part->kind == SAMPLE_RUNNING)
		notice_warning(resolver->notices, "kernel-not-sampled",
			       privilege_fix(NEEDS_PERFMON));
	return NULL;
}

/* The kernel refuses a higher frequency, and throttles a timer that is as fast. */
static void limit_rate(const struct event_resolver *resolver, struct event *event)
{
	long long limit = file_read_number(MAX_RATE_PATH, 0);

	if (limit <= 0 || event->frequency <= limit)
		return;
	notice_warning(resolver->notices, "rate-at-kernel-limit", event->name, limit,
		       event->frequency);
	event_lower_frequency(resolver, (uint32_t)limit, event);
}

struct error *event_try(const struct event_resolver *resolver, const struct event_spec *spec,
			struct event *event)
{
	struct error *error = NULL;
	size_t kept = 0;

	limit_rate(resolver, event);
	vec_each(part, &event->parts) {
		/* Closing a tracepoint or a uprobe takes 50 ms, so those are opened only once. */
		bool untried = event->tracepoint || part->reach != REACH_INHERITED;
		struct error *failure =
			untried ? NULL : weaken_until_it_opens(resolver, spec, event, part);

		if (!failure)
			event->parts.items[kept++] = *part;
		error = error_first(error, failure);
	}
	if (!kept)
		return error;
	event->parts.count = kept;
	notice_from_error(resolver->notices, "event-fails-on-some-cpus", error);
	return NULL;
}

static bool counts_cycles(const struct event *event)
{
	const struct perf_event_attr *attr = &event->parts.items[0].attr;

	return attr->type == PERF_TYPE_HARDWARE &&
	       (attr->config & PERF_HW_EVENT_MASK) == PERF_COUNT_HW_CPU_CYCLES;
}

static void fall_back_to_timer(const struct event_resolver *resolver, const struct event_spec *spec,
			       const struct error *failure, struct event *event)
{
	const struct perf_event_attr cycles = event->parts.items[0].attr;

	if (pmu_core_count(&resolver->pmus))
		notice_warning(resolver->notices, "cycles-failed", failure->message);
	else
		notice_warning(resolver->notices, "no-hardware-counters", event->name);
	event->name = "cpu-clock";
	event->parts.count = 1;
	event->parts.items[0] = (struct event_part){
		.attr = {
			.size = sizeof(cycles),
			.type = PERF_TYPE_SOFTWARE,
			.config = PERF_COUNT_SW_CPU_CLOCK,
			.exclude_user = spec->modifiers.kernel && !spec->modifiers.user,
			.exclude_kernel = spec->modifiers.user && !spec->modifiers.kernel,
			.exclude_idle = 1,
		}};
	event_choose_rate(resolver, spec, event);
}

struct error *event_try_or_use_timer(const struct event_resolver *resolver,
				     const struct event_spec *spec, struct event *event)
{
	struct error *error = event_try(resolver, spec, event);

	if (!error || !counts_cycles(event) || is_refusal(error->code))
		return error;
	fall_back_to_timer(resolver, spec, error, event);
	error_destroy(error);
	return event_try(resolver, spec, event);
}

static struct error *try_spec(struct event_resolver *resolver, const struct event_spec *spec)
{
	cleanup(event_list_free) event_list events = {0};

	TRY(event_resolve(resolver, spec, &events));

	struct event *event = events.items[0];
	const struct perf_event_attr *attr = &event->parts.items[0].attr;
	int code = event->tracepoint ? attr_try_here(attr, -1) : 0;

	return code ? event_open_error(event, attr, 0, code) : event_try(resolver, spec, event);
}

struct error *event_try_named(const char *text)
{
	static const struct sampling defaults;
	cleanup(event_specs_free) event_specs specs = {0};

	TRY(event_specs_parse(text, &specs));

	struct event_resolver *resolver = event_resolver_create(
		&(struct event_context){.sampling = &defaults}, PMU_ROOT, NULL);
	struct error *error = try_spec(resolver, specs.items);

	event_resolver_destroy(resolver);
	return error;
}
