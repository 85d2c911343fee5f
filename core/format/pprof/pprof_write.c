#include "core/format/pprof/pprof_write.h"

#include <inttypes.h>

#include "core/format/pprof/pprof.h"
#include "core/format/pprof/pprof_usage.h"
#include "core/format/pprof/pprof_writer_private.h"
#include "core/profile/query/processes/usage_summary.h"
#include "core/profile/store/usage_log.h"

/* Every sample has a value in every column, so a glob of tracepoints cannot have one each. */
#define PPROF_COLUMNS_MAX 16
#define UNCOMPRESSED_MAX (64 * KIB)

enum {
	SUM_EVENT,
	SUM_SAMPLES,
	SUM_WEIGHT,
	SUM_COUNT
};

static const char *const unit_names[] = {[UNIT_EVENTS] = "count",
					 [UNIT_CPU_TIME] = "nanoseconds",
					 [UNIT_WAIT_TIME] = "nanoseconds",
					 [UNIT_BYTES] = "bytes"};

static bool has_event(const struct pprof_writer *writer, const char *name)
{
	for (uint32_t event = 0; event < profile_event_count(writer->profile); event++)
		if (query_has_event(&writer->query, event) &&
		    same_text(profile_event(writer->profile, event)->name, name))
			return true;
	return false;
}

/* The name that pprof knows such an event by, or NULL. */
static const char *usual_type(const struct pprof_writer *writer, const struct event_info *event)
{
	if (event->unit != UNIT_BYTES)
		return NULL;
	if (!event->is_gauge)
		return same_text(event->name, "alloc") ? TYPE_ALLOC_SPACE : NULL;
	if (same_text(event->name, "heap") ||
	    (same_text(event->name, "rss") && !has_event(writer, "heap")))
		return TYPE_INUSE_SPACE;
	return NULL;
}

/* pprof's columns need distinct names, and folded text's event has that of the first. */
static const char *type_name(const struct pprof_writer *writer, const struct event_info *event)
{
	const char *usual = usual_type(writer, event);

	if (usual && !has_event(writer, usual))
		return usual;
	return same_text(event->name, "samples") ? "weight" : event->name;
}

static void put_column(struct pprof_writer *writer, const struct event_info *event)
{
	const char *name = type_name(writer, event);
	struct buffer *tables = &writer->encoder.tables;

	pprof_encode_type(&writer->encoder, PROFILE_SAMPLE_TYPE, name, unit_names[event->unit]);
	if (writer->column_count++)
		return;
	pprof_encode_string(&writer->encoder, PROFILE_DEFAULT_TYPE, name, tables);
	pprof_encode_type(&writer->encoder, PROFILE_PERIOD_TYPE, name, unit_names[event->unit]);
	protobuf_put_number(tables, PROFILE_PERIOD, event->period);
}

/* The power of ten that this file divides the event's weights by. */
static uint32_t exponent_of(const struct pprof_writer *writer, uint32_t event)
{
	return event < writer->sums.count ? weight_exponent(writer->sums.items[event]) : 0;
}

/* Other readers skip stacktop's fields but show comments. */
printf_like(2, 3) static void put_comment(struct pprof_writer *writer, const char *format, ...)
{
	autofree char *comment = FORMATTED(format);

	pprof_encode_string(&writer->encoder, PROFILE_COMMENT, comment, &writer->samples);
}

