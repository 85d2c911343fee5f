#include "core/source/ring/reading_match.h"

#include "core/base/clock.h"
#include "tests/unit/unit.h"

#define TID 7
#define NONE 0

#define MATCH cleanup(reading_match_free) struct reading_match match = {0}

/* Times are in microseconds after the first second. */
static uint64_t at(uint64_t time)
{
	return SECOND + time * MICROSECOND;
}

/* A reading is known by its number, which is also its number of frames. */
static void add(struct reading_match *match, uint32_t number, struct reading fields)
{
	size_t size = sizeof(fields) + number * sizeof(struct reading_frame);
	autofree struct reading *reading = xcalloc(1, size);

	*reading = fields;
	reading->head.size = (uint32_t)size;
	reading->tid = fields.tid ?: TID;
	reading->frame_count = number;
	((struct reading_frame *)(reading + 1))[number - 1].value = number;
	reading_match_add(match, reading);
}

static struct reading overflow(uint64_t began, uint64_t ended)
{
	return (struct reading){.began = at(began), .ended = at(ended)};
}

static struct reading tracepoint(uint64_t began, uint64_t ended)
{
	return (struct reading){.began = at(began), .ended = at(ended), .precedes = true};
}

static uint64_t find_for(struct reading_match *match, struct record sample, uint32_t series)
{
	const struct reading *reading = reading_match_find(match, &sample, series);

	return reading ? reading_frames(reading)[reading->frame_count - 1].value : NONE;
}

static uint64_t find(struct reading_match *match, uint64_t time, uint32_t series)
{
	return find_for(match, (struct record){.tid = TID, .time = at(time)}, series);
}

/* Each sample is nearer to the end of the read before it than to the start of its own. */
TEST(a_burst_of_deep_reads_that_follow_their_samples_stays_in_step)
{
	MATCH;

	for (uint64_t i = 1; i <= 50; i++)
		add(&match, i, overflow(100 * i + 3, 100 * i + 99));
	for (uint64_t i = 1; i <= 50; i++)
		assert_int_equal(find(&match, 100 * i, 0), i);
}

/* Each sample is nearer to the start of the next read than to the end of its own. */
TEST(a_burst_of_deep_reads_at_a_tracepoint_stays_in_step)
{
	MATCH;

	for (uint64_t i = 1; i <= 50; i++)
		add(&match, i, tracepoint(100 * i, 100 * i + 96));
	for (uint64_t i = 1; i <= 50; i++)
		assert_int_equal(find(&match, 100 * i + 99, 0), i);
}

TEST(the_readings_of_lost_samples_are_passed_over)
{
	/* A kernel takes the sample's time before the read, or after it. */
	for (uint64_t delay = 0; delay <= 42; delay += 42) {
		MATCH;

		for (uint64_t i = 1; i <= 50; i++)
			add(&match, i, overflow(100 * i + 1, 100 * i + 41));
		for (uint64_t i = 3; i <= 50; i += 4)
			assert_int_equal(find(&match, 100 * i + delay, 0), i);
	}
}

static struct reading overflow_after(uint64_t previous, uint64_t began)
{
	struct reading reading = overflow(began, began + 4);

	reading.previous_overflow = at(previous);
	return reading;
}

static uint32_t find_delayed(struct reading_match *match, uint64_t time)
{
	assert_int_equal(find(match, time, 0), NONE);

	const struct reading *reading =
		reading_match_find_delayed(match, &(struct record){.tid = TID, .time = at(time)});

	return reading ? reading->frame_count : NONE;
}

static void pair_ten(struct reading_match *match, bool reads_follow)
{
	for (uint64_t time = 10; time <= 100; time += 10) {
		add(match, 9, overflow_after(1, time));
		assert_int_equal(find(match, reads_follow ? time - 1 : time + 5, 0), 9);
	}
}

TEST(a_read_that_the_hypervisor_delayed_is_its_samples_unless_another_ran_between)
{
	MATCH;

	pair_ten(&match, true);
	add(&match, 1, overflow_after(1, 1001));
	add(&match, 2, overflow_after(1001, 9000));
	add(&match, 3, overflow_after(10001, 11001));
	assert_int_equal(find(&match, 1000, 0), 1);
	assert_int_equal(find_delayed(&match, 2000), 2);
	assert_int_equal(find_delayed(&match, 10000), NONE);
	assert_int_equal(find(&match, 11000, 0), 3);
}

