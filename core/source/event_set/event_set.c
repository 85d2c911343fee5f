#include "core/source/event_set/event_set.h"
#include "core/base/text.h"
#include "core/source/event/tracepoint.h"
#include "core/source/event_set/fallback.h"
#include "core/source/probe/probe.h"
#include "core/source/probe/symbol_search.h"

struct event_set {
	struct event_resolver *resolver;
	event_list events;
	struct string_probe *capture; /* or NULL */
};

static struct event *find_event(const struct event_set *set, const char *name)
{
	vec_each(event, &set->events)
		if (same_text((*event)->name, name))
			return *event;
	return NULL;
}

static void advise(struct event_set *set, const struct event *event)
{
	if (starts_with(event->name, "block:block_rq_"))
		old_notice(set->resolver->notices,
			   "block:block_rq_* often fire in a kernel thread or an interrupt, not in "
			   "the "
			   "task that caused the I/O: block:block_bio_queue attributes best");
}

/* Takes the event over. */
static struct error *admit(struct event_set *set, const struct event_spec *spec,
			   struct event *event)
{
	struct error *error = event_fit(set->resolver, spec, event);
	const struct event *twin = find_event(set, event->name);

	/* The same event at another rate goes by its full text. */
	if (twin && (spec->period || spec->frequency) && !strchr(spec->name, '*') &&
	    (twin->period != event->period || twin->frequency != event->frequency)) {
		event->name = arena_strdup(&set->resolver->arena, spec->text);
		twin = find_event(set, event->name);
	}
	if (error || twin) {
		event_free(event);
		return error;
	}
	advise(set, event);

	/* With --around, samples are charged to the stack of the call that they fall in. */
	if (set->resolver->context.sampling->around && event->role == ROLE_COUNT)
		vec_each(part, &event->parts)
			part->no_stack = true;
	vec_push(&set->events, event);
	return NULL;
}

typedef VEC(struct error *) error_list;

static void error_list_free(error_list *errors)
{
	vec_each(error, errors)
		error_destroy(*error);
	vec_free(errors);
}

/* Returns a usage error; why an event is unavailable goes to `failures`. */
static struct error *add_spec(struct event_set *set, const struct event_spec *spec,
			      error_list *failures)
{
	cleanup(event_list_free) event_list found = {0};
	struct error *error = event_resolve(set->resolver, spec, &found);

	if (error && error->usage)
		return error;
	if (error) {
		vec_push(failures, error_context(error, "cannot sample %s", spec->label));
		return NULL;
	}
	vec_each(event, &found)
		if ((error = admit(set, spec, *event)))
			vec_push(failures, error);
	found.count = 0;
	return NULL;
}

static struct error *add_list(struct event_set *set, const char *list, error_list *failures)
{
	cleanup(event_specs_free) event_specs specs = {0};
	const char *around = set->resolver->context.sampling->around;

	TRY(event_specs_parse(list, &specs));
	vec_each(spec, &specs) {
		/* The events of --around may be named, to choose the one that is shown. */
		if (!starts_with(spec->name, AROUND_PREFIX) &&
		    !starts_with(spec->name, CALLS_PREFIX))
			TRY(add_spec(set, spec, failures));
		else if (!same_text(strchr(spec->name, ':') + 1, around))
			return error_usage("%s needs --around %s", spec->name,
					   strchr(spec->name, ':') + 1);
	}
	return NULL;
}

/* Failures are notices, but if nothing was gained the last is the error. */
static struct error *conclude(struct event_set *set, size_t count_before, error_list *failures)
{
	struct error *last = NULL;

	if (failures->count && set->events.count == count_before)
		last = failures->items[--failures->count];
	vec_each(failure, failures)
		old_notice_error(set->resolver->notices, take(*failure));
	return last;
}

static void trim_fields(struct event_set *set, size_t first)
{
	for (size_t i = first; i < set->events.count; i++)
		if (set->events.items[i]->tracepoint)
			tracepoint_drop_unwanted_fields(set->resolver->context.sampling,
							set->events.items[i]->tracepoint);
}

struct error *event_set_add(struct event_set *set, const char *list)
{
	cleanup(error_list_free) error_list failures = {0};
	size_t count_before = set->events.count;
	struct error *error = add_list(set, list, &failures);

	trim_fields(set, count_before);
	return error ?: conclude(set, count_before, &failures);
}

/* Where there are only tracepoints, a field that none of them has is a mistake. */
static struct error *check_field(const struct event_set *set, const char *name)
{
	autobuffer struct buffer known = {0};

