#include "core/instant/memory_reader.h"

#include "core/runtime/python/python_code.h"
#include "tests/unit/made_python.h"
#include "tests/unit/unit.h"

/* One for each kind of boundary, each format of lines, and each way to a thread's frames. */
static const unsigned minors[] = {9, 10, 11, 12, 14, 0};

struct bench {
	struct made_python python;
	struct memory_reader *reader;
	struct code_table codes;
	uint64_t epoch;
	unsigned sent;
	bool is_full;
	struct buffer text;
};

static uint32_t own_tid(uint32_t tid)
{
	(void)tid;
	return MADE_TID;
}

static bool add_code(void *context, const struct instant_message *message)
{
	struct bench *bench = context;

	if (bench->is_full)
		return false;
	bench->sent++;
	code_table_add(&bench->codes, (const struct code_copy *)message);
	return true;
}

static void bench_free(struct bench *bench)
{
	memory_reader_destroy(bench->reader);
	code_table_free(&bench->codes);
	buffer_free(&bench->text);
}

#define BENCH(minor)                                                                               \
	cleanup(bench_free) struct bench bench = {                                                 \
		made_python(minor), memory_reader_create(add_code, &bench, own_tid)};              \
	struct made_python *python = &bench.python

static const struct reading *take_reading(struct bench *bench)
{
	uint32_t pid = (uint32_t)getpid();

	return memory_reader_read(bench->reader, &bench->python.plan, bench->epoch, pid, pid);
}

static uint64_t innermost_fingerprint(struct bench *bench)
{
	const struct reading *reading = take_reading(bench);

	require(reading->frame_count && reading_frames(reading)->kind == FRAME_CODE);
	return reading_frames(reading)->value;
}

/* Innermost first. A boundary is "|", and the depth of the native frame that it points into. */
static const char *read_stack(struct bench *bench)
{
	const struct reading *reading = take_reading(bench);
	struct python_file file = {.layout = bench->python.layout};
	struct python_process process = {.file = &file, .pid = (uint32_t)getpid()};
	struct script_frame frame;

	file.layout.has_short_names = false;
	assert_int_equal(reading->frames_result, FRAMES_WHOLE);
	buffer_clear(&bench->text);
	for (uint32_t i = 0; i < reading->frame_count; i++) {
		const struct reading_frame *read = &reading_frames(reading)[i];

		if (read->kind == FRAME_BOUNDARY && read->value)
			buffer_printf(
				&bench->text, "|%d ",
				(int)((MADE_STACK_TOP - 1 - read->value) / MADE_NATIVE_FRAME_SIZE));
		else if (read->kind == FRAME_BOUNDARY)
			buffer_add_text(&bench->text, "| ");
		else if (python_name_frame(&process, &bench->codes, read, &frame))
			buffer_printf(&bench->text, "%s@%s:%u ", frame.function->name,
				      frame.function->path ?: "", frame.line);
	}
	return buffer_text(&bench->text);
}

static void assert_no_frames(struct bench *bench, enum frames_result why)
{
	const struct reading *reading = take_reading(bench);

	assert_int_equal(reading->frames_result, why);
	assert_int_equal(reading->frame_count, 0);
}

static uint64_t any_code(struct made_python *python)
{
	return made_code(python, "f", "/a", 1);
}

TEST(frames_come_innermost_first_with_their_lines_and_native_calls)
{
	for (const unsigned *minor = minors; *minor; minor++) {
		BENCH(*minor);

		made_call(python, made_code(python, "main", "/a", 10), 0);
		made_frame(python, made_code(python, "sort", "/a", 20), 6);
		made_call(python, made_code(python, "key", "/b", 30), 2);
		for (int i = 0; i < 2; i++)
			assert_string_equal(read_stack(&bench),
					    *minor < 11 ? "key@/b:31 | sort@/a:23 | main@/a:10 | "
							: "key@/b:31 |3 sort@/a:23 main@/a:10 |1 ");
	}
}

