#include "core/format/pprof/pprof_read.h"

#include <inttypes.h>

#include "core/format/pprof/change_reader.h"
#include "core/format/pprof/identity_lookup.h"
#include "core/format/pprof/pprof_foreign.h"
#include "core/format/pprof/pprof_usage.h"

#define FIELD_BYTES_MAX (4 * MIB)
#define HELD_BYTES_MAX (1024 * MIB)

/* No sum of 128 bits needs more. */
#define EXPONENT_MAX 40

struct pprof_reader {
	struct byte_stream *stream;
	struct pprof_tables tables;
	struct pprof_foreign foreign;
	bool cut_off;

	/* Only for files that stacktop wrote. */
	VEC(uint32_t) events;	      /* each one's number in the builder */
	struct map event_by_name;     /* from a hash to a position plus one */
	VEC(struct event_info) infos; /* by position; without their names */
	bool has_counts; /* some event is counted, so the first value is the number of samples */
	struct pprof_sample sample;
	struct map gauges; /* by number in the builder */
	struct change_reader changes;
	bool ended;
};

static void reader_free(struct pprof_reader *reader)
{
	pprof_tables_free(&reader->tables);
	pprof_foreign_free(&reader->foreign);
	vec_free(&reader->events);
	vec_free(&reader->infos);
	map_free(&reader->event_by_name);
	pprof_sample_free(&reader->sample);
	map_free(&reader->gauges);
	change_reader_free(&reader->changes);
}

static bool has_proper_type(const struct protobuf_field *field)
{
	if (field->number <= PROFILE_STRING || field->number == PROFILE_PERIOD_TYPE)
		return field->type == WIRE_BYTES;
	return field->number == PROFILE_COMMENT || field->number > PROFILE_DEFAULT_TYPE ||
	       field->type == WIRE_VARINT;
}

bool pprof_recognise(struct reader head)
{
	bool is_binary = false;
	struct protobuf_field field;

	/* Text can parse as a field or two, but lacks the low bytes that every profile has. */
	for (struct reader bytes = head; reader_left(&bytes) && !is_binary;)
		is_binary = reader_u8(&bytes) < '\t';

	/* Check only three fields: pprof_read reports later damage, with its position. */
	for (int count = 0; count < 3; count++) {
		if (!protobuf_read_head(&head, &field))
			return is_binary && count && head.failed;
		if (!count && field.number == PROFILE_VERSION)
			return field.type == WIRE_VARINT;
		if (field.number > PROFILE_DEFAULT_TYPE + 1 || !has_proper_type(&field) ||
		    field.size > FIELD_BYTES_MAX)
			return false;
		reader_skip(&head, field.size);
	}
	return is_binary;
}

static struct error *read_event(struct pprof_reader *reader, struct reader message)
{
	uint64_t fields[EVENT_FIELDS];

	if (!protobuf_read_numbers(message, EVENT_FIELDS, fields) ||
	    fields[EVENT_UNIT] > UNIT_BYTES || fields[EVENT_OPENED] > PROFILE_TIME_MAX ||
	    fields[EVENT_EXPONENT] > EXPONENT_MAX)
		return pprof_malformed("an event");
	if (reader->events.count == PPROF_EVENTS_MAX)
		return pprof_too_many("events", PPROF_EVENTS_MAX);

	struct event_info event = {.unit = (enum event_unit)fields[EVENT_UNIT],
				   .period = fields[EVENT_PERIOD],
				   .frequency = (uint32_t)fields[EVENT_FREQUENCY],
				   .opened = fields[EVENT_OPENED],
				   .exponent = (uint32_t)fields[EVENT_EXPONENT],
				   .marks_untimed = fields[EVENT_MARKS_UNTIMED],
				   .is_uncounted = fields[EVENT_IS_UNCOUNTED]};

	vec_push(&reader->infos, event);
	reader->has_counts |= !event.is_uncounted;
	TRY(pprof_string(&reader->tables, fields[EVENT_NAME], &event.name));

	/* Earlier releases saved other programs' heap profiles without the field. */
	event.is_gauge = fields[EVENT_IS_GAUGE] || is_gauge_type(event.name);
	vec_push(&reader->events, builder_event(reader->tables.builder, &event));

	/* Of two events with one name, the builder keeps the first. */
	if (event.is_gauge && !map_get(&reader->event_by_name, hash_text(0, event.name)))
		map_put(&reader->gauges, vec_last(&reader->events), true);
	map_put(&reader->event_by_name, hash_text(0, event.name), reader->events.count);
	return NULL;
}

