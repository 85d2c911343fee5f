#include "core/profile/store/internal.h"

/* About what a query takes for each stack and each frame that it covers. */
#define QUERY_BYTES_PER_STACK 128
#define QUERY_BYTES_PER_FRAME 384

static void drop_builder_ids(struct dataset *dataset)
{
	vec_free(&dataset->stacks);
	vec_free(&dataset->frames);
	vec_free(&dataset->labels);
	vec_free(&dataset->older_identities);
	dataset->older_identities = dataset->identities;
	dataset->identities = (typeof(dataset->identities)){0};
}

static void dataset_free(struct dataset *dataset)
{
	drop_builder_ids(dataset);
	vec_free(&dataset->older_identities);
	vec_free(&dataset->events);
	vec_free(&dataset->event_samples);
	history_free(&dataset->history);
}

static void drop_newest(struct profile *profile)
{
	history_free(&profile->newest.sums);
	history_free(&profile->newest.charges);
	history_free(&profile->newest.releases);
}

struct profile *profile_create(const struct profile_options *options, struct notices *notices)
{
	struct profile *profile = xnew(struct profile);

	profile->options = *options;
	profile->notices = notices;
	tables_init(&profile->tables);
	return profile;
}

void profile_destroy(struct profile *profile)
{
	if (!profile)
		return;
	drop_folded_trees(profile);
	dataset_free(&profile->sampled);
	dataset_free(&profile->baseline);
	drop_newest(profile);
	tables_free(&profile->tables);
	usage_log_free(&profile->usage);
	vec_free(&profile->provisional);
	vec_free(&profile->qualities);
	string_pool_free(&profile->event_names);
	free(profile);
}

static uint32_t frame_of(struct tables *tables, const struct dataset *dataset,
			 const struct batch_stack *stack)
{
	if (stack->location)
		return dataset->frames.items[stack->location];
	if (stack->dso)
		return tables_code_frame(tables, stack->dso, stack->offset);
	return tables_mark_frame(tables, "[unknown]");
}

/* A baseline's pids are another run's, so its identities are the latest of no process. */
static void absorb_identities(struct profile *profile, struct dataset *dataset,
			      const struct batch *batch)
{
	struct identity_table *table = &profile->tables.identities;

	vec_each(identity, &batch->identities)
		vec_push(&dataset->identities, identity_table_add(table, identity)->id);
	if (dataset != &profile->sampled)
		return;
	vec_each(identity, &batch->identities)
		if (!latest_identity(table, identity))
			identity_table_set_latest(table, identity->id);
	vec_each(id, &batch->latest)
		identity_table_set_latest(table, *id);
}

static void map_builder_ids(struct profile *profile, struct dataset *dataset,
			    const struct batch *batch)
{
	struct tables *tables = &profile->tables;

	vec_extend(&dataset->stacks, 1);
	vec_extend(&dataset->frames, 1);
	vec_extend(&dataset->labels, 1);

	vec_each(event, &batch->events) {
		vec_push(&dataset->events, *event);
		vec_last(&dataset->events).name =
			string_pool_intern(&profile->event_names, event->name);
		vec_push(&dataset->event_samples, 0);
	}
	vec_each(location, &batch->locations)
		vec_push(&dataset->frames, tables_named_frame(tables, location));
	vec_each(labels, &batch->labels)
		vec_push(&dataset->labels, tables_labels(tables, labels));
	vec_each(stack, &batch->stacks)
		vec_push(&dataset->stacks,
			 tables_stack(tables, dataset->stacks.items[stack->parent],
				      frame_of(tables, dataset, stack)));
}

static void count_quality(struct profile *profile, const struct labels *labels,
			  const struct entry *entry)
{
	uint64_t *in_script = &profile->scripts.samples[labels->script];

	*in_script = add_saturating(*in_script, entry->samples);
	if (labels->event >= profile->qualities.count)
		return;

	struct stack_quality *quality = &profile->qualities.items[labels->event];

	quality->samples[labels->status] += entry->samples;
	quality->weights[labels->status] += (double)entry->weight;
}

static struct entry renumbered(const struct dataset *dataset, struct entry entry)
{
	entry.stack = dataset->stacks.items[entry.stack];
	entry.labels = dataset->labels.items[entry.labels];
	return entry;
}

