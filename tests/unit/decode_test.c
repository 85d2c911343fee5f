#include "tests/unit/unit.h"

#include <sys/mman.h>

#include "core/source/perf_event/decode.h"

#define PAIR(low, high) ((uint64_t)(high) << 32 | (low))
#define HEADER(type, misc) PAIR(type, misc)

/* Its first word is a HEADER, which is given the size. */
#define RECORD(name, ...)                                                                          \
	uint64_t name[] = {__VA_ARGS__};                                                           \
	(name)[0] |= (uint64_t)sizeof(name) << 48

static const struct perf_event_attr tracker = {
	.sample_type =
		PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER,
	.sample_id_all = 1,
};

#define TRAILER PAIR(5, 6), 99, 3, 77

static struct record_sample *stored(const struct kernel_sample *sample)
{
	struct record_sample *record = xmalloc(sample_record_size(sample, NO_LABELS));

	sample_record_store(sample, NO_LABELS, record);
	return record;
}

TEST(every_field_of_a_sample_is_found_and_no_shorter_record_passes)
{
	struct perf_event_attr attr = {
		.sample_type = (PERF_SAMPLE_IDENTIFIER << 1) - 1,
		.read_format = PERF_FORMAT_GROUP | PERF_FORMAT_ID | PERF_FORMAT_TOTAL_TIME_RUNNING,
		.branch_sample_type = PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_HW_INDEX,
		.sample_regs_user = 3,
	};
	RECORD(words, HEADER(PERF_RECORD_SAMPLE, PERF_RECORD_MISC_KERNEL), 77, 0xf0, PAIR(5, 6), 99,
	       0xadd, 77, 78, 3, 1000, /* counters */ 2, 500, 10, 77, 20, 79,
	       /* chain */ 5, PERF_CONTEXT_KERNEL, 0xf0, 0xf1, PERF_CONTEXT_USER, 0x10,
	       /* raw */ PAIR(4, 0xabcd), /* branches */ 1, 0, 0x11, 0x12, 0,
	       /* registers */ PERF_SAMPLE_REGS_ABI_64, 1, 2, /* stack */ 16, 0x5a, 0, 8, 30, 0x42);
	struct kernel_sample sample;
	uint64_t value, id;

	assert_int_equal(decode_id(&attr, words, sizeof(words)), 77);
	assert_int_equal(decode_time(&attr, words, sizeof(words)), 99);
	require(decode_sample(&attr, words, sizeof(words), &sample));
	assert_true(sample.head.pid == 5 && sample.head.tid == 6 && sample.head.cpu == 3);
	assert_true(sample.address == 0xadd && sample.latency == 30 && sample.source == 0x42);
	assert_int_equal(sample.time_running, 500);
	assert_int_equal(reader_u32(&sample.raw), 0xabcd);
	assert_true(decode_counter(&attr, &sample.counters, &value, &id) && value == 10 &&
		    id == 77);
	assert_true(decode_counter(&attr, &sample.counters, &value, &id) && value == 20 &&
		    id == 79);
	assert_false(decode_counter(&attr, &sample.counters, &value, &id));

	autofree struct record_sample *record = stored(&sample);

	assert_true(record->in_kernel && record->weight == 1000 && record->user_count == 0);
	assert_true(record->kernel_count == 2 && sample_kernel_chain(record)[1] == 0xf1);
	assert_true(record->stack_size == 8 && sample_stack(record)[0] == 0x5a);
	for (uint64_t size = 0; size < sizeof(words); size++) {
		words[0] = HEADER(PERF_RECORD_SAMPLE, 0) | size << 48;
		assert_false(decode_sample(&attr, words, size, &sample));
	}
}

