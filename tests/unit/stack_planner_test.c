#include "unwind/join/stack_planner.h"

#include "core/base/clock.h"
#include "tests/unit/unit.h"

#define TOP UINT64_C(0x7f0000000000)

static void note_whole(struct stack_planner *planner, uint64_t top, uint64_t depth, uint64_t time)
{
	stack_planner_note(planner, &(struct walk){.sp = top - depth, .end = top}, time);
}

static void note_cut(struct stack_planner *planner, uint64_t sp, uint64_t bytes, uint64_t time)
{
	struct walk walk = {.status = STACK_COPY_ENDED,
			    .sp = sp,
			    .end = sp + bytes,
			    .wanted_end = sp + bytes + 8};

	stack_planner_note(planner, &walk, time);
}

TEST(a_stack_that_fits_the_copy_needs_no_plan)
{
	assert_false(walk_needs_stack_plan(&(struct walk){.sp = TOP - 40 * KIB, .end = TOP}));
}

TEST(a_stack_that_outgrows_a_known_top_is_read_further)
{
	struct stack_planner planner = {0};

	note_whole(&planner, TOP, 100 * KIB, 0);
	assert_int_equal(planner.plan.tops[0], TOP);
	note_cut(&planner, TOP - 100 * KIB, 300 * KIB, 0);
	assert_int_equal(planner.plan.tops[0], NO_STACK_TOP);
	assert_true(planner.plan.reach > 300 * KIB);
}

TEST(the_tops_of_many_threads_stay_in_order)
{
	struct stack_planner planner = {0};

	for (uint64_t i = 0; i < 1000; i++) {
		uint64_t top = TOP - i * 7919 % 1000 * MIB;
		bool is_listed = false;

		note_whole(&planner, top, KIB, 0);
		for (size_t at = 0; at + 1 < STACK_TOPS; at++) {
			assert_true(planner.plan.tops[at] <= planner.plan.tops[at + 1]);
			is_listed |= planner.plan.tops[at] == top;
		}
		assert_true(is_listed);
	}
	assert_int_equal(planner.plan.tops[STACK_TOPS - 1], NO_STACK_TOP);
}

TEST(cuts_that_the_analyser_saw_late_start_no_readers)
{
	struct stack_planner prompt = {0}, late = {.created = 150 * MILLISECOND};

	for (uint64_t time = 0; time < SECOND; time += MILLISECOND) {
		if (time < 200 * MILLISECOND) {
			note_cut(&prompt, TOP - 40 * KIB, 32 * KIB, time);
			note_cut(&late, TOP - 40 * KIB, 32 * KIB, time);
		} else {
			note_whole(&prompt, TOP, 40 * KIB, time);
			note_whole(&late, TOP, 40 * KIB, time);
		}
	}
	assert_int_equal(prompt.plan.need, STACK_NEED_READERS);
	assert_int_equal(late.plan.need, STACK_NEED_BPF);
}

TEST(reads_are_only_for_cuts_that_a_larger_copy_does_not_cure)
{
	struct stack_planner cured = {0}, lasting = {0}, deep = {0};

	for (uint64_t time = 0; time < SECOND; time += MILLISECOND) {
		if (time < 50 * MILLISECOND)
			note_cut(&cured, TOP - 40 * KIB, 32 * KIB, time);
		else
			note_whole(&cured, TOP, 40 * KIB, time);
		note_cut(&lasting, TOP - 40 * KIB, 8 * KIB, time);
	}
	note_cut(&deep, TOP - MIB, WALK_COPY_MAX, 0);
	assert_int_equal(cured.plan.need, STACK_NEED_SLIGHT);
	assert_int_equal(lasting.plan.need, STACK_NEED_READERS);
	assert_int_equal(deep.plan.need, STACK_NEED_READERS);
	assert_false(stack_planner_is_idle(&cured, 5 * SECOND));
	assert_true(stack_planner_is_idle(&cured, 11 * SECOND));
	note_cut(&cured, TOP - 40 * KIB, 8 * KIB, 2 * SECOND);
	note_whole(&cured, TOP, KIB, 2 * SECOND);
	assert_true(cured.plan.need >= STACK_NEED_BPF);
}

TEST(a_wait_that_begins_after_the_first_plan_is_read_again)
{
	struct stack_planner planner = {0};

	note_cut(&planner, TOP - MIB, 32 * KIB, 0);
	planner.has_changed = planner.plan.is_extended = false;
	note_cut(&planner, TOP - MIB, 32 * KIB, MILLISECOND);
	assert_true(planner.has_changed && planner.plan.is_extended);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_stack_that_fits_the_copy_needs_no_plan),
		cmocka_unit_test(a_stack_that_outgrows_a_known_top_is_read_further),
		cmocka_unit_test(the_tops_of_many_threads_stay_in_order),
		cmocka_unit_test(cuts_that_the_analyser_saw_late_start_no_readers),
		cmocka_unit_test(reads_are_only_for_cuts_that_a_larger_copy_does_not_cure),
		cmocka_unit_test(a_wait_that_begins_after_the_first_plan_is_read_again),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