/* These counts are of all that was sampled, so no release lowers them. */
static void count_samples(struct profile *profile, struct dataset *dataset, struct entry entry)
{
	const struct labels *labels = &profile->tables.labels.items[entry.labels];

	if (labels->event < dataset->event_samples.count)
		dataset->event_samples.items[labels->event] += entry.samples;
	if (dataset == &profile->sampled)
		count_quality(profile, labels, &entry);
}

static void add_entry(struct profile *profile, struct dataset *dataset, uint64_t time,
		      struct entry entry)
{
	count_samples(profile, dataset, entry);
	if (dataset == &profile->baseline) {
		if (!entry_is_empty(&entry))
			history_add(&dataset->history, baseline_time(profile, time), &entry);
	} else if (is_gauge_entry(profile, dataset, &entry)) {
		gauge_charge(profile, time, &entry);
	} else {
		/* Samples that were in flight at the last clear go in the first slice. */
		time = MAX(time, profile->history_from);
		if (!profile->options.no_history)
			history_add(&dataset->history, time, &entry);
		history_add(&profile->newest.sums, time, &entry);
	}
}

static void absorb(struct profile *profile, struct dataset *dataset, struct batch *batch)
{
	/* Reclaim memory first: garbage collection does not renumber the entries in `newest`. */
	drop_newest(profile);
	if (batch->renewed)
		drop_builder_ids(dataset);
	if (!profile->options.no_history) {
		enforce_memory_cap(profile);
	} else if (batch->renewed) {
		coarsen_gauges(profile);
		collect_garbage(profile);
	}

	absorb_identities(profile, dataset, batch);
	map_builder_ids(profile, dataset, batch);
	vec_extend(&profile->qualities, profile->sampled.events.count);
	name_retired_dsos(profile, &batch->retired);
	vec_each(timed, &batch->entries)
		add_entry(profile, dataset, timed->time, renumbered(dataset, timed->entry));
	vec_each(entry, &batch->cancelled)
		count_samples(profile, dataset, renumbered(dataset, *entry));
	vec_each(timed, &batch->releases)
		gauge_release(profile, dataset, timed->time, renumbered(dataset, timed->entry));
	if (batch->releases.count)
		history_drop_empty(&dataset->history);
	batch_destroy(batch);
}

void profile_absorb(struct profile *profile, struct batch *batch)
{
	profile->facts = batch->facts;
	vec_each(reading, &batch->usage)
		usage_log_add(&profile->usage, *reading);
	absorb(profile, &profile->sampled, batch);
}

void profile_absorb_baseline(struct profile *profile, struct batch *batch)
{
	profile->has_baseline = profile->baseline_is_foreign = true;
	profile->baseline_facts = batch->facts;
	absorb(profile, &profile->baseline, batch);
}

static uint64_t nearest_slice(uint64_t time)
{
	return (time + SLICE_LENGTH / 2) / SLICE_LENGTH * SLICE_LENGTH;
}

struct span window_span(const struct profile *profile, const struct time_window *window,
			const struct history *history)
{
	bool is_baseline = history == &profile->baseline.history;
	uint64_t duration = (is_baseline ? &profile->baseline_facts : &profile->facts)->duration;
	bool to_the_end = !window->to || window->to >= duration;
	struct span span = {.to = to_the_end ? duration : nearest_slice(window->to)};
	size_t first, end;

	span.from = MAX(nearest_slice(window->from), is_baseline ? 0 : profile->history_from);
	if (!to_the_end && window->to > span.from - MIN(span.from, SLICE_LENGTH))
		span.to = MAX(span.to, span.from + SLICE_LENGTH);
	if (window->length && span.to > MAX(window->length, SLICE_LENGTH))
		span.from =
			MAX(span.from, nearest_slice(span.to - MAX(window->length, SLICE_LENGTH)));
	history_find(history, span.from, to_the_end ? UINT64_MAX : span.to, &first, &end);
	if (first < end) {
		span.first = history->slices.items + first;
		span.end = history->slices.items + end;

		/* A merged slice is taken whole, so widen the span to cover it. */
		span.from = MIN(span.from, span.first->start);
		span.to = MAX(span.to, MIN(span.end[-1].start + span.end[-1].length, duration));
	}
	span.from = MIN(span.from, span.to);
	return span;
}