static void declare_event(struct pprof_writer *writer, uint32_t number, bool in_header)
{
	if (map_get(&writer->positions, number) || !query_has_event(&writer->query, number))
		return;

	struct event_info event =
		weighed_event(&writer->query, profile_event(writer->profile, number));

	event.opened -= MIN(event.opened, writer->span.from);
	event.exponent += exponent_of(writer, number);
	if (event.opened)
		put_comment(writer, "stacktop: %s was sampled only from %.1f s", event.name,
			    to_seconds(event.opened));
	if (event.exponent) {
		put_comment(writer, "stacktop: the values of %s are divided by 10^%u", event.name,
			    event.exponent);
		notice_warning(profile_notices(writer->profile), "weights-divided", event.name,
			       event.exponent);
	}
	map_put(&writer->positions, number, writer->positions.count + 1);
	if (in_header && writer->column_count < PPROF_COLUMNS_MAX)
		put_column(writer, &event);
	pprof_encode_string(&writer->encoder, EVENT_NAME, event.name, &writer->part);
	protobuf_put_number(&writer->part, EVENT_UNIT, event.unit);
	protobuf_put_number(&writer->part, EVENT_PERIOD, event.period);
	protobuf_put_number(&writer->part, EVENT_FREQUENCY, event.frequency);
	protobuf_put_number(&writer->part, EVENT_OPENED, event.opened);
	protobuf_put_number(&writer->part, EVENT_EXPONENT, event.exponent);
	protobuf_put_number(&writer->part, EVENT_MARKS_UNTIMED, event.marks_untimed);
	protobuf_put_number(&writer->part, EVENT_IS_GAUGE, event.is_gauge);
	protobuf_put_number(&writer->part, EVENT_IS_UNCOUNTED, event.is_uncounted);
	protobuf_put_part(&writer->encoder.tables, PROFILE_EVENT, &writer->part);
}

/* The file's events are the query's own, and then the others that it selects, in order. */
static void declare_events(struct pprof_writer *writer, bool in_header)
{
	size_t count = profile_event_count(writer->profile);

	if (writer->query.event >= count)
		return;
	declare_event(writer, writer->query.event, in_header);
	for (uint32_t number = 0; number < count; number++)
		declare_event(writer, number, in_header);
}

static bool has_event_that(const struct pprof_writer *writer, bool is_uncounted)
{
	for (uint32_t event = 0; event < profile_event_count(writer->profile); event++)
		if (query_has_event(&writer->query, event) &&
		    profile_event(writer->profile, event)->is_uncounted == is_uncounted)
			return true;
	return false;
}

static void put_header(struct pprof_writer *writer)
{
	struct buffer *tables = &writer->encoder.tables;
	uint64_t started = profile_facts(writer->profile)->started;
	bool has_uncounted = has_event_that(writer, true);

	writer->has_counts = !has_uncounted || has_event_that(writer, false);
	writer->identities = (struct identity_records){writer->profile, writer->span.from,
						       writer->span.no_cmdline,
						       .keeps_all_labels = writer->gzip};
	protobuf_put_number(tables, PROFILE_VERSION,
			    has_uncounted ? PPROF_VERSION : PPROF_VERSION_COUNTED);
	/* String 0 must be "". Its index is zero, so no field is added for it. */
	pprof_encode_string(&writer->encoder, PROFILE_COMMENT, "", tables);
	protobuf_put_number(tables, PROFILE_TIME, started ? started + writer->span.from : 0);
	if (writer->has_counts)
		pprof_encode_type(&writer->encoder, PROFILE_SAMPLE_TYPE, "samples",
				  unit_names[UNIT_EVENTS]);
	declare_events(writer, true);
}

/* A usage_visitor. */
static void put_reading(void *context, const struct usage_reading *reading)
{
	struct pprof_writer *writer = context;

	identity_records_add_process(&writer->identities,
				     usage_identity(profile_identities(writer->profile), reading));
	pprof_encode_usage(&writer->encoder, reading, writer->span.from, &writer->samples);
}

void pprof_writer_put_usage(struct pprof_writer *writer)
{
	profile_each_usage(writer->profile, &writer->query, writer->span.from, writer->span.to,
			   &writer->usage_cursor, put_reading, writer);
}

static enum run_extent extent_of(const struct pprof_writer *writer)
{
	const struct run_facts *facts = profile_facts(writer->profile);
	const struct pprof_span *span = &writer->span;

	return span->from || (span->to && span->to < facts->duration) ? EXTENT_STRETCH
								      : facts->extent;
}

