#include "core/source/ring/switch_check.h"

#include "core/base/clock.h"
#include "tests/unit/unit.h"

#define TID 7
#define OTHER_TID 8
#define CPUS 2
#define RING_SIZE 4096
#define SAMPLE_SIZE 256

enum switch_kind {
	SWITCH_IN = 0,
	BLOCKS = PERF_RECORD_MISC_SWITCH_OUT,
	PREEMPTED = PERF_RECORD_MISC_SWITCH_OUT | PERF_RECORD_MISC_SWITCH_OUT_PREEMPT,
};

struct bench {
	struct perf_event_mmap_page controls[CPUS];
	uint8_t data[CPUS][RING_SIZE];
	struct rings rings;
	struct ring reader; /* the reader thread's copy of CPU 0's ring */
	struct preemption_delay delay;
	struct preempted_sample found[PREEMPTED_SAMPLES_MAX];
	struct switch_check check;
};

/* The rings are empty, and `position` bytes have passed through each. */
static void start(struct bench *bench, uint64_t position)
{
	for (int cpu = 0; cpu < CPUS; cpu++) {
		struct ring ring = {.control = &bench->controls[cpu],
				    .data = bench->data[cpu],
				    .size = RING_SIZE,
				    .tail = position};

		ring.control->data_head = ring.control->data_tail = position;
		vec_push(&bench->rings.cpus, (struct cpu_rings){cpu, {[RING_SAMPLES] = ring}});
	}
	bench->reader = bench->rings.cpus.items[0].rings[RING_SAMPLES];
}

static void bench_free(struct bench *bench)
{
	vec_free(&bench->rings.cpus);
	switch_check_free(&bench->check);
}

#define BENCH(position)                                                                            \
	cleanup(bench_free) struct bench bench = {0};                                              \
	start(&bench, position)

/* Times are in microseconds after the first second. */
static uint64_t at(uint64_t time)
{
	return SECOND + time * MICROSECOND;
}

static void put(struct bench *bench, int cpu, struct perf_event_header header, uint64_t *words)
{
	memcpy(words, &header, sizeof(header));
	for (size_t i = 0; i < header.size; i++)
		bench->data[cpu][bench->controls[cpu].data_head++ % RING_SIZE] =
			((const uint8_t *)words)[i];
}

static void put_sample(struct bench *bench, int cpu, uint64_t tid, uint64_t time)
{
	put(bench, cpu, (struct perf_event_header){PERF_RECORD_SAMPLE, 0, SAMPLE_SIZE},
	    (uint64_t[SAMPLE_SIZE / 8]){[3] = tid << 32 | TID, at(time), cpu});
}

static void put_switch(struct bench *bench, int cpu, uint64_t tid, uint64_t time,
		       enum switch_kind kind)
{
	put(bench, cpu, (struct perf_event_header){PERF_RECORD_SWITCH, kind, 40},
	    (uint64_t[5]){[1] = tid << 32 | TID, at(time), cpu});
}

static void drain(struct bench *bench, int cpu)
{
	bench->rings.cpus.items[cpu].rings[RING_SAMPLES].tail = bench->controls[cpu].data_tail =
		bench->controls[cpu].data_head;
}

static size_t find(struct bench *bench)
{
	return find_preempted_samples(&bench->reader, &bench->delay, bench->found);
}

static void assert_finds_only(struct bench *bench, uint32_t tid, uint64_t time)
{
	assert_int_equal(find(bench), 1);
	assert_int_equal(bench->found[0].head.pid, TID);
	assert_int_equal(bench->found[0].head.tid, tid);
	assert_int_equal(bench->found[0].head.time, at(time));
}

static bool passes(struct bench *bench, uint64_t sampled, uint64_t ended)
{
	switch_check_scan(&bench->check, &bench->rings);
	return switch_check_passes(
		&bench->check,
		&(struct reading){.tid = TID, .sample_time = at(sampled), .ended = at(ended)});
}

TEST(a_sample_that_is_promptly_preempted_is_found_once)
{
	BENCH(0);

	put_sample(&bench, 0, TID, 100);
	put_switch(&bench, 0, TID, 120, PREEMPTED);
	assert_finds_only(&bench, TID, 100);
	assert_int_equal(find(&bench), 0);
}

TEST(a_late_preemption_does_not_count)
{
	BENCH(0);

	put_sample(&bench, 0, TID, 100);
	put_switch(&bench, 0, TID, 160, PREEMPTED);
	assert_int_equal(find(&bench), 0);
}

/* How many of `count` samples are found, if each is preempted after `delay`. */
static size_t found_after(struct bench *bench, uint64_t delay, size_t count)
{
	size_t found = 0;

	while (count--) {
		put_sample(bench, 0, TID, 100);
		put_switch(bench, 0, TID, 100 + delay, PREEMPTED);
		found += find(bench);
		drain(bench, 0);
	}
	return found;
}

TEST(the_limit_follows_the_machines_usual_delay)
{
	BENCH(0);

	assert_in_range(found_after(&bench, 60, 100), 90, 99);
	assert_int_equal(found_after(&bench, 140, 100), 100);
	assert_int_equal(found_after(&bench, 151, 100), 0);
	assert_int_equal(found_after(&bench, 10, 100), 100);
	assert_int_equal(found_after(&bench, 60, 1), 0);
	assert_int_equal(found_after(&bench, 50, 1), 1);
}

TEST(late_preemptions_on_a_busy_cpu_do_not_raise_the_limit)
{
	BENCH(0);

	for (int i = 0; i < 100; i++) {
		assert_int_equal(found_after(&bench, 12, 1), 1);
		assert_int_equal(found_after(&bench, 70, 3), 0);
		assert_int_equal(found_after(&bench, 900, 20), 0);
	}
}