/* A file from before that field shows by its title whether it is of a running target. */
static enum run_extent extent_in(uint64_t field, const char *title)
{
	static const char *const wide[] = {"the whole machine", "cgroup ", "CPU ", "user ", NULL};

	if (field)
		return field <= EXTENT_STRETCH ? (enum run_extent)field : EXTENT_UNKNOWN;
	return starts_with_any(title, wide) || strstr(title, " (pid ") ||
			       strstr(title, " (thread ") || ends_with(title, " more")
		       ? EXTENT_STRETCH
		       : EXTENT_UNKNOWN;
}

static struct error *read_progress(struct pprof_reader *reader, struct reader message)
{
	struct run_facts *facts = builder_facts(reader->tables.builder);
	uint64_t fields[PROGRESS_FIELDS];
	const char *title;

	if (!protobuf_read_numbers(message, PROGRESS_FIELDS, fields) ||
	    fields[PROGRESS_DURATION] > PROFILE_TIME_MAX ||
	    (fields[PROGRESS_LOST_IN_KERNEL] | fields[PROGRESS_LOST_IN_QUEUE]) > INT64_MAX)
		return pprof_malformed("a progress record");
	TRY(pprof_string(&reader->tables, fields[PROGRESS_TITLE], &title));
	snprintf(facts->title, sizeof(facts->title), "%s", title);
	text_sanitize(facts->title);
	facts->extent = extent_in(fields[PROGRESS_EXTENT], title);
	facts->duration = MAX(facts->duration, fields[PROGRESS_DURATION]);
	facts->losses[LOSS_KERNEL] = fields[PROGRESS_LOST_IN_KERNEL];
	facts->losses[LOSS_QUEUE] = fields[PROGRESS_LOST_IN_QUEUE];
	facts->losses[LOSS_THROTTLED] = fields[PROGRESS_THROTTLED];
	facts->cpu_time =
		(struct cpu_time){fields[PROGRESS_CPU_COUNTED], fields[PROGRESS_CPU_SAMPLED],
				  fields[PROGRESS_CPU_STEP]};
	return NULL;
}

static struct error *read_sample(struct pprof_reader *reader, struct reader message)
{
	struct pprof_sample *sample = &reader->sample;
	struct run_facts *facts = builder_facts(reader->tables.builder);

	TRY(pprof_sample_parse(sample, message));
	TRY(pprof_sample_resolve(sample, &reader->tables));

	uint64_t position = map_get(&reader->event_by_name, hash_text(0, sample->event));

	if (!position || !sample->values.count)
		return error_new("damaged pprof profile: a sample has no %s",
				 position ? "values" : "known event");
	if (change_reader_has_event(&reader->changes, reader->events.items[position - 1]))
		return NULL;

	const struct event_info *event = &reader->infos.items[position - 1];
	uint64_t column = position - !reader->has_counts;
	uint64_t weight =
		column < sample->values.count ? sample->values.items[column] : sample->weight;
	uint64_t samples =
		event->is_uncounted ? implied_samples(event, weight) : sample->values.items[0];

	/* The progress record that would cover this sample may have been cut off. */
	if (facts->duration || sample->time)
		facts->duration = MAX(facts->duration, sample->time + 1);
	return pprof_sample_add(sample, reader->tables.builder, reader->events.items[position - 1],
				samples, weight);
}

static struct error *read_holder(struct pprof_reader *reader, struct reader message)
{
	TRY(pprof_sample_parse(&reader->sample, message));
	TRY(pprof_sample_resolve(&reader->sample, &reader->tables));

	uint64_t position = map_get(&reader->event_by_name, hash_text(0, reader->sample.event));

	if (!position || !map_get(&reader->gauges, reader->events.items[position - 1]))
		return error_new("damaged pprof profile: a holder's event is no known gauge");
	return change_reader_add_holder(&reader->changes, message,
					reader->events.items[position - 1]);
}

static struct error *read_our_field(struct pprof_reader *reader, const struct protobuf_field *field)
{
	if (reader->ended)
		return error_new("more data follows the profile's end; recordings cannot be "
				 "joined with cat, but 'go tool pprof -proto' merges them");
	switch (field->number) {
	case PROFILE_EVENT:
		return read_event(reader, field->bytes);
	case PROFILE_PROGRESS:
		return read_progress(reader, field->bytes);
	case PROFILE_SAMPLE:
		return read_sample(reader, field->bytes);
	case PROFILE_HOLDER:
		return read_holder(reader, field->bytes);
	case PROFILE_CHANGE:
		return change_reader_apply(&reader->changes, field->bytes, &reader->sample,
					   &reader->tables);
	case PROFILE_USAGE:
		return pprof_read_usage(&reader->tables, field->bytes);
	case PROFILE_IDENTITY:
	case PROFILE_LATEST_IDENTITY:
		return pprof_add_identity(&reader->tables, field);
	case PROFILE_END:
		reader->ended = true;
		return NULL;
	default:
		return NULL;
	}
}

