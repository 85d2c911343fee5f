#include "core/source/event_set/event_set.h"

#include "core/source/event/tracepoint.h"
#include "core/source/event_set/fallback.h"

static struct event *find_event(const struct event_set *set, const char *name)
{
	vec_each(event, &set->events)
		if (same_text((*event)->name, name))
			return *event;
	return NULL;
}

/* Takes ownership of the event. */
static struct error *add_event(struct event_set *set, const struct event_spec *spec,
			       struct event *event)
{
	struct error *error = event_try_or_use_timer(set->resolver, spec, event);
	const struct event *existing = find_event(set, event->name);

	/* The same event at another rate is named by its full text. */
	if (existing && (spec->period || spec->frequency) && !strchr(spec->name, '*') &&
	    (existing->period != event->period || existing->frequency != event->frequency)) {
		event->name = arena_strdup(&set->resolver->arena, spec->text);
		existing = find_event(set, event->name);
	}
	if (error || existing) {
		event_free(event);
		return error;
	}
	if (starts_with(event->name, "block:block_rq_"))
		notice_info(set->resolver->notices, "block-request-events");

	if (sampling_charges_calls(set->resolver->context.sampling) && event->role == ROLE_COUNT)
		vec_each(part, &event->parts)
			part->no_stack = true;
	vec_push(&set->events, event);
	return NULL;
}

/* The latest failure is held back, since it becomes the error if no event is added at all. */
static void note_failure(struct event_set *set, struct error *error)
{
	notice_from_error(set->resolver->notices, "event-unavailable", set->failure);
	set->failure = error;
}

/* Returns only usage errors. Other failures go to note_failure. */
static struct error *add_spec(struct event_set *set, const struct event_spec *spec)
{
	cleanup(event_list_free) event_list found = {0};
	struct error *error = event_resolve(set->resolver, spec, &found);

	if (error && error->usage)
		return error;
	if (error) {
		note_failure(set, error_context(error, "cannot sample %s", spec->label));
		return NULL;
	}
	vec_each(event, &found)
		if ((error = add_event(set, spec, *event)))
			note_failure(set, error);
	found.count = 0;
	return NULL;
}

static struct error *add_list(struct event_set *set, const char *list)
{
	cleanup(event_specs_free) event_specs specs = {0};
	const char *around = set->resolver->context.sampling->around;

	TRY(event_specs_parse(list, &specs));
	vec_each(spec, &specs) {
		/* The events of --around may be named, to choose the one that is shown. */
		if (!starts_with(spec->name, AROUND_PREFIX) &&
		    !starts_with(spec->name, CALLS_PREFIX))
			TRY(add_spec(set, spec));
		else if (!same_text(strchr(spec->name, ':') + 1, around))
			return error_usage("%s needs --around %s", spec->name,
					   strchr(spec->name, ':') + 1);
	}
	return NULL;
}

static struct error *fail_if_none_added(struct event_set *set, size_t count_before)
{
	if (set->events.count > count_before)
		note_failure(set, NULL);
	return take(set->failure);
}

static void trim_fields(struct event_set *set, size_t first)
{
	for (size_t i = first; i < set->events.count; i++)
		if (set->events.items[i]->tracepoint && set->events.items[i]->role != ROLE_WAKERS)
			tracepoint_drop_unwanted_fields(set->resolver->context.sampling,
							set->events.items[i]->tracepoint);
}

struct error *event_set_add(struct event_set *set, const char *list)
{
	size_t count_before = set->events.count;
	struct error *error = add_list(set, list);

	trim_fields(set, count_before);
	return error_first(error, fail_if_none_added(set, count_before));
}

/* If all events are tracepoints, a field that none of them has is a usage error. */
static struct error *check_field(const struct event_set *set, const char *name)
{
	autobuffer struct buffer known = {0};

	vec_each(event, &set->events) {
		if (!(*event)->tracepoint)
			return NULL;
		vec_each(field, &(*event)->tracepoint->fields) {
			if (same_text(label_name(field->key), name))
				return NULL;
			if (event == set->events.items)
				buffer_printf(&known, " %s", label_name(field->key));
		}
	}
	return error_usage("no event has a field '%s'; %s has:%s", name, set->events.items[0]->name,
			   known.size ? known.data : " none");
}

/* The run fails without it. */
static struct error *add_needed_event(struct event_set *set, char *name)
{
	note_failure(set, NULL);
	TRY(add_spec(set, &(struct event_spec){.text = name, .name = name, .label = name}));
	return take(set->failure);
}

static bool has_role(const struct event_set *set, enum event_role role)
{
	vec_each(event, &set->events)
		if ((*event)->role == role)
			return true;
	return false;
}

static struct error *add_wakers(struct event_set *set)
{
	if (!has_role(set, ROLE_OFF_CPU) && !has_role(set, ROLE_WALL))
		return error_usage("wakers are found for waits: add -e off-cpu or -e wall");
	return add_needed_event(set, (char[]){WAKERS_EVENT});
}

static struct error *add_first_events(struct event_set *set, const struct sampling *sampling)
{
	autofree char *around =
		sampling->around ? xasprintf(AROUND_PREFIX "%s", sampling->around) : NULL;

	vec_each(list, &sampling->events)
		TRY(add_list(set, *list));
	if (around)
		TRY(add_needed_event(set, around));
	if (!sampling->events.count && (sampling->wakers || !around))
		TRY(add_list(set, sampling->wakers ? "off-cpu" : "cpu"));
	TRY(fail_if_none_added(set, 0));
	if (sampling->wakers || has_role(set, ROLE_WAKERS))
		TRY(add_wakers(set));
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
	return error;
}

void event_set_destroy(struct event_set *set)
{
	if (!set)
		return;
	error_destroy(set->failure);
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
