#include "unwind/join/caller_cache.h"

#include "core/base/clock.h"
#include "tests/unit/unit.h"

#define AT(milliseconds) (100 * SECOND + (milliseconds)*MILLISECOND)

enum {
	A = 0xa00,
	B = 0xb00
};

static const struct trace_frame join_frame = {.pc = 0x100, .cfa = 0x1000, .is_return = true};

static void see(struct caller_cache *cache, uint64_t caller, int first, int last)
{
	struct trace_frame frames[] = {join_frame, {.pc = caller, .cfa = 0x2000}, {.pc = 0x900}};

	for (int time = first; time <= last; time += 10)
		caller_cache_add(cache, frames, 3, 3, AT(time));
}

/* The caller that a sample would be joined to, or 0. */
static uint64_t caller_at(const struct caller_cache *cache, const struct trace_frame *frame,
			  int time)
{
	struct trace_frame callers[3];
	struct cached_callers found = caller_cache_lookup(cache, frame, AT(time));

	if (found.confidence < CALLERS_LIKELY)
		return 0;
	return callers[caller_cache_copy(cache, found.chain, 3, callers) - 2].pc;
}

static int create(void **state)
{
	*state = caller_cache_create();
	return 0;
}

static int destroy(void **state)
{
	caller_cache_destroy(*state);
	return 0;
}

TEST(callers_stay_valid_in_proportion_to_how_long_they_were_observed)
{
	assert_int_equal(caller_at(*state, &join_frame, 0), 0);
	see(*state, A, 0, 0);
	assert_int_equal(caller_at(*state, &join_frame, 40), A);
	assert_int_equal(caller_at(*state, &join_frame, 100), 0);
	assert_int_equal(caller_at(*state, &join_frame, -100), A);
	assert_int_equal(caller_at(*state, &join_frame, -1000), 0);
	see(*state, A, 10, 5000);
	assert_int_equal(caller_at(*state, &join_frame, 6000), A);
	assert_int_equal(caller_at(*state, &join_frame, 8000), 0);
}

TEST(with_two_callers_a_sample_must_lie_between_observations_of_one)
{
	see(*state, A, 0, 1000);
	see(*state, B, 1010, 1100);
	assert_int_equal(caller_at(*state, &join_frame, 995), A);
	assert_int_equal(caller_at(*state, &join_frame, 1005), 0);
	assert_int_equal(caller_at(*state, &join_frame, 1055), B);
	assert_int_equal(caller_at(*state, &join_frame, 1105), 0);
}

TEST(one_observation_of_another_caller_stops_joins_for_a_while)
{
	see(*state, A, 0, 100);
	see(*state, B, 110, 110);
	see(*state, A, 120, 200);
	assert_int_equal(caller_at(*state, &join_frame, 155), 0);
	see(*state, A, 210, 1000);
	assert_int_equal(caller_at(*state, &join_frame, 955), A);
}

TEST(a_late_sample_with_another_caller_stops_joins)
{
	see(*state, A, 0, 100);
	see(*state, B, 55, 55);
	assert_int_equal(caller_at(*state, &join_frame, 75), 0);
}

TEST(a_change_further_out_invalidates_what_was_joined_to_it)
{
	struct trace_frame inner = {.pc = 0x50, .cfa = 0x500, .is_return = true};
	struct trace_frame joined[] = {inner, join_frame, {.pc = A, .cfa = 0x2000}, {.pc = 0x900}};

	see(*state, A, 0, 100);
	caller_cache_add(*state, joined, 4, 1, AT(100));
	assert_int_equal(caller_at(*state, &inner, 120), A);
	see(*state, B, 110, 110);
	assert_int_equal(caller_at(*state, &inner, 120), 0);
}

TEST(rapid_changes_further_out_stop_joins_at_an_inner_frame)
{
	struct trace_frame inner = {.pc = 0x50, .cfa = 0x500, .is_return = true};
	struct trace_frame whole[] = {inner, join_frame, {.pc = A, .cfa = 0x2000}, {.pc = 0x900}};

	caller_cache_add(*state, whole, 4, 4, AT(0));
	assert_int_equal(caller_at(*state, &inner, -10), A);
	see(*state, B, 10, 10);
	see(*state, A, 20, 20);
	assert_int_equal(caller_at(*state, &inner, -10), 0);
}

TEST(callers_are_established_by_several_observations_over_time)
{
	see(*state, A, 0, 10);
	assert_false(caller_cache_lookup(*state, &join_frame, AT(5)).is_established);
	see(*state, A, 20, 20);
	assert_true(caller_cache_lookup(*state, &join_frame, AT(5)).is_established);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
#define WITH_CALLER_CACHE(test) cmocka_unit_test_setup_teardown(test, create, destroy)
		WITH_CALLER_CACHE(callers_stay_valid_in_proportion_to_how_long_they_were_observed),
		WITH_CALLER_CACHE(with_two_callers_a_sample_must_lie_between_observations_of_one),
		WITH_CALLER_CACHE(one_observation_of_another_caller_stops_joins_for_a_while),
		WITH_CALLER_CACHE(a_late_sample_with_another_caller_stops_joins),
		WITH_CALLER_CACHE(a_change_further_out_invalidates_what_was_joined_to_it),
		WITH_CALLER_CACHE(rapid_changes_further_out_stop_joins_at_an_inner_frame),
		WITH_CALLER_CACHE(callers_are_established_by_several_observations_over_time),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
