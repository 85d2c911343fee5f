#include "core/format/pprof/pprof_write.h"

#include <inttypes.h>

#include "core/format/io/gzip_writer.h"
#include "core/format/io/output_file.h"
#include "core/format/pprof/pprof.h"
#include "core/format/pprof/pprof_encoder.h"
#include "core/format/pprof/pprof_tally.h"
#include "core/profile/query/grouping.h"
#include "core/profile/query/visit.h"

/* Every sample has a value in every column, so a glob of tracepoints cannot have one each. */
#define PPROF_COLUMNS_MAX 16
#define PENDING_MAX (64 * KIB)

struct pprof_writer {
	const struct profile *profile;
	struct query query; /* borrows its strings */
	struct pprof_span span;
	bool merged;
	FILE *out;
	struct gzip_writer *gzip;
	struct pprof_encoder encoder;
	uint32_t column_count, events_declared;
	struct buffer sample, part;
	struct tally tally; /* what is merged: the event, the samples and the weight */
};

enum {
	SUM_EVENT,
	SUM_SAMPLES,
	SUM_WEIGHT,
	SUM_COUNT
};

static bool is_other_event(const struct pprof_writer *writer, uint32_t event)
{
	return event != writer->query.event && query_has_event(&writer->query, event);
}

/* The file's events are the query's own, and then the others that it wants, in order. */
static uint32_t position_of(const struct pprof_writer *writer, uint32_t event)
{
	uint32_t position = 1;

	if (event == writer->query.event)
		return 0;
	if (writer->query.other_events && !writer->query.events.count)
		return event + (event < writer->query.event);
	for (uint32_t earlier = 0; earlier < event; earlier++)
		position += is_other_event(writer, earlier);
	return position;
}

static uint32_t event_count(const struct pprof_writer *writer)
{
	uint32_t count = (uint32_t)profile_event_count(writer->profile);

	return writer->query.event < count ? position_of(writer, count) : 0;
}

static struct event_info event_at(const struct pprof_writer *writer, uint32_t position)
{
	uint32_t number = writer->query.event;

	for (uint32_t other = 0; position; other++)
		if (is_other_event(writer, other) && --position == 0)
			number = other;

	struct event_info event = *profile_event(writer->profile, number);

	if (writer->query.weight == WEIGH_SAMPLES || writer->query.weight == WEIGH_FIELD) {
		event.unit = UNIT_EVENTS;
		event.period = 0;
	}
	return event;
}

static void put_string(struct pprof_writer *writer, struct buffer *message, uint32_t field,
		       const char *text)
{
	protobuf_put_number(message, field, pprof_encode_string(&writer->encoder, text));
}

static void put_type(struct pprof_writer *writer, uint32_t field, const char *name,
		     enum event_unit unit)
{
	static const char *const units[] = {[UNIT_EVENTS] = "count",
					    [UNIT_CPU_TIME] = "nanoseconds",
					    [UNIT_WAIT_TIME] = "nanoseconds",
					    [UNIT_BYTES] = "bytes"};

	put_string(writer, &writer->part, TYPE_NAME, name);
	put_string(writer, &writer->part, TYPE_UNIT, units[unit]);
	protobuf_put_part(&writer->encoder.out, field, &writer->part);
}

static void declare_events(struct pprof_writer *writer)
{
	for (; writer->events_declared < event_count(writer); writer->events_declared++) {
		struct event_info event = event_at(writer, writer->events_declared);

		put_string(writer, &writer->part, EVENT_NAME, event.name);
		protobuf_put_number(&writer->part, EVENT_UNIT, event.unit);
		protobuf_put_number(&writer->part, EVENT_PERIOD, event.period);
		protobuf_put_number(&writer->part, EVENT_FREQUENCY, event.frequency);
		protobuf_put_part(&writer->encoder.out, PROFILE_EVENT, &writer->part);
	}
}

static uint64_t duration(const struct pprof_writer *writer)
{
	uint64_t end = MIN(profile_facts(writer->profile)->duration, writer->span.to ?: UINT64_MAX);

	return end - MIN(end, writer->span.from);
}

