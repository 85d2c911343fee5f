#include "core/runtime/code_table.h"

#include "core/base/clock.h"
#include "tests/unit/unit.h"

#define TABLE cleanup(code_table_free) struct code_table table = {0}

static void add(struct code_table *table, uint64_t fingerprint, uint32_t first_line)
{
	autofree struct code_copy *copy = xcalloc(1, sizeof(*copy) + CODE_LINES_MAX);

	*copy = (struct code_copy){{INSTANT_CODE, sizeof(*copy) + CODE_LINES_MAX},
				   fingerprint,
				   .first_line = first_line,
				   .sizes[CODE_PART_LINES] = CODE_LINES_MAX};
	code_table_add(table, copy);
}

/* 0 if the code is not there. */
static uint32_t first_line_of(const struct code_table *table, uint64_t fingerprint)
{
	const struct script_code *code = code_table_find(table, fingerprint);

	return code ? code->copy.first_line : 0;
}

/* Adds code from this fingerprint on. A generation must end between 1 and 64 MiB. */
static void fill_generation(struct code_table *table, uint64_t fingerprint)
{
	uint64_t bytes = 0;

	for (; bytes <= 64 * MIB && !code_table_renew(table); bytes += CODE_LINES_MAX)
		add(table, fingerprint++, 1);
	assert_in_range(bytes, MIB, 64 * MIB);
}

TEST(code_that_every_reader_sends_is_kept_and_counted_once)
{
	TABLE;

	add(&table, 5, 10);

	const struct script_code *first = code_table_find(&table, 5);
	size_t bytes = table.bytes;

	add(&table, 5, 10);
	assert_ptr_equal(code_table_find(&table, 5), first);
	assert_int_equal(table.bytes, bytes);
	assert_int_equal(first_line_of(&table, 5), 10);
	assert_null(code_table_find(&table, 6));
}

TEST(code_outlasts_one_renewal_but_not_two)
{
	TABLE;

	add(&table, 5, 10);

	/* A sanitizer sees it if these are not freed. */
	code_table_find(&table, 5)->function = script_function_of(xstrdup("f"), xstrdup("/a"));
	fill_generation(&table, 10000);
	assert_int_equal(first_line_of(&table, 5), 10);
	add(&table, 6, 20);
	fill_generation(&table, 20000);
	assert_int_equal(first_line_of(&table, 5), 0);
	assert_int_equal(first_line_of(&table, 6), 20);
}

TEST(code_that_is_sent_again_joins_the_new_generation)
{
	TABLE;

	add(&table, 5, 10);
	fill_generation(&table, 10000);
	add(&table, 5, 10);
	fill_generation(&table, 20000);
	assert_int_equal(first_line_of(&table, 5), 10);
}

/* A process that has 1 MiB of code. */
static void add_process(struct code_table *table, uint32_t pid)
{
	for (uint64_t i = 0; i < MIB / CODE_LINES_MAX; i++) {
		add(table, pair_key(pid, i), 1);
		code_table_set_owner(table, code_table_find(table, pair_key(pid, i)), pid);
	}
}

TEST(a_generation_ends_once_most_of_its_processes_have)
{
	TABLE;

	for (uint32_t pid = 1; pid <= 3; pid++)
		add_process(&table, pid);
	code_table_end_process(&table, 1, SECOND);
	assert_false(code_table_renew(&table));
	code_table_end_process(&table, 2, SECOND);
	assert_true(code_table_renew(&table));

	/* Samples of the process that remains may still be on their way. */
	add_process(&table, 4);
	code_table_end_process(&table, 4, 2 * SECOND);
	assert_false(code_table_renew(&table));
	add_process(&table, 5);
	code_table_end_process(&table, 5, 60 * SECOND);
	assert_true(code_table_renew(&table));
	assert_int_equal(first_line_of(&table, pair_key(1, 0)), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(code_that_every_reader_sends_is_kept_and_counted_once),
		cmocka_unit_test(a_generation_ends_once_most_of_its_processes_have),
		cmocka_unit_test(code_outlasts_one_renewal_but_not_two),
		cmocka_unit_test(code_that_is_sent_again_joins_the_new_generation),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