TEST(a_thread_that_blocks_has_run_on)
{
	BENCH(0);

	put_sample(&bench, 0, TID, 100);
	put_switch(&bench, 0, TID, 110, BLOCKS);
	assert_int_equal(find(&bench), 0);
}

TEST(a_sample_needs_a_switch_of_its_own_thread)
{
	BENCH(0);

	put_sample(&bench, 0, TID, 100);
	put_sample(&bench, 0, OTHER_TID, 110);
	put_switch(&bench, 0, OTHER_TID, 120, PREEMPTED);
	assert_finds_only(&bench, OTHER_TID, 110);
}

TEST(a_thread_that_came_back_is_not_read_even_if_it_is_preempted_again)
{
	BENCH(0);

	put_sample(&bench, 0, TID, 100);
	put_switch(&bench, 0, TID, 110, PREEMPTED);
	put_switch(&bench, 0, TID, 120, SWITCH_IN);
	put_switch(&bench, 0, TID, 130, PREEMPTED);
	assert_int_equal(find(&bench), 0);
}

TEST(a_thread_has_run_on_from_all_but_its_last_sample)
{
	BENCH(0);

	put_sample(&bench, 0, TID, 100);
	put_sample(&bench, 0, TID, 110);
	put_switch(&bench, 0, TID, 120, PREEMPTED);
	assert_finds_only(&bench, TID, 110);
	assert_int_equal(bench.found[0].position, SAMPLE_SIZE);
}

TEST(of_too_many_preempted_threads_the_newest_are_found)
{
	BENCH(0);

	for (uint64_t tid = 1; tid <= PREEMPTED_SAMPLES_MAX + 2; tid++) {
		put_sample(&bench, 0, tid, 100 * tid);
		put_switch(&bench, 0, tid, 100 * tid + 20, PREEMPTED);
	}
	assert_int_equal(find(&bench), PREEMPTED_SAMPLES_MAX);
	for (size_t i = 0; i < PREEMPTED_SAMPLES_MAX; i++)
		assert_int_equal(bench.found[i].head.tid, i + 3);
}

TEST(a_reader_skips_what_the_sampler_has_drained)
{
	BENCH(0);

	put_sample(&bench, 0, OTHER_TID, 0);
	put_switch(&bench, 0, OTHER_TID, 20, PREEMPTED);
	drain(&bench, 0);
	put_sample(&bench, 0, TID, 100);
	put_switch(&bench, 0, TID, 120, PREEMPTED);
	assert_finds_only(&bench, TID, 100);
}

TEST(a_migration_during_the_read_fails_the_check)
{
	BENCH(0);

	put_switch(&bench, 0, TID, 50, SWITCH_IN);
	put_sample(&bench, 0, TID, 100);
	put_switch(&bench, 0, TID, 120, PREEMPTED);
	put_switch(&bench, 1, OTHER_TID, 130, SWITCH_IN);
	assert_true(passes(&bench, 100, 200));
	put_switch(&bench, 0, TID, 900, SWITCH_IN);
	put_switch(&bench, 1, TID, 150, SWITCH_IN);
	assert_false(passes(&bench, 100, 200));
	assert_true(passes(&bench, 100, 149));
}

TEST(records_may_wrap_around_the_rings_end_anywhere)
{
	for (uint64_t room = 8; room <= SAMPLE_SIZE + 48; room += 8) {
		BENCH(UINT64_C(3) * RING_SIZE - room);

		put_sample(&bench, 0, TID, 100);
		put_switch(&bench, 0, TID, 120, PREEMPTED);
		put_switch(&bench, 1, TID, 150, SWITCH_IN);
		assert_finds_only(&bench, TID, 100);
		assert_true(passes(&bench, 100, 149));
		assert_false(passes(&bench, 100, 151));
	}
}

TEST(no_reading_passes_while_a_ring_has_no_room_for_a_switch)
{
	BENCH(0);

	for (int i = 0; i < RING_SIZE / SAMPLE_SIZE; i++) {
		assert_true(passes(&bench, 100, 200));
		put_sample(&bench, 1, OTHER_TID, i);
	}
	assert_false(passes(&bench, 100, 200));
	drain(&bench, 1);
	assert_true(passes(&bench, 100, 200));
}

TEST(no_reading_passes_if_a_ring_has_lost_records)
{
	BENCH(0);

	put(&bench, 1, (struct perf_event_header){PERF_RECORD_LOST, 0, 56},
	    (uint64_t[7]){[2] = 1, [4] = at(300)});
	assert_false(passes(&bench, 100, 200));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_sample_that_is_promptly_preempted_is_found_once),
		cmocka_unit_test(a_late_preemption_does_not_count),
		cmocka_unit_test(the_limit_follows_the_machines_usual_delay),
		cmocka_unit_test(late_preemptions_on_a_busy_cpu_do_not_raise_the_limit),
		cmocka_unit_test(a_thread_that_blocks_has_run_on),
		cmocka_unit_test(a_sample_needs_a_switch_of_its_own_thread),
		cmocka_unit_test(a_thread_that_came_back_is_not_read_even_if_it_is_preempted_again),
		cmocka_unit_test(a_thread_has_run_on_from_all_but_its_last_sample),
		cmocka_unit_test(of_too_many_preempted_threads_the_newest_are_found),
		cmocka_unit_test(a_reader_skips_what_the_sampler_has_drained),
		cmocka_unit_test(a_migration_during_the_read_fails_the_check),
		cmocka_unit_test(records_may_wrap_around_the_rings_end_anywhere),
		cmocka_unit_test(no_reading_passes_while_a_ring_has_no_room_for_a_switch),
		cmocka_unit_test(no_reading_passes_if_a_ring_has_lost_records),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