void pprof_writer_put_progress(struct pprof_writer *writer, uint64_t dropped, bool is_last)
{
	const struct run_facts *facts = profile_facts(writer->profile);
	struct buffer *part = &writer->part, *out = &writer->samples;
	uint64_t end = MIN(facts->duration, writer->span.to ?: UINT64_MAX);
	uint64_t duration = end - MIN(end, writer->span.from);
	uint64_t losses[LOSS_KIND_COUNT] = {[LOSS_QUEUE] = dropped};
	struct cpu_time cpu_time = cpu_time_since(&facts->cpu_time, &writer->span.cpu_time_before);

	for (enum loss_kind kind = 0; kind < LOSS_KIND_COUNT; kind++)
		losses[kind] += facts->losses[kind] - writer->span.losses_before[kind];
	declare_events(writer, false);
	protobuf_put_number(part, PROGRESS_DURATION, writer->merged ? 0 : duration);
	protobuf_put_number(part, PROGRESS_LOST_IN_KERNEL, losses[LOSS_KERNEL]);
	protobuf_put_number(part, PROGRESS_LOST_IN_QUEUE, losses[LOSS_QUEUE]);
	protobuf_put_number(part, PROGRESS_THROTTLED, losses[LOSS_THROTTLED]);
	protobuf_put_number(part, PROGRESS_CPU_COUNTED, cpu_time.counted);
	protobuf_put_number(part, PROGRESS_CPU_SAMPLED, cpu_time.sampled);
	protobuf_put_number(part, PROGRESS_CPU_STEP, cpu_time.step);
	protobuf_put_number(part, PROGRESS_EXTENT, extent_of(writer));
	pprof_encode_string(&writer->encoder, PROGRESS_TITLE,
			    writer->span.no_cmdline ? "" : facts->title, part);
	protobuf_put_part(out, PROFILE_PROGRESS, part);
	if (!is_last)
		return;

	uint64_t lost = losses[LOSS_KERNEL] + losses[LOSS_QUEUE];

	if (lost || losses[LOSS_THROTTLED])
		put_comment(writer,
			    "stacktop: %" PRIu64 " samples lost, throttled %" PRIu64 " times", lost,
			    losses[LOSS_THROTTLED]);
	protobuf_put_number(out, PROFILE_DURATION,
			    facts->duration ? duration : facts->stated_length);
	protobuf_put_number(out, PROFILE_END, true);
}

struct pprof_writer *pprof_writer_create(struct profile *profile, const struct pprof_span *span,
					 bool tracks_names)
{
	struct pprof_writer *writer = xnew(struct pprof_writer);

	writer->profile = profile;
	writer->query.other_events = true;
	writer->span = *span;
	writer->encoder.profile = tracks_names ? profile : NULL;
	put_header(writer);
	return writer;
}

void pprof_writer_destroy(struct pprof_writer *writer)
{
	if (!writer)
		return;
	gzip_writer_destroy(writer->gzip);
	pprof_encoder_free(&writer->encoder);
	map_free(&writer->positions);
	buffer_free(&writer->samples);
	buffer_free(&writer->final_tables);
	buffer_free(&writer->sample);
	buffer_free(&writer->part);
	change_writer_free(&writer->changes);
	identity_records_free(&writer->identities);
	tally_free(&writer->tally);
	vec_free(&writer->sums);
	free(writer);
}

static void compress(struct pprof_writer *writer, enum gzip_mode mode)
{
	if (!writer->names_program)
		writer->names_program =
			pprof_name_program(&writer->encoder, &writer->encoder.tables);
	gzip_compress(writer->gzip, &writer->encoder.tables, GZIP_MORE, writer->compressed);
	gzip_compress(writer->gzip, &writer->identities.out, GZIP_MORE, writer->compressed);
	gzip_compress(writer->gzip, &writer->samples, mode, writer->compressed);
}

