#include "core/pipeline/sinks/push/push_profile.h"

#include "core/format/pprof/pprof.h"
#include "core/format/pprof/pprof_encoder.h"
#include "core/pipeline/sinks/push/push_services.h"

/* Upper bounds on what each takes when encoded, besides its texts. */
#define ROW_BYTES 24
#define ID_BYTES 3
#define SITE_BYTES 64
#define LOCATION_BYTES 128

/* The room that is set aside for the rows that sum up the rest, and the program's mapping. */
#define SUMMARY_ROWS_MAX 2000
#define SUMMARY_BYTES (SUMMARY_ROWS_MAX * (ROW_BYTES + 3 * ID_BYTES) + 8 * KIB)

struct row_writer {
	const struct push_interval *interval;
	struct pprof_encoder encoder;
	struct map encoded; /* the keys of frames */
	VEC(struct sampled_frame) stack;
	struct buffer samples, sample, key;
	size_t row_count;
	struct tally summaries; /* by the root and the leaf, each as its position plus one or 0 */
};

static void writer_free(struct row_writer *writer)
{
	pprof_encoder_free(&writer->encoder);
	map_free(&writer->encoded);
	vec_free(&writer->stack);
	buffer_free(&writer->samples);
	buffer_free(&writer->sample);
	buffer_free(&writer->key);
	tally_free(&writer->summaries);
}

static size_t depth_of(const struct tally_entry *row)
{
	return row->key_size / sizeof(uint32_t);
}

static const struct push_frame *frame_at(const struct row_writer *writer, uint32_t position)
{
	return &writer->interval->frames.items[position];
}

/* Stacks that differed only in addresses, or in names that have improved, become one. */
static void merge_equal_rows(struct row_writer *writer, const struct tally *rows,
			     struct tally *merged)
{
	cleanup(map_free) struct map first = {0}; /* from a frame's key to a position plus one */

	vec_each(row, &rows->entries) {
		const uint32_t *positions = row->key;

		buffer_clear(&writer->key);
		for (size_t i = 0; i < depth_of(row); i++) {
			uint64_t key = frame_at(writer, positions[i])->key;

			if (!map_get(&first, key))
				map_put(&first, key, positions[i] + 1);
			buffer_add(&writer->key, &(uint32_t){map_get(&first, key) - 1},
				   sizeof(uint32_t));
		}

		uint64_t *sums = tally_sums(merged, &writer->key, ROW_SUMS);

		sums[ROW_SAMPLES] += row->sums[ROW_SAMPLES];
		sums[ROW_WEIGHT] = add_saturating(sums[ROW_WEIGHT], row->sums[ROW_WEIGHT]);
	}
}

static int heaviest_first(const void *a, const void *b)
{
	const struct tally_entry *left = a, *right = b;

	return COMPARE(right->sums[ROW_WEIGHT], left->sums[ROW_WEIGHT]);
}

/* There is one column, since the server makes a series of each. */
static void put_header(struct row_writer *writer, const struct push_type *type)
{
	struct pprof_encoder *encoder = &writer->encoder;

	/* String 0 must be "". Its index is zero, so no field is added for it. */
	pprof_encode_string(encoder, PROFILE_COMMENT, "", &encoder->tables);
	pprof_encode_type(encoder, PROFILE_SAMPLE_TYPE, type->sample_type, type->unit);
	pprof_encode_type(encoder, PROFILE_PERIOD_TYPE, type->period_type, type->unit);
	protobuf_put_number(&encoder->tables, PROFILE_PERIOD, type->period);
	protobuf_put_number(&encoder->tables, PROFILE_TIME, writer->interval->time);
	protobuf_put_number(&encoder->tables, PROFILE_DURATION, writer->interval->duration);
}

static size_t length_of(const char *text)
{
	return text ? strlen(text) : 0;
}

static size_t most_bytes_of(const struct location_info *location)
{
	const struct library_info *library = &location->library;
	size_t bytes = LOCATION_BYTES + length_of(library->name) + length_of(library->path) +
		       length_of(library->build_id);

	for (uint32_t i = 0; i < location->site_count; i++)
		bytes += SITE_BYTES + length_of(location->sites[i].name) +
			 length_of(location->sites[i].file);
	return bytes;
}

