#include "core/pipeline/sum/sum_events.h"

#include "core/profile/query/weighing.h"

/* Among more events than this, only equal names match, since same_event needs a search. */
#define SEARCHED_MAX 256

void sum_events_free(struct sum_events *events)
{
	vec_free(&events->all);
	map_free(&events->by_key);
	map_free(&events->used_names);
	string_pool_free(&events->names);
}

/* Returns a position plus one, or 0. */
static size_t find_under_other_name(const struct sum_events *events, const struct event_info *info)
{
	for (size_t i = 0; i < MIN(events->all.count, SEARCHED_MAX); i++) {
		const struct summed_event *event = &events->all.items[i];

		if (event->info.unit == info->unit && event->info.is_gauge == info->is_gauge &&
		    same_event(event->given_name, info->name))
			return i + 1;
	}
	return 0;
}

static size_t add_new(struct sum_events *events, const struct event_info *info)
{
	static const char *const units[] = {[UNIT_EVENTS] = "count",
					    [UNIT_CPU_TIME] = "cpu-time",
					    [UNIT_WAIT_TIME] = "time",
					    [UNIT_BYTES] = "bytes"};
	struct summed_event event = {*info, string_pool_intern(&events->names, info->name)};
	autofree char *name = xstrdup(info->name);

	while (map_get(&events->used_names, hash_text(0, name))) {
		autofree char *used = name;

		name = xasprintf("%s:%s%s", used, info->is_gauge ? "held-" : "", units[info->unit]);
	}
	map_put(&events->used_names, hash_text(0, name), true);
	event.info.name = string_pool_intern(&events->names, name);
	vec_push(&events->all, event);
	return events->all.count;
}

static void merge(struct summed_event *event, const struct event_info *more)
{
	struct event_info *info = &event->info;

	event->file_count++;
	event->periods_differ |= info->frequency != more->frequency ||
				 (!info->frequency && info->period != more->period);
	if (event->periods_differ)
		info->period = info->frequency = 0;
	info->exponent = MAX(info->exponent, more->exponent);
	info->marks_untimed &= more->marks_untimed;
	info->is_uncounted |= more->is_uncounted;
}

void sum_events_add(struct sum_events *events, struct part *part, const struct event_info *info)
{
	uint64_t key = hash_text(pair_key(info->unit, info->is_gauge), info->name);
	size_t place = map_get(&events->by_key, key)
			       ?: find_under_other_name(events, info) ?: add_new(events, info);

	map_put(&events->by_key, key, place);
	merge(&events->all.items[place - 1], info);
	vec_push(&part->events,
		 (struct part_event){(uint32_t)place - 1, info->exponent, info->opened});
}

struct error *sum_events_count(struct sum_events *events, uint32_t number,
			       const struct entry *entry)
{
	struct summed_event *event = &events->all.items[number];

	event->samples = add_saturating(event->samples, entry->samples);
	event->weight = add_saturating(event->weight, entry->weight);
	if (event->samples < INT64_MAX && event->weight < INT64_MAX)
		return NULL;
	return error_new("the values of %s add up to 2^63 or more; open fewer files at once",
			 event->info.name);
}

/* How one gauge's level was found. */
struct level {
	const struct part *latest;
	size_t runs, superseded;
};

static void explain_level(const char *name, const struct level *level, struct notices *notices)
{
	if (level->runs == 1 && level->superseded)
		notice_info(notices, "sum-latest-level", name, level->latest->name);
	else if (level->superseded)
		notice_info(notices, "sum-latest-levels", name, level->runs);
	else if (level->runs > 1)
		notice_info(notices, "sum-levels-added", name, level->runs);
}

/* Each file of a run holds the whole level, so only the last that has the gauge counts. */
static void choose_levels(const struct sum_events *events, const part_list *parts,
			  struct notices *notices)
{
	autofree struct level *levels = xcalloc(events->all.count, sizeof(*levels));
	cleanup(map_free) struct map seen = {0};

	for (size_t i = parts->count; i-- > 0;) {
		const struct part *part = parts->items[i];

		vec_each(event, &part->events) {
			struct level *level = &levels[event->number];

			if (!events->all.items[event->number].info.is_gauge)
				continue;
			event->is_superseded = map_get(&seen, pair_key(part->run, event->number));
			map_put(&seen, pair_key(part->run, event->number), true);
			level->latest = level->latest ?: part;
			level->superseded += event->is_superseded;
			level->runs += !event->is_superseded;
		}
	}
	for (size_t i = 0; i < events->all.count; i++)
		explain_level(events->all.items[i].info.name, &levels[i], notices);
}

static void find_openings(struct sum_events *events, const part_list *parts, bool has_time)
{
	vec_each(event, &events->all)
		event->info.opened = has_time && event->file_count ? UINT64_MAX : 0;
	vec_each(part, parts) {
		vec_each(event, &(*part)->events) {
			uint64_t *opened = &events->all.items[event->number].info.opened;

			*opened = MIN(*opened, part_time(*part, event->opened));
		}
	}
}

static void explain_event(const struct summed_event *event, size_t file_count, bool has_time,
			  struct notices *notices)
{
	const struct event_info *info = &event->info;

	if (!same_text(info->name, event->given_name))
		notice_warning(notices, "sum-other-unit", event->given_name, info->name);
	if (event->file_count < file_count)
		notice_warning(notices, "sum-event-in-some", info->name, event->file_count,
			       file_count,
			       has_time ? ", and its rates count later time without it too" : "");

	/* With no count, every format shows the time. */
	if (event->periods_differ && info->unit == UNIT_CPU_TIME && !info->is_uncounted)
		notice_info(notices, "sum-other-frequency", info->name);
}

void sum_events_settle(struct sum_events *events, const part_list *parts, bool has_time,
		       struct notices *notices)
{
	size_t file_count = 0;

	vec_each(part, parts)
		file_count += (*part)->events.count > 0;
	find_openings(events, parts, has_time);
	vec_each(event, &events->all)
		explain_event(event, file_count, has_time, notices);
	choose_levels(events, parts, notices);
}

uint64_t sum_events_scale(const struct sum_events *events, const struct part_event *event,
			  uint64_t weight)
{
	uint32_t power = events->all.items[event->number].info.exponent - event->exponent;

	return power ? scale_weight(weight, power) : weight;
}