/* Adds the values to `writer->sample`, which has its stack and labels, and emits it. */
static void put_sample(struct pprof_writer *writer, uint64_t position, uint64_t samples,
		       uint64_t weight)
{
	if (position >= writer->column_count)
		pprof_encode_number(&writer->encoder, KEY_WEIGHT, weight, NULL, &writer->sample);
	if (writer->has_counts)
		protobuf_put_varint(&writer->part, samples);
	for (uint32_t column = 0; column < writer->column_count; column++)
		protobuf_put_varint(&writer->part, column == position ? weight : 0);
	protobuf_put_part(&writer->sample, SAMPLE_VALUE, &writer->part);
	protobuf_put_part(&writer->samples, PROFILE_SAMPLE, &writer->sample);
	if (writer->gzip && writer->samples.size >= UNCOMPRESSED_MAX)
		compress(writer, GZIP_MORE);
}

static wide_weight weight_of(const struct pprof_writer *writer, const struct sample_group *group)
{
	return weigh(weigher_for(&writer->query, group->labels), group->samples, group->weight);
}

/* Whatever came before the file is at its time zero. */
static uint64_t milliseconds_of(const struct pprof_writer *writer, const struct sample_group *group)
{
	return (group->time - MIN(group->time, writer->span.from)) / MILLISECOND;
}

/* Puts the stack and all labels but the time in `writer->sample`. */
static void begin_sample(struct pprof_writer *writer, const struct sample_group *group)
{
	struct labels labels = *group->labels;

	if (!map_get(&writer->positions, labels.event))
		declare_events(writer, false);
	if (writer->merged && writer->query.by != BY_CPU)
		labels.cpu = -1;
	pprof_encode_stack(&writer->encoder, group, &writer->sample);
	pprof_encode_labels(&writer->encoder, &labels,
			    profile_event(writer->profile, labels.event)->name, &writer->sample);
	identity_records_label(&writer->identities, &writer->encoder, labels.identity,
			       &writer->sample);
}

static void add_group(struct pprof_writer *writer, const struct sample_group *group, bool to_tally)
{
	uint32_t event = group->labels->event;

	begin_sample(writer, group);
	if (!writer->merged)
		pprof_encode_number(&writer->encoder, KEY_TIME, milliseconds_of(writer, group),
				    "milliseconds", &writer->sample);

	uint64_t position = map_get(&writer->positions, event) - 1;
	uint64_t weight = scale_weight(weight_of(writer, group), exponent_of(writer, event));
	uint64_t samples = profile_event(writer->profile, event)->is_uncounted ? 0 : group->samples;

	if (!to_tally) {
		put_sample(writer, position, samples, weight);
		return;
	}

	uint64_t *sums = tally_sums(&writer->tally, &writer->sample, SUM_COUNT);

	sums[SUM_EVENT] = position;
	sums[SUM_SAMPLES] += samples;
	sums[SUM_WEIGHT] += weight;
	buffer_clear(&writer->sample);
}

static void put_tally(struct pprof_writer *writer)
{
	vec_each(entry, &writer->tally.entries) {
		buffer_add(&writer->sample, entry->key, entry->key_size);
		put_sample(writer, entry->sums[SUM_EVENT], entry->sums[SUM_SAMPLES],
			   entry->sums[SUM_WEIGHT]);
	}
	tally_free(&writer->tally);
}

void pprof_writer_add(void *context, const struct sample_group *group)
{
	struct pprof_writer *writer = context;

	add_group(writer, group, writer->merged);
}

static bool is_of_gauge(const struct pprof_writer *writer, const struct sample_group *group)
{
	return profile_event(writer->profile, group->labels->event)->is_gauge;
}

static void add_change(struct pprof_writer *writer, const struct sample_group *group, int sign)
{
	change_writer_add(&writer->changes,
			  &(struct gauge_change){group->holder_key, milliseconds_of(writer, group),
						 sign * (int64_t)group->samples,
						 sign * (int64_t)group->weight});
}

void pprof_writer_charge(void *context, const struct sample_group *group)
{
	struct pprof_writer *writer = context;

	if (!is_of_gauge(writer, group))
		return;
	if (!change_writer_has_holder(&writer->changes, group->holder_key)) {
		begin_sample(writer, group);
		change_writer_add_holder(&writer->changes, group->holder_key, &writer->sample);
	}
	add_change(writer, group, 1);
}

