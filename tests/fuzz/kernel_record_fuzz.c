/* Five words that choose an event's layout, and then one record in it. */
#include "core/base/alloc.h"
#include "core/source/perf_event/decode.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void try_sample(const struct perf_event_attr *attr, const void *bytes, size_t size)
{
	static const char fields[] = "name=value\n";
	struct kernel_sample sample;
	uint64_t value, id;

	if (!decode_sample(attr, bytes, size, &sample))
		return;
	while (decode_counter(attr, &sample.counters, &value, &id))
		;

	struct label_list labels = {fields, sizeof(fields)};
	size_t record_size = sample_record_size(&sample, labels);
	autofree struct record_sample *record = xmalloc(record_size);

	sample_record_store(&sample, labels, record);
	if (sample_stack(record) + record->stack_size != (uint8_t *)record + record_size ||
	    memcmp(sample_labels(record).data, fields, sizeof(fields)) != 0)
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct reader reader = reader_over(data, size);
	struct perf_event_attr attr = {0};
	union side_record record;

	attr.sample_type = reader_u64(&reader);
	attr.read_format = reader_u64(&reader);
	attr.branch_sample_type = reader_u64(&reader);
	attr.sample_regs_user = reader_u64(&reader);
	attr.sample_id_all = reader_u64(&reader) & 1;
	size = reader_left(&reader);
	data = reader_bytes(&reader, size);

	decode_id(&attr, data, size);
	decode_time(&attr, data, size);
	try_sample(&attr, data, size);
	size = decode_side_record(&attr, data, size, &record);
	if (size > sizeof(record) || (size && record.head.type == RECORD_MMAP &&
				      sizeof(record.mmap) + strlen(record.mmap.path) + 1 != size))
		abort();
	return 0;
}