TEST(where_reads_precede_samples_a_delayed_sample_does_not_take_the_next_read)
{
	MATCH;

	pair_ten(&match, false);
	add(&match, 1, overflow_after(1, 1000));
	add(&match, 2, overflow_after(1000, 2000));
	add(&match, 3, overflow_after(2000, 10000));

	/* One pair in the other order changes nothing. */
	assert_int_equal(find(&match, 900, 0), 1);
	assert_int_equal(find_delayed(&match, 9000), NONE);
}

TEST(a_sample_whose_reading_was_lost_takes_no_other)
{
	MATCH;

	add(&match, 1, overflow(1, 5));
	add(&match, 2, overflow(1001, 1005));
	add(&match, 3, overflow(3001, 3005));
	assert_int_equal(find(&match, 0, 0), 1);
	assert_int_equal(find(&match, 100, 0), NONE);
	assert_int_equal(find(&match, 2000, 0), NONE);
	assert_int_equal(find(&match, 3000, 0), 3);
}

TEST(a_tracepoints_reading_serves_each_of_its_events_once)
{
	MATCH;

	add(&match, 1, tracepoint(0, 5));
	add(&match, 2, tracepoint(20, 25));
	assert_int_equal(find(&match, 6, 3), 1);
	assert_int_equal(find(&match, 8, 4), 1);
	assert_int_equal(find(&match, 26, 3), 2);
	assert_int_equal(find(&match, 28, 4), 2);
	assert_int_equal(find(&match, 46, 3), NONE);
}

TEST(an_overflows_reading_serves_one_event)
{
	MATCH;

	add(&match, 1, overflow(1, 5));
	assert_int_equal(find(&match, 0, 3), 1);
	assert_int_equal(find(&match, 6, 4), NONE);
}

TEST(a_reading_is_only_for_its_own_thread_and_cpu)
{
	MATCH;

	add(&match, 1, (struct reading){.cpu = 63, .began = at(1), .ended = at(5)});
	assert_int_equal(find_for(&match, (struct record){0, 63, 0, TID + 1, at(0)}, 0), NONE);
	assert_int_equal(find_for(&match, (struct record){0, 62, 0, TID, at(0)}, 0), NONE);
	assert_int_equal(find_for(&match, (struct record){0, 64, 0, TID, at(0)}, 0), NONE);
	assert_int_equal(find_for(&match, (struct record){0, -1, 0, TID, at(0)}, 0), NONE);
	assert_int_equal(find_for(&match, (struct record){0, 63, 0, TID, at(0)}, 0), 1);
}

TEST(a_pinned_readers_reading_is_only_for_the_sample_that_it_names)
{
	MATCH;

	add(&match, 1, (struct reading){.sample_time = at(10), .began = at(900), .ended = at(999)});
	assert_int_equal(find(&match, 9, 0), NONE);
	assert_int_equal(find(&match, 10, 0), 1);
}

TEST(expiry_frees_the_old_readings_and_keeps_those_that_may_yet_be_needed)
{
	MATCH;

	for (uint64_t i = 1; i <= 9; i++)
		add(&match, i, tracepoint(1000 * i, 1000 * i + 5));
	reading_match_expire(&match, at(8006));
	assert_int_equal(find(&match, 7006, 0), NONE);
	assert_int_equal(find(&match, 8007, 0), 8);
	assert_int_equal(find(&match, 9007, 0), 9);
	reading_match_expire(&match, at(10000));
	assert_int_equal(match.by_cpu.items[0].entries.size, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_burst_of_deep_reads_that_follow_their_samples_stays_in_step),
		cmocka_unit_test(a_burst_of_deep_reads_at_a_tracepoint_stays_in_step),
		cmocka_unit_test(the_readings_of_lost_samples_are_passed_over),
		cmocka_unit_test(
			a_read_that_the_hypervisor_delayed_is_its_samples_unless_another_ran_between),
		cmocka_unit_test(
			where_reads_precede_samples_a_delayed_sample_does_not_take_the_next_read),
		cmocka_unit_test(a_sample_whose_reading_was_lost_takes_no_other),
		cmocka_unit_test(a_tracepoints_reading_serves_each_of_its_events_once),
		cmocka_unit_test(an_overflows_reading_serves_one_event),
		cmocka_unit_test(a_reading_is_only_for_its_own_thread_and_cpu),
		cmocka_unit_test(a_pinned_readers_reading_is_only_for_the_sample_that_it_names),
		cmocka_unit_test(
			expiry_frees_the_old_readings_and_keeps_those_that_may_yet_be_needed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