static bool has_room(const struct row_writer *writer, const struct tally_entry *row)
{
	cleanup(map_free) struct map counted = {0};
	const uint32_t *positions = row->key;
	size_t bytes = writer->encoder.tables.size + writer->samples.size + ROW_BYTES +
		       depth_of(row) * ID_BYTES;

	for (size_t i = 0; i < depth_of(row) && bytes <= PUSH_BYTES_MAX; i++) {
		const struct push_frame *frame = frame_at(writer, positions[i]);

		if (map_get(&writer->encoded, frame->key) || map_get(&counted, frame->key))
			continue;
		map_put(&counted, frame->key, true);
		bytes += most_bytes_of(&frame->location);
	}
	return bytes + SUMMARY_BYTES <= PUSH_BYTES_MAX;
}

static void add_to_stack(struct row_writer *writer, const struct push_frame *frame)
{
	map_put(&writer->encoded, frame->key, true);
	vec_push(&writer->stack, (struct sampled_frame){frame->location, frame->key});
}

/* Emits the stack, and empties it. */
static void put_sample(struct row_writer *writer, uint64_t samples, uint64_t weight)
{
	struct sample_group group = {.samples = samples,
				     .frames = writer->stack.items,
				     .frame_count = (uint32_t)writer->stack.count};

	pprof_encode_stack(&writer->encoder, &group, &writer->sample);
	protobuf_put_varint(&writer->encoder.part, weight);
	protobuf_put_part(&writer->sample, SAMPLE_VALUE, &writer->encoder.part);
	protobuf_put_part(&writer->samples, PROFILE_SAMPLE, &writer->sample);
	writer->stack.count = 0;
	writer->row_count++;
}

static void put_row(struct row_writer *writer, const struct tally_entry *row)
{
	const uint32_t *positions = row->key;

	for (size_t i = 0; i < depth_of(row); i++)
		add_to_stack(writer, frame_at(writer, positions[i]));
	put_sample(writer, row->sums[ROW_SAMPLES], row->sums[ROW_WEIGHT]);
}

static uint32_t number_if_encoded(const struct row_writer *writer, uint32_t position)
{
	return map_get(&writer->encoded, frame_at(writer, position)->key) ? position + 1 : 0;
}

/* The root and the leaf stay if they cost no new names, and while there are rows to spare. */
static void summarise(struct row_writer *writer, const struct tally_entry *row)
{
	const uint32_t *positions = row->key;
	size_t used = writer->summaries.entries.count, depth = depth_of(row);
	uint32_t ends[2] = {0};

	if (used < SUMMARY_ROWS_MAX - 1)
		ends[0] = number_if_encoded(writer, positions[0]);
	if (used < SUMMARY_ROWS_MAX * 3 / 4 && depth > 1)
		ends[1] = number_if_encoded(writer, positions[depth - 1]);
	buffer_clear(&writer->key);
	buffer_add(&writer->key, ends, sizeof(ends));

	uint64_t *weight = tally_sums(&writer->summaries, &writer->key, 1);

	*weight = add_saturating(*weight, row->sums[ROW_WEIGHT]);
}

static void put_summaries(struct row_writer *writer)
{
	static const struct site_info site = {PUSH_OTHERS};
	struct push_frame mark = push_mark(&site);

	vec_each(summary, &writer->summaries.entries) {
		const uint32_t *ends = summary->key;

		if (ends[0])
			add_to_stack(writer, frame_at(writer, ends[0] - 1));
		add_to_stack(writer, &mark);
		if (ends[1])
			add_to_stack(writer, frame_at(writer, ends[1] - 1));
		put_sample(writer, 0, summary->sums[0]);
	}
}

struct push_profile push_profile_encode(const struct push_interval *interval,
					const struct push_series *series)
{
	cleanup(writer_free) struct row_writer writer = {interval};
	cleanup(tally_free) struct tally rows = {0};
	struct push_profile profile = {0};

	merge_equal_rows(&writer, &series->rows, &rows);
	vec_sort(&rows.entries, heaviest_first);
	put_header(&writer, &series->type);

	size_t whole_rows_max =
		PUSH_ROWS_MAX - (rows.entries.count > PUSH_ROWS_MAX ? SUMMARY_ROWS_MAX : 0);

	vec_each(row, &rows.entries) {
		profile.samples += row->sums[ROW_SAMPLES];
		if (writer.row_count < whole_rows_max && has_room(&writer, row)) {
			put_row(&writer, row);
		} else {
			summarise(&writer, row);
			profile.samples_merged += row->sums[ROW_SAMPLES];
		}
	}
	put_summaries(&writer);
	pprof_name_program(&writer.encoder, &writer.encoder.tables);
	buffer_add(&profile.bytes, writer.encoder.tables.data, writer.encoder.tables.size);
	buffer_add(&profile.bytes, buffer_text(&writer.samples), writer.samples.size);
	return profile;
}
