#include "core/format/input.h"

#include "core/format/io/text_lines.h"
#include "core/format/json/json_read.h"
#include "core/format/pprof/pprof_read.h"
#include "core/format/text/text_read.h"
#include "core/source/perf_data/perf_data.h"
#include "core/source/perf_data/perf_file.h"

/* Enough to recognise pprof and perf.data, and less than the first write of any stream. */
#define HEAD_SIZE 8

struct input {
	struct byte_stream *stream;
	struct notices *notices;
};

struct error *input_open(const char *path, struct notices *notices, struct input **input)
{
	struct byte_stream *stream;

	TRY(byte_stream_open(path, &stream));
	*input = xnew(struct input);
	**input = (struct input){.stream = stream, .notices = notices};
	return NULL;
}

void input_close(struct input *input)
{
	if (input)
		byte_stream_close(input->stream);
	free(input);
}

/* Waits for another byte only while all so far match, so a slow pipe is not held up. */
static bool begins_with(struct byte_stream *stream, const char *magic, size_t size)
{
	for (size_t i = 0; i < size; i++) {
		struct reader head = byte_stream_peek(stream, i + 1);

		if (head.size <= i || head.data[i] != (uint8_t)magic[i])
			return false;
	}
	return true;
}

#define MAGIC(bytes) bytes, sizeof(bytes) - 1
#define GPERFTOOLS_CPU                                                                             \
	"a gperftools CPU profile, which has no names; convert it with " GPERFTOOLS_CONVERTER

/* Describes a kind of file that is often opened by mistake, with the fix; otherwise NULL. */
static const char *explain_foreign(struct byte_stream *stream)
{
	static const struct {
		const char *magic;
		size_t size;
		const char *explanation;
	} kinds[] = {
		{MAGIC("\177ELF"), "a program, not a profile; to profile it, put -- before it"},
		{MAGIC("\x28\xb5\x2f\xfd"),
		 "packed with zstd; pipe it through zstd -dc, and open -"},
		{MAGIC("\3757zXZ"), "packed with xz; pipe it through xz -dc, and open -"},
		{MAGIC("BZh91AY&"), "packed with bzip2; pipe it through bzip2 -dc, and open -"},
		{MAGIC("PK\3\4"), "a zip archive; unpack it first"},
		{MAGIC("<?xml"), "XML or SVG; open the profile that it was made from"},
		{MAGIC("<svg "), "an SVG picture; open the profile that it was made from"},
		{MAGIC("FLR\0"), "a Java Flight Recorder file; convert it with async-profiler's "
				 "jfrconv -o collapsed FILE out.folded"},

		/* The words 0, 3 and 0, of 64 or of 32 bits. */
		{MAGIC("\0\0\0\0\0\0\0\0\3\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0"), GPERFTOOLS_CPU},
		{MAGIC("\0\0\0\0\3\0\0\0\0\0\0\0"), GPERFTOOLS_CPU},
	};

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (begins_with(stream, kinds[i].magic, kinds[i].size))
			return kinds[i].explanation;
	return NULL;
}

struct error *input_identify(struct input *input, bool *holds_records)
{
	const char *name = byte_stream_name(input->stream),
		   *foreign = explain_foreign(input->stream);
	struct reader head = byte_stream_peek(input->stream, HEAD_SIZE);
	enum byte_stream_ending ending = byte_stream_ending(input->stream);

	*holds_records = perf_file_recognise(head);
	if (foreign)
		return error_new("%s is %s", name, foreign);
	if (head.size || ending == STREAM_STOPPED)
		return NULL;
	TRY(byte_stream_check(input->stream));
	return error_new("%s is %s", name,
			 ending == STREAM_CUT_OFF ? "cut off before any data" : "empty");
}

static void enqueue(void *queue, const struct record *record, size_t size)
{
	memcpy(queue_reserve_waiting(queue, size), record, size);
	queue_commit(queue);
	if (record->type == RECORD_TICK)
		queue_wake(queue);
}

struct error *input_read_records(struct input *input, const struct sampling *sampling,
				 size_t max_memory, struct queue *queue)
{
	return perf_data_read(input->stream, sampling, max_memory, input->notices, enqueue, queue);
}

static void flush(void *builder)
{
	builder_flush(builder);
}

static bool is_pprof(struct byte_stream *stream)
{
	struct reader head = byte_stream_peek(stream, HEAD_SIZE);

	/* In UTF-16, a word such as "php" also parses as three fields of pprof. */
	return pprof_recognise(head) && encoding_detect(head).width == 1;
}

/* The first that recognises the stream reads it. The last takes all the rest. */
static const struct stack_reader {
	bool (*recognise)(struct byte_stream *stream); /* it consumes nothing */
	struct error *(*read)(struct byte_stream *stream, struct profile_builder *builder,
			      struct notices *notices);
} readers[] = {
	{json_recognise, json_read},
	{is_pprof, pprof_read},
	{NULL, text_read},
};

struct error *input_read_stacks(struct input *input, struct profile_builder *builder)
{
	const struct stack_reader *reader = readers;

	while (reader->recognise && !reader->recognise(input->stream))
		reader++;
	byte_stream_on_idle(input->stream, flush, builder);

	struct error *error = reader->read(input->stream, builder, input->notices);

	byte_stream_on_idle(input->stream, NULL, NULL);
	builder_flush(builder);
	return error_first(byte_stream_check(input->stream), error);
}

void input_stop(struct input *input)
{
	byte_stream_stop(input->stream);
}

void input_progress(struct input *input, uint64_t *bytes_read, uint64_t *bytes_in_all)
{
	byte_stream_progress(input->stream, bytes_read, bytes_in_all);
}
