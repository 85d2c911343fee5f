#include "core/format/input.h"

#include "core/format/folded/folded_read.h"
#include "core/format/io/text_lines.h"
#include "core/format/json/json_read.h"
#include "core/format/pprof/pprof_read.h"
#include "core/source/perf_data/perf_data.h"
#include "core/source/perf_data/perf_file.h"

/* Enough for any magic number, and less than the first write of any stream. */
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

/* Describes a kind of file that is often opened by mistake, with the fix; otherwise NULL. */
static const char *explain_foreign(struct reader head)
{
	static const struct {
		const char *magic, *explanation;
	} kinds[] = {
		{"\177ELF", "a program, not a profile; to profile it, put -- before it"},
		{"\x28\xb5\x2f\xfd", "packed with zstd; pipe it through zstd -dc, and open -"},
		{"\3757zXZ", "packed with xz; pipe it through xz -dc, and open -"},
		{"BZh91AY&", "packed with bzip2; pipe it through bzip2 -dc, and open -"},
		{"PK\3\4", "a zip archive; unpack it first"},
		{"<?xml", "XML or SVG; open the profile that it was made from"},
		{"<svg ", "an SVG picture; open the profile that it was made from"},
	};

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		size_t size = strlen(kinds[i].magic);

		if (head.size >= size && memcmp(head.data, kinds[i].magic, size) == 0)
			return kinds[i].explanation;
	}
	return NULL;
}

struct error *input_identify(struct input *input, bool *holds_records)
{
	struct reader head = byte_stream_peek(input->stream, HEAD_SIZE);
	enum byte_stream_ending ending = byte_stream_ending(input->stream);
	const char *name = byte_stream_name(input->stream), *foreign = explain_foreign(head);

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

struct error *input_read_stacks(struct input *input, struct profile_builder *builder)
{
	struct reader head = byte_stream_peek(input->stream, HEAD_SIZE);

	/* In UTF-16, a word such as "php" also parses as three fields of pprof. */
	bool is_pprof = pprof_recognise(head) && encoding_detect(head).width == 1;

	bool is_json = json_recognise(input->stream);

	byte_stream_on_idle(input->stream, flush, builder);

	struct error *error = (is_json	  ? json_read
			       : is_pprof ? pprof_read
					  : folded_read)(input->stream, builder, input->notices);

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