static struct error *read_field(struct pprof_reader *reader, const struct protobuf_field *field)
{
	if (field->number == PROFILE_VERSION && byte_stream_position(reader->stream) == 0) {
		if (field->value > PPROF_VERSION)
			return error_new("this profile has format version %" PRIu64
					 ", and this stacktop reads up to version %d; open it with "
					 "a newer stacktop",
					 field->value, PPROF_VERSION);
		reader->tables.is_ours = true;
	}
	if (field->number == PROFILE_TIME)
		builder_facts(reader->tables.builder)->started = field->value;
	if (field->number == PROFILE_DURATION && field->value <= PROFILE_TIME_MAX)
		builder_facts(reader->tables.builder)->stated_length = field->value;
	TRY(pprof_tables_add(&reader->tables, field));
	TRY(scratch_check(&reader->tables.scratch));
	if (pprof_tables_bytes(&reader->tables) + pprof_foreign_bytes(&reader->foreign) +
		    reader->changes.bytes >
	    HELD_BYTES_MAX)
		return pprof_too_many("MiB of distinct names and stacks", HELD_BYTES_MAX / MIB);
	return reader->tables.is_ours ? read_our_field(reader, field)
				      : pprof_foreign_add(&reader->foreign, field);
}

/*
 * Parses the next field in place, and sets `size` to its length: 0 at the end. It waits for no byte
 * beyond the field, or a stream's last samples would stay unread until its next flush.
 */
static struct error *peek_field(struct pprof_reader *reader, struct protobuf_field *field,
				size_t *size)
{
	struct reader bytes;

	*size = 0;
	for (size_t wanted = 1;; wanted = bytes.size + 1) {
		bytes = byte_stream_peek(reader->stream, wanted);
		if (bytes.size < wanted) {
			reader->cut_off = bytes.size > 0;
			return NULL;
		}
		if (protobuf_read_head(&bytes, field) && has_proper_type(field))
			break;
		if (!bytes.failed || bytes.size >= PROTOBUF_HEAD_MAX)
			return pprof_malformed("a field");
	}
	if (field->size > FIELD_BYTES_MAX)
		return pprof_too_many("bytes in one record; it may be damaged", FIELD_BYTES_MAX);

	size_t head = bytes.position;

	bytes = byte_stream_peek(reader->stream, head + field->size);
	reader_skip(&bytes, head);
	field->bytes = reader_part(&bytes, field->size);
	reader->cut_off = bytes.failed;
	*size = bytes.failed ? 0 : bytes.position;
	return NULL;
}

static struct error *read_fields(struct pprof_reader *reader)
{
	for (;;) {
		struct protobuf_field field;
		size_t size;

		TRY(peek_field(reader, &field, &size));
		if (!size)
			return NULL;
		TRY(read_field(reader, &field));
		byte_stream_skip(reader->stream, size);
	}
}

/*
 * Replaces the error with one that also has the file name and the position. A failed temporary
 * file comes first, since it makes the profile look damaged.
 */
static struct error *explain(const struct pprof_reader *reader, struct error *error)
{
	error = error_first(scratch_check(&reader->tables.scratch), error);

	struct error *placed =
		error ? byte_stream_error(reader->stream, "%s", error->message) : NULL;

	error_destroy(error);
	return placed;
}

struct error *pprof_read(struct byte_stream *stream, struct profile_builder *builder,
			 struct notices *notices)
{
	cleanup(reader_free) struct pprof_reader reader = {
		.stream = stream,
		.tables = pprof_tables_for(builder, notices),
		.foreign = pprof_foreign_for(builder, notices),
	};

	TRY(explain(&reader, read_fields(&reader)));
	TRY(byte_stream_check(stream));

	bool is_ours = reader.tables.is_ours,
	     stopped = byte_stream_ending(stream) == STREAM_STOPPED;
	bool cut_off = is_ours ? !reader.ended
			       : reader.cut_off || byte_stream_ending(stream) == STREAM_CUT_OFF;

	if (stopped)
		return NULL;
	if (!is_ours)
		TRY(explain(&reader, pprof_foreign_finish(&reader.foreign, &reader.tables, cut_off,
							  notices)));
	if (cut_off && is_ours)
		notice_warning(notices, "recording-cut-off", byte_stream_name(stream));
	else if (cut_off)
		notice_warning(notices, "pprof-cut-off", byte_stream_name(stream));
	return NULL;
}
