/* Whatever a perf.data file holds, the records decoded from it meet the contract of record.h. */
#include "core/source/perf_data/perf_data.h"
#include "tests/fuzz/fuzz.h"

struct seen {
	uint32_t events;
	uint64_t time;
	bool ticked;
};

static void check_sample(const struct seen *seen, const struct record_sample *sample, size_t size)
{
	promise(seen->ticked && sample->event < seen->events && sample->weight);
	promise(sample_stack(sample) + sample->stack_size == (const uint8_t *)sample + size);

	struct label_list rest = sample_labels(sample);

	for (struct label label; label_next(&rest, &label);)
		promise(starts_with(label.key, LABEL_KEY_FIELD) && rest.size < sample->labels_size);
}

static void check(void *context, const struct record *record, size_t size)
{
	struct seen *seen = context;

	if (record->type == RECORD_EVENT) {
		const struct record_event *event = record_as(event, record);

		promise(memchr(event->name, 0, sizeof(event->name)));
		seen->events++;
		return;
	}
	promise(record->time >= seen->time);
	seen->time = record->time;
	seen->ticked |= record->type == RECORD_TICK;
	if (record->type == RECORD_SAMPLE)
		check_sample(seen, record_as(sample, record), size);
	if (record->type == RECORD_MMAP)
		promise(strlen(record_as(mmap, record)->path) < size - sizeof(struct record_mmap));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct byte_stream *stream = byte_stream_over("input", data, size);
	struct seen seen = {0};

	error_destroy(perf_data_read(stream, &(struct sampling){.all_fields = true}, 0, NULL, check,
				     &seen));
	byte_stream_close(stream);
	return 0;
}