TEST(an_lbr_call_stack_becomes_return_addresses)
{
	struct perf_event_attr attr = {
		.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_BRANCH_STACK,
		.branch_sample_type = PERF_SAMPLE_BRANCH_CALL_STACK,
		.sample_period = 7,
	};
	RECORD(words, HEADER(PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER), 0x310, 2, 0x220, 0x300, 0,
	       0x120, 0x200, 0);
	struct kernel_sample sample;

	require(decode_sample(&attr, words, sizeof(words), &sample));

	autofree struct record_sample *record = stored(&sample);

	assert_true(record->user_count == 3 && record->kernel_count == 0 && record->weight == 7);
	assert_memory_equal(sample_user_chain(record), ((uint64_t[]){0x310, 0x221, 0x121}), 24);
}

TEST(a_guests_addresses_are_left_out)
{
	struct perf_event_attr attr = {.sample_type = PERF_SAMPLE_CALLCHAIN};
	RECORD(words, HEADER(PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER), 5, PERF_CONTEXT_USER, 0x10,
	       0x20, PERF_CONTEXT_GUEST_KERNEL, 0x30);
	struct kernel_sample sample;

	require(decode_sample(&attr, words, sizeof(words), &sample));
	assert_true(sample.user_chain.size == 16 && sample.kernel_chain.size == 0);
}

TEST(only_code_is_mapped_and_a_path_ends_before_the_trailer)
{
	RECORD(words, HEADER(PERF_RECORD_MMAP2, PERF_RECORD_MISC_MMAP_BUILD_ID), PAIR(5, 6), 0x1000,
	       0x2000, 0x400, PAIR(8, 0xb1), 0, 0, PROT_READ | PROT_EXEC, '/' | 'x' << 8, TRAILER);
	union side_record record;

	assert_int_equal(decode_side_record(&tracker, words, sizeof(words), &record),
			 sizeof(record.mmap) + 3);
	assert_string_equal(record.mmap.path, "/x");
	assert_true(record.head.time == 99 && record.mmap.mapping.end == 0x3000);
	assert_true(record.mmap.mapping.build_id.size == 8 &&
		    record.mmap.mapping.build_id.bytes[0] == 0xb1);
	words[8] = PROT_READ;
	assert_int_equal(decode_side_record(&tracker, words, sizeof(words), &record), 0);
	words[8] = PROT_EXEC;
	words[9] = UINT64_MAX;
	assert_int_equal(decode_side_record(&tracker, words, sizeof(words), &record), 0);
}

TEST(a_fork_is_the_childs_record)
{
	RECORD(words, HEADER(PERF_RECORD_FORK, 0), PAIR(8, 5), PAIR(9, 6), 98, TRAILER);
	union side_record record;

	assert_int_equal(decode_id(&tracker, words, sizeof(words)), 77);
	require(decode_side_record(&tracker, words, sizeof(words), &record));
	assert_true(record.head.pid == 8 && record.head.tid == 9 && record.head.time == 99);
	assert_true(record.fork.parent_pid == 5 && record.fork.parent_tid == 6);
}

TEST(losses_and_throttling_are_distinguished)
{
	RECORD(lost, HEADER(PERF_RECORD_LOST, 0), 77, 12, TRAILER);
	RECORD(throttle, HEADER(PERF_RECORD_THROTTLE, 0), 98, 77, 77, TRAILER);
	union side_record record;

	require(decode_side_record(&tracker, lost, sizeof(lost), &record));
	assert_true(record.loss.kind == LOSS_KERNEL && record.loss.count == 12);
	require(decode_side_record(&tracker, throttle, sizeof(throttle), &record));
	assert_true(record.loss.kind == LOSS_THROTTLED && record.loss.count == 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_field_of_a_sample_is_found_and_no_shorter_record_passes),
		cmocka_unit_test(an_lbr_call_stack_becomes_return_addresses),
		cmocka_unit_test(a_guests_addresses_are_left_out),
		cmocka_unit_test(only_code_is_mapped_and_a_path_ends_before_the_trailer),
		cmocka_unit_test(a_fork_is_the_childs_record),
		cmocka_unit_test(losses_and_throttling_are_distinguished),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
