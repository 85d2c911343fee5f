#include "unwind/join/caller_cache.h"

#include "tests/unit/unit.h"

enum {
	A = 0xa00,
	B = 0xb00,
	LEAF_A = 0x10,
	LEAF_B = 0x20,
};

static const struct trace_frame shared = {.pc = 0x100, .cfa = 0x1000, .is_return = true};

static void see(struct caller_cache *cache, uint64_t caller, uint64_t leaf)
{
	struct trace_frame frames[] = {
		{.pc = leaf, .cfa = 0x900}, shared, {.pc = caller, .cfa = 0x2000}, {.pc = 0x900}};

	caller_cache_add(cache, frames, ARRAY_SIZE(frames));
}

/* The caller that a deeper sample in this leaf would be joined to, or 0. */
static uint64_t caller_of(struct caller_cache *cache, uint64_t leaf)
{
	struct trace_frame frames[] = {{.pc = leaf, .cfa = 0x100}, shared}, callers[2];
	uint32_t chain = caller_cache_lookup(cache, frames, ARRAY_SIZE(frames));

	if (!chain)
		return 0;
	assert_int_equal(caller_cache_copy(cache, chain, 2, callers), 2);
	return callers[0].pc;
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

TEST(only_functions_that_were_seen_under_a_caller_are_joined_to_it)
{
	assert_int_equal(caller_of(*state, LEAF_A), 0);
	see(*state, A, LEAF_A);
	assert_int_equal(caller_of(*state, LEAF_A), A);
	assert_int_equal(caller_of(*state, LEAF_B), 0);
	see(*state, A, LEAF_B);
	assert_int_equal(caller_of(*state, LEAF_B), A);
}

TEST(a_function_that_was_seen_elsewhere_does_not_count)
{
	struct trace_frame other[] = {
		{.pc = LEAF_B, .cfa = 0x1800}, {.pc = B, .cfa = 0x2000}, {.pc = 0x900}};

	see(*state, A, LEAF_A);
	caller_cache_add(*state, other, ARRAY_SIZE(other));
	assert_int_equal(caller_of(*state, LEAF_A), A);
	assert_int_equal(caller_of(*state, LEAF_B), 0);
}

TEST(a_possible_chain_prevents_joins_but_allows_none)
{
	struct trace_frame frames[] = {
		{.pc = LEAF_B, .cfa = 0x900}, shared, {.pc = A, .cfa = 0x2000}, {.pc = 0x900}};

	caller_cache_add_possible(*state, frames, ARRAY_SIZE(frames));
	assert_int_equal(caller_of(*state, LEAF_B), 0);
	see(*state, A, LEAF_B);
	assert_int_equal(caller_of(*state, LEAF_B), A);
	frames[2].pc = B;
	caller_cache_add_possible(*state, frames, ARRAY_SIZE(frames));
	assert_int_equal(caller_of(*state, LEAF_B), 0);
}

TEST(a_frame_that_has_had_two_callers_is_not_joined)
{
	see(*state, A, LEAF_A);
	see(*state, B, LEAF_B);
	see(*state, A, LEAF_A);
	assert_int_equal(caller_of(*state, LEAF_A), 0);
	assert_int_equal(caller_of(*state, LEAF_B), 0);
}

TEST(a_trim_forgets_the_functions_too)
{
	see(*state, A, LEAF_A);
	assert_int_equal(caller_of(*state, LEAF_A), A);
	for (uint64_t leaf = 0x3000; leaf < 0x3400; leaf++)
		see(*state, A, leaf);
	caller_cache_trim(*state, 0);
	see(*state, B, LEAF_B);
	assert_int_equal(caller_of(*state, LEAF_A), 0);
	assert_int_equal(caller_of(*state, LEAF_B), B);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
#define WITH_CALLER_CACHE(test) cmocka_unit_test_setup_teardown(test, create, destroy)
		WITH_CALLER_CACHE(only_functions_that_were_seen_under_a_caller_are_joined_to_it),
		WITH_CALLER_CACHE(a_function_that_was_seen_elsewhere_does_not_count),
		WITH_CALLER_CACHE(a_possible_chain_prevents_joins_but_allows_none),
		WITH_CALLER_CACHE(a_frame_that_has_had_two_callers_is_not_joined),
		WITH_CALLER_CACHE(a_trim_forgets_the_functions_too),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