static void copy_to_baseline(struct profile *profile, const struct time_window *window, bool gauges)
{
	struct span span = window_span(profile, window, &profile->sampled.history);

	for (const struct slice *slice = span.first; slice != span.end; slice++)
		vec_each(entry, &slice->entries)
			if (is_gauge_entry(profile, &profile->sampled, entry) == gauges)
				history_add(&profile->baseline.history, 0, entry);
}

static struct run_facts facts_of_window(const struct profile *profile,
					const struct time_window *window)
{
	struct span span = window_span(profile, window, &profile->sampled.history);
	struct run_facts facts = {.duration = span.to - span.from, .extent = EXTENT_STRETCH};

	facts.started = profile->facts.started ? profile->facts.started + span.from : 0;
	memcpy(facts.title, profile->facts.title, sizeof(facts.title));
	return facts;
}

void profile_take_baseline(struct profile *profile, const struct time_window *window,
			   uint64_t gauges_to)
{
	dataset_free(&profile->baseline);
	vec_each(event, &profile->sampled.events)
		vec_push(&profile->baseline.events, *event);
	copy_to_baseline(profile, window, false);
	copy_to_baseline(profile, &(struct time_window){.to = gauges_to}, true);
	profile->baseline_facts = facts_of_window(profile, window);
	profile->has_baseline = true;
	profile->baseline_is_foreign = false;
}

void profile_clear(struct profile *profile)
{
	drop_newest(profile);
	profile->history_from = profile->facts.duration - profile->facts.duration % SLICE_LENGTH;
	clear_history(profile);
	collect_garbage(profile);
}

const struct run_facts *profile_facts(const struct profile *profile)
{
	return &profile->facts;
}

uint64_t profile_history_from(const struct profile *profile)
{
	return profile->history_from;
}

void profile_window(const struct profile *profile, const struct time_window *window, uint64_t *from,
		    uint64_t *to)
{
	struct span span = window_span(profile, window, &profile->sampled.history);

	*from = span.from;
	*to = span.to;
}

size_t profile_event_count(const struct profile *profile)
{
	return profile->sampled.events.count;
}

const struct event_info *profile_event(const struct profile *profile, uint32_t event)
{
	return &profile->sampled.events.items[event];
}

uint64_t profile_event_samples(const struct profile *profile, uint32_t event)
{
	return profile->sampled.event_samples.items[event];
}

uint64_t profile_status_count(const struct profile *profile, enum stack_status status)
{
	uint64_t count = 0;

	for (size_t event = 0; event < profile->qualities.count; event++)
		if (!profile->sampled.events.items[event].is_uncounted)
			count = add_saturating(count,
					       profile->qualities.items[event].samples[status]);
	return count;
}

const struct stack_quality *profile_stack_quality(const struct profile *profile, uint32_t event)
{
	return &profile->qualities.items[event];
}

const struct script_coverage *profile_script_coverage(const struct profile *profile)
{
	return &profile->scripts;
}

struct notices *profile_notices(const struct profile *profile)
{
	return profile->notices;
}

const struct identity_table *profile_identities(const struct profile *profile)
{
	return &profile->tables.identities;
}

struct symbolizer *profile_symbolizer(const struct profile *profile)
{
	return profile->options.symbolizer;
}

/* The cap allows as much working space as the profile has, so half of a query's size is enough. */
static size_t query_allowance(const struct profile *profile)
{
	const struct tables *tables = &profile->tables;

	if (!profile->options.is_file)
		return 0;
	return (tables->stacks.count * QUERY_BYTES_PER_STACK +
		tables->frames.count * QUERY_BYTES_PER_FRAME) /
	       2;
}

size_t profile_bytes(const struct profile *profile)
{
	return tables_bytes(&profile->tables) + history_bytes(&profile->sampled.history) +
	       history_bytes(&profile->baseline.history) + folded_trees_bytes(profile) +
	       vec_bytes(&profile->sampled.stacks) + query_allowance(profile);
}