TEST(what_was_fetched_for_one_read_is_not_used_for_the_next)
{
	BENCH(12);
	uint64_t outer = made_call(python, made_code(python, "main", "/a", 10), 0);
	uint64_t old = made_code(python, "old", "/a", 20), new = made_code(python, "new", "/a", 30);
	uint64_t inner = made_frame(python, old, 0);
	const struct python_offsets *at = &python->layout.at;

	take_reading(&bench);
	assert_string_equal(read_stack(&bench), "old@/a:20 main@/a:10 |1 ");

	/* One read does not touch `inner`, so the next does not fetch it ahead. */
	made_set(python->cframe + at->cframe_frame, outer, 8);
	assert_string_equal(read_stack(&bench), "main@/a:10 |1 ");
	made_set(python->cframe + at->cframe_frame, inner, 8);
	made_set(inner + at->frame_code, new, 8);
	made_set(inner + at->frame_instruction, new + at->code_size + 4, 8);
	assert_string_equal(read_stack(&bench), "new@/a:32 main@/a:10 |1 ");
}

TEST(the_sampled_thread_is_found_among_others)
{
	BENCH(12);

	made_call(python, made_code(python, "ours", "/a", 1), 0);
	for (uint32_t other = 1; other <= 100; other++) {
		made_thread(python, MADE_TID + other);
		made_frame(python, any_code(python), 0);
	}
	assert_string_equal(read_stack(&bench), "ours@/a:1 |1 ");
}

TEST(a_state_that_has_gone_to_another_thread_is_not_used)
{
	BENCH(12);

	made_call(python, any_code(python), 0);
	made_set(take_reading(&bench)->pthread + python->plan.python.pthread_tid, MADE_TID + 1, 4);
	assert_no_frames(&bench, FRAMES_NONE);
}

TEST(a_cycle_of_threads_ends_the_read)
{
	BENCH(12);

	made_set(python->state + python->layout.at.thread_next, python->state, 8);
	assert_no_frames(&bench, FRAMES_INCONSISTENT);
}

TEST(a_cycle_of_frames_is_inconsistent_and_not_deep)
{
	for (const unsigned *minor = minors; *minor; minor++) {
		for (int length = 1; length <= 300; length += 23) {
			BENCH(*minor);
			uint64_t code = any_code(python), first = made_frame(python, code, 0);

			for (int i = 1; i < length; i++)
				made_frame(python, code, 0);
			made_set(first + python->layout.at.frame_previous, python->frame, 8);
			made_call(python, code, 0);
			assert_no_frames(&bench, FRAMES_INCONSISTENT);
		}
	}
}

TEST(a_wild_pointer_gives_no_frames)
{
	static const uint64_t wild[] = {8, MADE_START + MADE_SIZE, MADE_START + MADE_SIZE - 8,
					UINT64_MAX - 7, MADE_STACK_TOP + 1};

	for (const unsigned *minor = minors; *minor; minor++) {
		for (size_t i = 0; i < 2 * ARRAY_SIZE(wild); i++) {
			BENCH(*minor);
			const struct python_offsets *at = &python->layout.at;
			uint64_t outer = made_call(python, any_code(python), 0);

			made_frame(python, any_code(python), 0);
			assert_int_equal(take_reading(&bench)->frames_result, FRAMES_WHOLE);
			made_set(outer + (i % 2 ? at->frame_code : at->frame_previous), wild[i / 2],
				 8);
			assert_no_frames(&bench, FRAMES_INCONSISTENT);
		}
	}
}

TEST(a_stack_that_is_too_deep_keeps_its_inner_frames)
{
	for (const unsigned *minor = minors; *minor; minor++) {
		BENCH(*minor);
		uint64_t code = any_code(python);

		made_call(python, code, 0);
		for (int i = 0; i < READING_FRAMES_MAX; i++)
			made_frame(python, code, 0);
		made_frame(python, code, 6);

		const struct reading *reading = take_reading(&bench);

		assert_int_equal(reading->frames_result, FRAMES_TOO_DEEP);
		assert_in_range(reading->frame_count, READING_FRAMES_MAX - 1, READING_FRAMES_MAX);
		assert_int_equal(reading_frames(reading)->instruction, 6);
	}
}

