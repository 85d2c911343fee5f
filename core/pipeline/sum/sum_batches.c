#include "core/pipeline/sum/sum_batches.h"

void sum_batches_free(struct sum_batches *sum)
{
	sum_events_free(&sum->events);
	sum_tasks_free(&sum->tasks);
	vec_free(&sum->label_events);
}

/* The facts of the files so far, up to the current one's latest batch. */
static struct run_facts add_facts(const struct sum_batches *sum)
{
	const struct run_facts *more = &sum->part->facts;
	struct run_facts facts = sum->facts;
	struct cpu_time *time = &facts.cpu_time;

	if (sum->placement.has_time)
		facts.duration = MAX(facts.duration, sum->part->offset + more->duration);
	for (enum loss_kind kind = 0; kind < LOSS_KIND_COUNT; kind++)
		facts.losses[kind] = add_saturating(facts.losses[kind], more->losses[kind]);
	time->counted = add_saturating(time->counted, more->cpu_time.counted);
	time->sampled = add_saturating(time->sampled, more->cpu_time.sampled);
	time->step = MAX(time->step, more->cpu_time.step);
	return facts;
}

void sum_batches_begin(struct sum_batches *sum, struct part *part)
{
	if (sum->is_converting && sum->part)
		sum->facts = add_facts(sum);
	sum->part = part;
	sum->event_count = sum->label_events.count = 0;
	sum->is_first = true;
	sum_tasks_begin(&sum->tasks, part, sum->placement.has_time);
}

/* A recording that is still being written may have more events at the second reading. */
static void read_tables(struct sum_batches *sum, const struct batch *batch)
{
	sum->part->facts = batch->facts;
	vec_each(event, &batch->events)
		if (sum->event_count++ >= sum->part->events.count)
			sum_events_add(&sum->events, sum->part, event);
	if (batch->renewed)
		sum->label_events.count = 0;
	vec_each(labels, &batch->labels)
		vec_push(&sum->label_events, labels->event);
}

/* NULL for labels that are of no event. */
static const struct part_event *event_at(const struct sum_batches *sum, uint32_t number)
{
	return number < sum->part->events.count ? &sum->part->events.items[number] : NULL;
}

static const struct part_event *event_of(const struct sum_batches *sum, const struct entry *entry)
{
	return event_at(sum, sum->label_events.items[entry->labels - 1]);
}

struct error *sum_batches_survey(struct sum_batches *sum, const struct batch *batch)
{
	read_tables(sum, batch);
	vec_each(timed, &batch->entries) {
		const struct part_event *event = event_of(sum, &timed->entry);

		sum->part->has_samples = true;
		if (event)
			TRY(sum_events_count(&sum->events, event->number, &timed->entry));
	}
	return NULL;
}

static void choose_title(const part_list *parts, struct run_facts *facts)
{
	const char *shared = parts->items[0]->facts.title;
	int room = (int)sizeof(facts->title) - 32;

	vec_each(part, parts)
		shared = same_text(shared, (*part)->facts.title) ? shared : "";
	snprintf(facts->title, sizeof(facts->title), "%.*s%s%zu file%s", room, shared,
		 *shared ? ", " : "", parts->count, plural(parts->count));
	text_sanitize(facts->title);
}

/* Whole runs add up to whole runs. With any stretch, only rates mean anything. */
static enum run_extent choose_extent(const part_list *parts)
{
	enum run_extent extent = EXTENT_RUN;

	vec_each(part, parts)
		if (extent != EXTENT_STRETCH && (*part)->facts.extent != EXTENT_RUN)
			extent = (*part)->facts.extent;
	return extent;
}

void sum_batches_place(struct sum_batches *sum, part_list *parts)
{
	sum->placement = sum_place(parts, sum->notices);
	sum_events_settle(&sum->events, parts, sum->placement.has_time, sum->notices);
	sum->facts.started = sum->placement.started;
	sum->facts.extent = choose_extent(parts);
	choose_title(parts, &sum->facts);
	sum->tasks.notices = sum->notices;
	sum->part = NULL;
	sum->is_converting = true;
}

/* False if the entry does not count. */
static bool convert_entry(const struct sum_batches *sum, struct entry *entry)
{
	const struct part_event *event = event_of(sum, entry);

	if (event)
		entry->weight = sum_events_scale(&sum->events, event, entry->weight);
	return event && !event->is_superseded;
}

static void convert_timed(const struct sum_batches *sum, timed_entries *list)
{
	size_t kept = 0;

	vec_each(timed, list) {
		timed->time = sum->placement.has_time ? part_time(sum->part, timed->time) : 0;
		if (convert_entry(sum, &timed->entry))
			list->items[kept++] = *timed;
	}
	list->count = kept;
}

static void convert_entries(const struct sum_batches *sum, struct batch *batch)
{
	size_t kept = 0;

	convert_timed(sum, &batch->entries);
	convert_timed(sum, &batch->releases);
	vec_each(entry, &batch->cancelled)
		if (convert_entry(sum, entry))
			batch->cancelled.items[kept++] = *entry;
	batch->cancelled.count = kept;
}

/* The readings of different targets and machines make no series. */
static void convert_usage(const struct sum_batches *sum, struct batch *batch)
{
	size_t kept = 0;

	vec_each(reading, &batch->usage) {
		bool is_process = reading->pid != USAGE_TARGET && reading->pid != USAGE_MACHINE;

		reading->time = part_time(sum->part, reading->time);
		if (sum->placement.has_time && (is_process || sum->placement.run_count == 1))
			batch->usage.items[kept++] = *reading;
	}
	if (kept < batch->usage.count && sum->placement.has_time)
		notice_info(sum->notices, "sum-no-meters");
	batch->usage.count = kept;
}

void sum_batches_convert(struct sum_batches *sum, struct batch *batch)
{
	read_tables(sum, batch);
	convert_entries(sum, batch);
	convert_usage(sum, batch);
	sum_tasks_convert(&sum->tasks, batch);
	vec_each(labels, &batch->labels) {
		const struct part_event *event = event_at(sum, labels->event);

		labels->event = event ? event->number : UINT32_MAX;
	}
	batch->events.count = 0;
	while (sum->events_sent < sum->events.all.count)
		vec_push(&batch->events, sum->events.all.items[sum->events_sent++].info);
	batch->facts = add_facts(sum);
	batch->renewed |= sum->is_first;
	sum->is_first = false;
}