static uint64_t losses(const struct pprof_writer *writer, enum loss_kind kind)
{
	return profile_facts(writer->profile)->losses[kind] - writer->span.losses_before[kind];
}

static void put_progress(struct pprof_writer *writer)
{
	struct buffer *part = &writer->part;

	declare_events(writer);
	protobuf_put_number(part, PROGRESS_DURATION, writer->merged ? 0 : duration(writer));
	protobuf_put_number(part, PROGRESS_LOST_IN_KERNEL, losses(writer, LOSS_KERNEL));
	protobuf_put_number(part, PROGRESS_LOST_IN_QUEUE, losses(writer, LOSS_QUEUE));
	protobuf_put_number(part, PROGRESS_THROTTLED, losses(writer, LOSS_THROTTLED));
	put_string(writer, part, PROGRESS_TITLE, profile_facts(writer->profile)->title);
	protobuf_put_part(&writer->encoder.out, PROFILE_PROGRESS, part);
}

static void put_header(struct pprof_writer *writer)
{
	struct buffer *out = &writer->encoder.out;
	uint64_t started = profile_facts(writer->profile)->started;

	protobuf_put_number(out, PROFILE_VERSION, PPROF_VERSION);
	pprof_encode_string(&writer->encoder, "");
	protobuf_put_number(out, PROFILE_TIME, started ? started + writer->span.from : 0);
	put_type(writer, PROFILE_SAMPLE_TYPE, "samples", UNIT_EVENTS);
	writer->column_count = MIN(event_count(writer), PPROF_COLUMNS_MAX);
	for (uint32_t column = 0; column < writer->column_count; column++) {
		struct event_info event = event_at(writer, column);

		/* pprof tells columns apart by name, and folded text's event may have this one. */
		if (strcmp(event.name, "samples") == 0)
			event.name = "weight";
		put_type(writer, PROFILE_SAMPLE_TYPE, event.name, event.unit);
		if (column > 0)
			continue;
		put_string(writer, out, PROFILE_DEFAULT_TYPE, event.name);
		put_type(writer, PROFILE_PERIOD_TYPE, event.name, event.unit);
		protobuf_put_number(out, PROFILE_PERIOD, event.period);
	}
	put_progress(writer);
}

static struct pprof_writer *create(const struct profile *profile, const struct query *query,
				   const struct pprof_span *span, bool merged, FILE *out)
{
	struct pprof_writer *writer = xnew(struct pprof_writer);

	writer->profile = profile;
	writer->query = *query;
	writer->span = *span;
	writer->merged = merged;
	writer->out = out;
	writer->gzip = gzip_writer_create(out);
	put_header(writer);
	return writer;
}

struct pprof_writer *pprof_writer_create(const struct profile *profile,
					 const struct pprof_span *span, FILE *out)
{
	return create(profile, &(struct query){.other_events = true}, span, false, out);
}

void pprof_writer_destroy(struct pprof_writer *writer)
{
	if (!writer)
		return;
	gzip_writer_destroy(writer->gzip);
	pprof_encoder_free(&writer->encoder);
	buffer_free(&writer->sample);
	buffer_free(&writer->part);
	tally_free(&writer->tally);
	free(writer);
}

static void pack_pending(struct pprof_writer *writer)
{
	gzip_write(writer->gzip, writer->encoder.out.data, writer->encoder.out.size);
	buffer_clear(&writer->encoder.out);
}

/* Ends `writer->sample`, which has its stack and labels. */
static void put_sample(struct pprof_writer *writer, uint32_t position, uint64_t samples,
		       uint64_t weight)
{
	if (position >= writer->column_count)
		pprof_encode_number(&writer->encoder, KEY_WEIGHT, weight, NULL, &writer->sample);
	protobuf_put_varint(&writer->part, samples);
	for (uint32_t column = 0; column < writer->column_count; column++)
		protobuf_put_varint(&writer->part, column == position ? weight : 0);
	protobuf_put_part(&writer->sample, SAMPLE_VALUE, &writer->part);
	protobuf_put_part(&writer->encoder.out, PROFILE_SAMPLE, &writer->sample);
	if (writer->encoder.out.size >= PENDING_MAX)
		pack_pending(writer);
}