	vec_each(event, &set->events) {
		if (!(*event)->tracepoint)
			return NULL;
		vec_each(field, &(*event)->tracepoint->fields) {
			if (same_text(field->name, name))
				return NULL;
			if (event == set->events.items)
				buffer_printf(&known, " %s", field->name);
		}
	}
	return error_usage("no event has a field '%s'; %s has:%s", name, set->events.items[0]->name,
			   known.size ? known.data : " none");
}

static struct error *add_around(struct event_set *set, const char *function)
{
	cleanup(error_list_free) error_list failures = {0};
	autofree char *name = xasprintf(AROUND_PREFIX "%s", function);

	TRY(add_spec(set, &(struct event_spec){.text = name, .name = name, .label = name},
		     &failures));
	return failures.count ? take(failures.items[0]) : NULL;
}

/* The first events come before the analyser has read any symbols, so it gets a head start. */
static void prime_capture(struct event_set *set, const struct event_context *context)
{
	cleanup(symbol_search_free) struct symbol_search search = {.only_first = true};
	struct code_layout layout;

	/* The symbol may yet come with a descendant or a library: the analyser tells if not. */
	error_destroy(symbol_search_run(context, context->sampling->capture, &search));
	vec_each(place, &search.places) {
		if (!code_layout_read(place->dso, &layout))
			continue;

		struct string_location site =
			string_location_of(&place->symbol, &layout, place->bias);

		if (place->pid)
			string_probe_set(set->capture, place->pid, &site);
		string_probe_guess(set->capture, &site);
	}
}

static void start_capture(struct event_set *set, const struct event_context *context)
{
	struct error *error = string_probe_create(&set->capture);

	old_notice_error(set->resolver->notices,
			 error_context(error, "--capture is approximate, since strings are read a "
					      "moment after their samples"));
	if (set->capture)
		prime_capture(set, context);
}

static struct error *add_first_events(struct event_set *set, const struct sampling *sampling)
{
	cleanup(error_list_free) error_list failures = {0};

	vec_each(list, &sampling->events)
		TRY(add_list(set, *list, &failures));
	if (sampling->around)
		TRY(add_around(set, sampling->around));
	else if (!sampling->events.count)
		TRY(add_list(set, "cpu", &failures));
	TRY(conclude(set, 0, &failures));
	vec_each(field, &sampling->fields)
		TRY(check_field(set, *field));
	trim_fields(set, 0);
	return NULL;
}

struct error *event_set_create(const struct event_context *context, struct notices *notices,
			       struct event_set **set)
{
	*set = xnew(struct event_set);
	(*set)->resolver = event_resolver_create(context, PMU_ROOT, notices);

	struct error *error = add_first_events(*set, context->sampling);

	if (error)
		event_set_destroy(take(*set));
	else if (context->sampling->capture)
		start_capture(*set, context);
	return error;
}

void event_set_destroy(struct event_set *set)
{
	if (!set)
		return;
	string_probe_destroy(set->capture);
	event_list_free(&set->events);
	event_resolver_destroy(set->resolver);
	free(set);
}

void event_set_follow_command(struct event_set *set, uint32_t pid)
{
	struct event_context *context = &set->resolver->context;

	context->command = NULL;
	context->pids = arena_copy(&set->resolver->arena, &pid, sizeof(pid));
	context->pid_count = 1;
}

uint32_t event_set_default_frequency(const struct event_set *set)
{
	return set->resolver->context.default_frequency;
}

void event_set_lower_default_frequency(struct event_set *set, uint32_t frequency)
{
	set->resolver->context.default_frequency = frequency;
	vec_each(event, &set->events)
		if ((*event)->has_default_rate && (*event)->frequency > frequency)
			event_lower_frequency(set->resolver, frequency, *event);
}

size_t event_set_count(const struct event_set *set)
{
	return set->events.count;
}

const struct event *event_set_at(const struct event_set *set, size_t position)
{
	return set->events.items[position];
}

bool event_set_needs_fixed_addresses(const struct event_set *set)
{
	return set->resolver->fixed_addresses;
}

void event_set_opened(struct event_set *set, const struct event *event,
		      const struct event_part *part, int fd)
{
	if (set->capture && !part->no_stack)
		old_notice_error(
			set->resolver->notices,
			error_context(string_probe_attach(set->capture, &part->attr,
							  part->reach != REACH_INHERITED, fd),
				      "--capture is approximate for %s", event->name));
}

struct string_probe *event_set_capture_probe(const struct event_set *set)
{
	return set->capture;
}
