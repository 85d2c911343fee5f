#include "tests/unit/unit.h"

#include "core/pipeline/stages/off_cpu.h"
#include "core/profile/store/batch.h"

#define TID 7

/* Stacks are told apart by their depth; a mark alone has depth 0. */
struct bench {
	struct profile_builder *builder;
	struct tasks tasks;
	struct off_cpu *off_cpu;
	VEC(uint32_t) depths; /* by stack number, less one */
	uint64_t time_at_depth[4];
};

static void absorb(void *context, struct batch *batch)
{
	struct bench *bench = context;

	if (batch->renewed)
		bench->depths.count = 0;
	vec_each(stack, &batch->stacks)
		vec_push(&bench->depths,
			 !stack->location +
				 (stack->parent ? bench->depths.items[stack->parent - 1] : 0));
	vec_each(timed, &batch->entries) {
		require(timed->entry.stack - 1 < bench->depths.count);
		bench->time_at_depth[bench->depths.items[timed->entry.stack - 1]] +=
			timed->entry.weight;
	}
	batch_destroy(batch);
}

static void start(struct bench *bench)
{
	*bench = (struct bench){.builder = builder_create(absorb, bench)};
	tasks_get(&bench->tasks, TID, TID);
	bench->off_cpu = off_cpu_create(bench->builder, &bench->tasks, 0, ROLE_OFF_CPU);
}

static void finish(struct bench *bench, uint64_t time)
{
	off_cpu_advance(bench->off_cpu, time, true);
	builder_flush(bench->builder);
	off_cpu_destroy(bench->off_cpu);
	builder_destroy(bench->builder);
	tasks_free(&bench->tasks);
	vec_free(&bench->depths);
}

static void take_stack(struct bench *bench, uint64_t time, uint32_t depth, uint32_t stands_for)
{
	struct record_sample sample = {.head.tid = TID, .samples = stands_for};
	uint32_t stack = EMPTY_STACK;

	while (depth--)
		stack = builder_push_code(bench->builder, stack, NULL, 0);
	off_cpu_sample(bench->off_cpu, time, &sample, stack, &(struct labels){0});
}

static void switch_at(struct bench *bench, uint64_t time, bool out)
{
	off_cpu_switch(bench->off_cpu, time, &(struct record_switch){.head.tid = TID, .out = out});
}

TEST(a_wait_keeps_its_stack_when_the_builder_is_renewed)
{
	struct bench bench;

	start(&bench);
	take_stack(&bench, 0, 3, 1);
	switch_at(&bench, 0, true);
	for (uint64_t time = SECOND; time < 4 * SECOND; time += SECOND) {
		off_cpu_put_stacks_aside(bench.off_cpu, time);
		builder_renew(bench.builder);
		assert_int_equal(bench.time_at_depth[3], time);
	}
	switch_at(&bench, 5 * SECOND, false);
	finish(&bench, 9 * SECOND);
	assert_int_equal(bench.time_at_depth[3], 5 * SECOND);
	assert_int_equal(bench.time_at_depth[0], 0);
}

TEST(a_stack_is_not_lent_to_the_next_wait)
{
	struct bench bench;

	start(&bench);
	take_stack(&bench, 0, 2, 1);
	switch_at(&bench, 0, true);
	switch_at(&bench, 300, false);
	switch_at(&bench, 400, true);
	switch_at(&bench, 450, false);
	finish(&bench, SECOND);
	assert_true(bench.time_at_depth[2] == 300 && bench.time_at_depth[0] == 50);
}

TEST(thinned_waits_are_shared_out_by_time)
{
	struct bench bench;
	uint64_t time = 0;

	start(&bench);
	for (uint32_t i = 0; i < 700; i++) {
		if (i % 7 == 0)
			take_stack(&bench, time, 1 + i % 2, 7);
		switch_at(&bench, time, true);
		switch_at(&bench, time += i % 2 ? 3000 : 1000, false);
	}
	finish(&bench, time);
	assert_int_equal(bench.time_at_depth[1] + bench.time_at_depth[2], time);
	assert_in_range(bench.time_at_depth[1], time / 4 - 100, time / 4 + 100);
}

TEST(a_wait_whose_end_was_lost_is_not_guessed_at)
{
	struct bench bench;

	start(&bench);
	take_stack(&bench, 0, 1, 1);
	switch_at(&bench, 0, true);
	take_stack(&bench, 1000, 2, 1);
	switch_at(&bench, 1000, true);
	switch_at(&bench, 1200, false);
	finish(&bench, 2000);
	assert_true(bench.time_at_depth[1] == 0 && bench.time_at_depth[2] == 200);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_wait_keeps_its_stack_when_the_builder_is_renewed),
		cmocka_unit_test(a_stack_is_not_lent_to_the_next_wait),
		cmocka_unit_test(thinned_waits_are_shared_out_by_time),
		cmocka_unit_test(a_wait_whose_end_was_lost_is_not_guessed_at),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