static uint64_t weigh(const struct query *query, const struct sample_group *group)
{
	uint64_t each;

	return weight_per_sample(query, group->labels, &each) ? each * group->samples
							      : group->weight;
}

void pprof_writer_add(void *context, const struct sample_group *group)
{
	struct pprof_writer *writer = context;
	struct labels labels = *group->labels;
	uint32_t position = position_of(writer, labels.event);
	uint64_t weight = weigh(&writer->query, group);

	if (position >= writer->events_declared)
		declare_events(writer);
	if (writer->merged && writer->query.by != BY_CPU)
		labels.cpu = -1;
	pprof_encode_stack(&writer->encoder, group, &writer->sample);
	pprof_encode_labels(&writer->encoder, &labels,
			    profile_event(writer->profile, labels.event)->name, &writer->sample);
	if (writer->merged) {
		uint64_t *sums = tally_sums(&writer->tally, &writer->sample, SUM_COUNT);

		sums[SUM_EVENT] = position;
		sums[SUM_SAMPLES] += group->samples;
		sums[SUM_WEIGHT] += weight;
		buffer_clear(&writer->sample);
		return;
	}
	pprof_encode_number(&writer->encoder, KEY_TIME,
			    (group->time - MIN(group->time, writer->span.from)) / MILLISECOND,
			    "milliseconds", &writer->sample);
	put_sample(writer, position, group->samples, weight);
}

struct error *pprof_writer_flush(struct pprof_writer *writer)
{
	put_progress(writer);
	pack_pending(writer);
	gzip_flush(writer->gzip);
	return output_flush(writer->out);
}

/* Other readers skip our fields but show comments, and they too should hear of losses. */
static void put_loss_comment(struct pprof_writer *writer)
{
	uint64_t lost = losses(writer, LOSS_KERNEL) + losses(writer, LOSS_QUEUE);
	uint64_t throttled = losses(writer, LOSS_THROTTLED);
	autofree char *comment = xasprintf(
		"stacktop: %" PRIu64 " samples lost, throttled %" PRIu64 " times", lost, throttled);

	if (lost || throttled)
		put_string(writer, &writer->encoder.out, PROFILE_COMMENT, comment);
}

struct error *pprof_writer_finish(struct pprof_writer *writer)
{
	vec_each(entry, &writer->tally.entries) {
		buffer_add(&writer->sample, entry->key, entry->key_size);
		put_sample(writer, (uint32_t)entry->sums[SUM_EVENT], entry->sums[SUM_SAMPLES],
			   entry->sums[SUM_WEIGHT]);
	}
	put_progress(writer);
	put_loss_comment(writer);
	protobuf_put_number(&writer->encoder.out, PROFILE_DURATION, duration(writer));
	protobuf_put_number(&writer->encoder.out, PROFILE_END, true);
	pack_pending(writer);
	gzip_finish(writer->gzip);
	return output_flush(writer->out);
}

static struct error *write_all(struct profile *profile, struct pprof_writer *writer)
{
	profile_each_sample(profile, &writer->query, pprof_writer_add, writer);

	struct error *error = pprof_writer_finish(writer);

	pprof_writer_destroy(writer);
	return error;
}

struct error *pprof_write_recording(struct profile *profile, const struct query *query,
				    const struct pprof_span *span, FILE *out)
{
	/* It keeps the counts and the fields, so whoever opens it can still weigh it any way. */
	struct query unweighted = *query;

	unweighted.weight = WEIGH_DEFAULT;
	return write_all(profile, create(profile, &unweighted, span, false, out));
}

struct error *pprof_write_merged(struct profile *profile, const struct query *query,
				 const struct pprof_span *span, FILE *out)
{
	return write_all(profile, create(profile, query, span, true, out));
}
