#include "tests/unit/unit.h"

#include "core/model/sampling.h"
#include "core/pipeline/stages/stage.h"
#include "core/profile/store/batch.h"
#include "tests/unit/own_code.h"
#include "tests/workloads/workload.h"
#include "unwind/arch/code.h"

#define TID 7

/* Stacks are told apart by their depth; a mark alone has depth 0. */
struct bench {
	struct analysis analysis;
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

static void start(struct bench *bench, enum event_role role)
{
	static const struct sampling sampling;
	struct profile_builder *builder = builder_create(absorb, bench);
	struct record_event event = {.name = AROUND_PREFIX "f", .role = role};

	*bench = (struct bench){.analysis = {
					.tasks.dsos = dso_cache_create(
						&(struct dso_cache_options){.offline = true}, NULL),
					.builder = builder,
					.maker.builder = builder,
					.sampling = &sampling,
				}};
	stages_start(&bench->analysis);
	stages_add_event(&bench->analysis, &event,
			 builder_event(builder, &(struct event_info){.name = event.name}));
}

static void finish(struct bench *bench, uint64_t time)
{
	bench->analysis.time = time;
	stages_finish(&bench->analysis);
	builder_flush(bench->analysis.builder);
	builder_destroy(bench->analysis.builder);
	dso_cache_destroy(bench->analysis.tasks.dsos);
	vec_free(&bench->depths);
}

static struct task *task_at(struct bench *bench, uint64_t time)
{
	bench->analysis.time = time;
	return tasks_get(&bench->analysis.tasks, TID, TID);
}

/* The stack is `depth` kernel frames. */
static void sample_at(struct bench *bench, uint64_t time, struct record_sample fields,
		      uint16_t depth)
{
	autofree struct record_sample *record =
		xcalloc(1, sizeof(fields) + depth * sizeof(uint64_t));

	*record = fields;
	record->head.time = time;
	record->kernel_count = depth;
	stages_offer_sample(&bench->analysis, &(struct stage_sample){record, task_at(bench, time)});
}

static void take_stack(struct bench *bench, uint64_t time, uint16_t depth, uint32_t stands_for)
{
	sample_at(bench, time,
		  (struct record_sample){.kind = SAMPLE_SWITCHING, .samples = stands_for}, depth);
}

static void switch_at(struct bench *bench, uint64_t time, bool out)
{
	stages_call(&bench->analysis, context_switch, task_at(bench, time),
		    &(struct record_switch){.out = out});
}

static void renew_at(struct bench *bench, uint64_t time)
{
	bench->analysis.time = time;
	stages_call(&bench->analysis, tick);
	stages_call(&bench->analysis, flush);
	builder_renew(bench->analysis.builder);
}

static void update_tasks(struct bench *bench, uint64_t time, const struct record *record)
{
	bench->analysis.time = time;
	tasks_update(&bench->analysis.tasks, record);
}

TEST(a_wait_keeps_its_stack_when_the_builder_is_renewed)
{
	struct bench bench;

	start(&bench, ROLE_OFF_CPU);
	take_stack(&bench, 0, 3, 1);
	switch_at(&bench, 0, true);
	for (uint64_t time = SECOND; time < 4 * SECOND; time += SECOND) {
		renew_at(&bench, time);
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

	start(&bench, ROLE_OFF_CPU);
	take_stack(&bench, 0, 2, 1);
	switch_at(&bench, 0, true);
	switch_at(&bench, 300, false);
	switch_at(&bench, 400, true);
	switch_at(&bench, 450, false);
	finish(&bench, SECOND);
	assert_true(bench.time_at_depth[2] == 300 && bench.time_at_depth[0] == 50);
}

TEST(thinned_waits_are_shared_out_with_their_wakers)
{
	struct bench bench;

	start(&bench, ROLE_OFF_CPU);
	stages_add_event(&bench.analysis, &(struct record_event){.role = ROLE_WAKERS}, UINT32_MAX);
	for (uint64_t time = 0; time < 7000; time += 1000) {
		if (!time)
			take_stack(&bench, time, 1, 7);
		switch_at(&bench, time, true);
		sample_at(&bench, time + 50,
			  (struct record_sample){.kind = SAMPLE_WAKING, .woken_tid = TID}, 2);
		switch_at(&bench, time + 100, false);
	}
	finish(&bench, SECOND);
	assert_int_equal(bench.time_at_depth[1 + 2], 700);
}

TEST(thinned_waits_are_shared_out_by_time)
{
	struct bench bench;
	uint64_t time = 0;

	start(&bench, ROLE_OFF_CPU);
	for (uint32_t i = 0; i < 700; i++) {
		if (i % 7 == 0)
			take_stack(&bench, time, (uint16_t)(1 + i % 2), 7);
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

	start(&bench, ROLE_OFF_CPU);
	take_stack(&bench, 0, 1, 1);
	switch_at(&bench, 0, true);
	take_stack(&bench, 1000, 2, 1);
	switch_at(&bench, 1000, true);
	switch_at(&bench, 1200, false);
	finish(&bench, 2000);
	assert_true(bench.time_at_depth[1] == 0 && bench.time_at_depth[2] == 200);
}

TEST(nested_calls_keep_their_stacks_when_the_builder_is_renewed)
{
	struct bench bench;

	start(&bench, ROLE_CALL_TIME);
	sample_at(&bench, 0, (struct record_sample){0}, 2);
	sample_at(&bench, SECOND, (struct record_sample){0}, 3);
	renew_at(&bench, 2 * SECOND);
	sample_at(&bench, 4 * SECOND, (struct record_sample){.kind = SAMPLE_RETURNING}, 0);
	renew_at(&bench, 5 * SECOND);
	sample_at(&bench, 9 * SECOND, (struct record_sample){.kind = SAMPLE_RETURNING}, 0);
	finish(&bench, 9 * SECOND);

	/* Each call also weighs 1, in the event that counts calls. */
	assert_int_equal(bench.time_at_depth[2], 6 * SECOND + 1);
	assert_int_equal(bench.time_at_depth[3], 3 * SECOND + 1);
	assert_int_equal(bench.time_at_depth[0], 0);
}

TEST(a_wait_lasts_across_exec_and_ends_at_the_exit)
{
	struct record_comm exec = {.head = {RECORD_COMM, .pid = TID, .tid = TID}, .exec = true};
	struct bench bench;

	start(&bench, ROLE_OFF_CPU);
	take_stack(&bench, 0, 2, 1);
	switch_at(&bench, 0, true);
	update_tasks(&bench, SECOND, &exec.head);
	update_tasks(&bench, 3 * SECOND, &(struct record){RECORD_EXIT, .pid = TID, .tid = TID});
	finish(&bench, 9 * SECOND);
	assert_int_equal(bench.time_at_depth[2], 3 * SECOND);
}

/* The registers of its caller, as of this call. */
static FRAME struct user_regs own_regs(void)
{
	uint64_t *frame = __builtin_frame_address(0);
	struct user_regs regs = {0};

	regs_set(&regs, ARCH_PC, arch_strip_return_address(frame[1]));
	regs_set(&regs, ARCH_SP, (uintptr_t)__builtin_dwarf_cfa());
	regs_set(&regs, ARCH_FP, frame[0]);
	return regs;
}

/* Its stack copy is empty, as under a huge untouched frame. */
TEST(a_postponed_sample_is_counted_before_its_task_is_freed)
{
	uint32_t pid = (uint32_t)getpid();
	struct unwinder_options options = {.max_stack = 64, .live = true};
	struct record_sample cut = {
		.head = {RECORD_SAMPLE, .pid = pid, .tid = pid}, .weight = 1, .regs = own_regs()};
	struct bench bench;
	struct analysis *analysis = &bench.analysis;

	start(&bench, ROLE_COUNT);
	analysis->maker.unwinder = unwinder_create(&options, NULL);

	struct task *task = tasks_get(&analysis->tasks, pid, pid);
	struct dso_cache *own_dsos = dso_cache_create(&(struct dso_cache_options){0}, NULL);

	address_map_destroy(task->process->map);
	task->process->map = map_own_code(own_dsos);
	stages_offer_sample(analysis, &(struct stage_sample){&cut, task});
	update_tasks(&bench, 0, &(struct record){RECORD_EXIT, .pid = pid, .tid = pid});
	require(unwinder_is_warming_up(analysis->maker.unwinder, pid));
	builder_flush(analysis->builder);
	assert_int_equal(bench.time_at_depth[1], 0);
	for (int sweep = 0; sweep < 2; sweep++) {
		stages_call(analysis, tick);
		tasks_sweep(&analysis->tasks);
	}

	/* A sample that is still postponed would now create the task again. */
	stages_call(analysis, before_change, pid);
	assert_int_equal(analysis->tasks.by_tid.count, 0);
	finish(&bench, 0);
	assert_int_equal(bench.time_at_depth[1], 1);
	unwinder_destroy(analysis->maker.unwinder);
	dso_cache_destroy(own_dsos);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_wait_keeps_its_stack_when_the_builder_is_renewed),
		cmocka_unit_test(a_stack_is_not_lent_to_the_next_wait),
		cmocka_unit_test(thinned_waits_are_shared_out_with_their_wakers),
		cmocka_unit_test(thinned_waits_are_shared_out_by_time),
		cmocka_unit_test(a_wait_whose_end_was_lost_is_not_guessed_at),
		cmocka_unit_test(nested_calls_keep_their_stacks_when_the_builder_is_renewed),
		cmocka_unit_test(a_wait_lasts_across_exec_and_ends_at_the_exit),
		cmocka_unit_test(a_postponed_sample_is_counted_before_its_task_is_freed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