TEST(other_code_at_the_same_address_is_told_by_its_name)
{
	BENCH(11);
	uint64_t code = made_code(python, "generated_1", "/a", 1);

	made_call(python, code, 0);
	assert_string_equal(read_stack(&bench), "generated_1@/a:1 |1 ");
	made_rename(python, code, "generated_2");
	assert_string_equal(read_stack(&bench), "generated_2@/a:1 |1 ");
}

TEST(other_code_at_the_same_address_is_told_by_its_version)
{
	BENCH(12);
	uint64_t code = made_code(python, "old", "/a", 1);

	made_call(python, code, 0);
	assert_string_equal(read_stack(&bench), "old@/a:1 |1 ");
	made_rename(python, code, "new");
	made_set(code + python->layout.at.code_version, 1, 4);
	assert_string_equal(read_stack(&bench), "new@/a:1 |1 ");
}

TEST(code_is_sent_once_in_each_epoch)
{
	for (const unsigned *minor = minors; *minor; minor++) {
		BENCH(*minor);
		uint64_t code = any_code(python);

		made_call(python, code, 0);
		made_frame(python, code, 2);

		uint64_t first = innermost_fingerprint(&bench);

		assert_int_equal(innermost_fingerprint(&bench), first);
		assert_int_equal(bench.sent, 1);
		bench.epoch++;

		uint64_t second = innermost_fingerprint(&bench);

		assert_int_not_equal(second, first);
		assert_non_null(code_table_find(&bench.codes, second));
		assert_int_equal(bench.sent, 2);
	}
}

TEST(code_that_found_no_room_is_sent_by_the_next_read)
{
	BENCH(12);

	made_call(python, any_code(python), 0);
	bench.is_full = true;
	assert_string_equal(read_stack(&bench), "[unknown Python code]@:0 |1 ");
	bench.is_full = false;
	assert_string_equal(read_stack(&bench), "f@/a:1 |1 ");
}

TEST(code_with_an_unreadable_name_keeps_its_place)
{
	for (const unsigned *minor = minors; *minor; minor++) {
		BENCH(*minor);
		uint64_t code = any_code(python);

		made_call(python, code, 0);
		made_set(code + python->layout.at.code_name, MADE_START + MADE_SIZE, 8);

		const struct reading *reading = take_reading(&bench);

		assert_int_equal(reading->frame_count, 2);
		assert_int_equal(reading_frames(reading)->kind, FRAME_UNCOPIED);
		assert_int_equal(reading_frames(reading)->value, MADE_START + MADE_SIZE);
		assert_int_equal(bench.sent, 0);
	}
}

/* With --capture, a process's first plan has neither frames nor a namespace. */
TEST(a_thread_is_found_when_a_later_plan_names_its_namespace)
{
	BENCH(12);
	struct read_plan plan = python->plan;

	made_call(python, any_code(python), 0);
	python->plan = (struct read_plan){0};
	assert_no_frames(&bench, FRAMES_NONE);
	python->plan = plan;
	assert_string_equal(read_stack(&bench), "f@/a:1 |1 ");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(frames_come_innermost_first_with_their_lines_and_native_calls),
		cmocka_unit_test(what_was_fetched_for_one_read_is_not_used_for_the_next),
		cmocka_unit_test(the_sampled_thread_is_found_among_others),
		cmocka_unit_test(a_state_that_has_gone_to_another_thread_is_not_used),
		cmocka_unit_test(a_cycle_of_threads_ends_the_read),
		cmocka_unit_test(a_cycle_of_frames_is_inconsistent_and_not_deep),
		cmocka_unit_test(a_wild_pointer_gives_no_frames),
		cmocka_unit_test(a_stack_that_is_too_deep_keeps_its_inner_frames),
		cmocka_unit_test(other_code_at_the_same_address_is_told_by_its_name),
		cmocka_unit_test(other_code_at_the_same_address_is_told_by_its_version),
		cmocka_unit_test(code_is_sent_once_in_each_epoch),
		cmocka_unit_test(code_that_found_no_room_is_sent_by_the_next_read),
		cmocka_unit_test(code_with_an_unreadable_name_keeps_its_place),
		cmocka_unit_test(a_thread_is_found_when_a_later_plan_names_its_namespace),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