void pprof_writer_release(void *writer, const struct sample_group *group)
{
	add_change(writer, group, -1);
}

/* A sample_visitor. Only what is older than the file has many equal samples. */
static void add_held(void *context, const struct sample_group *group)
{
	struct pprof_writer *writer = context;

	if (is_of_gauge(writer, group))
		add_group(writer, group, !milliseconds_of(writer, group));
}

void pprof_writer_add_levels(struct pprof_writer *writer, struct profile *profile,
			     const struct query *query)
{
	profile_each_sample(profile, query, add_held, writer);
	put_tally(writer);
}

/* A sample_visitor. */
static void add_to_sum(void *context, const struct sample_group *group)
{
	struct pprof_writer *writer = context;

	vec_extend(&writer->sums, group->labels->event + 1);
	writer->sums.items[group->labels->event] += weight_of(writer, group);
}

/* A sample_visitor. */
static void add_to_programs(void *programs, const struct sample_group *group)
{
	pprof_programs_add(programs, group);
}

/* Takes a pass of its own, for samples that are written before the last has been seen. */
static void name_program_ahead(struct pprof_writer *writer)
{
	struct pprof_encoder *encoder = &writer->encoder;

	profile_each_sample(writer->profile, &writer->query, add_to_programs, &encoder->programs);
	encoder->has_all_programs = true;
	pprof_encode_program(encoder, &encoder->tables);
	writer->names_program = true;
}

/* Whether some event's weights might have to be divided, which takes another pass to find out. */
static bool may_overflow(const struct profile *profile, const struct query *query)
{
	double weight = 0;

	for (uint32_t event = 0; event < profile_event_count(profile); event++)
		for (enum stack_status status = 0; status < STACK_STATUS_COUNT; status++)
			weight += profile_stack_quality(profile, event)->weights[status];
	return query->weight == WEIGH_LABEL || weight >= (double)(INT64_MAX / 2);
}

/* The start of the slice in which the first of the query's events was opened. */
static uint64_t first_opened(const struct profile *profile, const struct query *query)
{
	uint64_t first = profile_facts(profile)->duration;

	for (uint32_t event = 0; event < profile_event_count(profile); event++)
		if (query_has_event(query, event))
			first = MIN(first, profile_event(profile, event)->opened);
	return first - first % SLICE_LENGTH;
}

static void write_whole(struct profile *profile, const struct query *query, bool merged,
			struct buffer *out)
{
	struct pprof_writer *writer = xnew(struct pprof_writer);

	*writer = (struct pprof_writer){profile, *query, .gzip = gzip_writer_create(),
					.compressed = out, .merged = merged};
	/* A recording keeps the counts and the fields, so that its reader can weigh it any way. */
	if (!merged)
		writer->query.weight = WEIGH_DEFAULT;
	writer->span.no_cmdline = query->no_cmdline;
	profile_window(profile, &query->window, &writer->span.from, &writer->span.to);
	writer->span.from = CLAMP(first_opened(profile, query), writer->span.from, writer->span.to);
	if (may_overflow(profile, &writer->query))
		profile_each_sample(profile, &writer->query, add_to_sum, writer);
	put_header(writer);
	if (!merged)
		name_program_ahead(writer);
	pprof_writer_put_progress(writer, 0, false);
	if (!merged)
		pprof_writer_put_usage(writer);
	profile_each_sample(profile, &writer->query, pprof_writer_add, writer);
	put_tally(writer);
	pprof_writer_put_progress(writer, 0, true);
	compress(writer, GZIP_FINISH);
	pprof_writer_destroy(writer);
}

void pprof_write_recording(struct profile *profile, const struct query *query, struct buffer *out)
{
	write_whole(profile, query, false, out);
}

void pprof_write_merged(struct profile *profile, const struct query *query, struct buffer *out)
{
	write_whole(profile, query, true, out);
}
