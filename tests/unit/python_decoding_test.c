#include "core/runtime/python/python_lines.h"
#include "core/runtime/script_text.h"
#include "tests/unit/unit.h"

#define FIRST_LINE 10

/* Checks the whole table, and that no shorter part of it gives a wrong line. */
static void check_lines(enum python_line_format format, const uint8_t *table, size_t size,
			const uint32_t *lines, uint32_t count)
{
	for (uint32_t i = 0; i < count; i++) {
		assert_int_equal(
			python_line_at(format, reader_over(table, size), FIRST_LINE, 2 * i),
			lines[i]);
		for (size_t kept = 0; kept < size; kept++) {
			struct reader cut = {table, kept, .failed = format == LINES_LNOTAB};
			uint32_t line = python_line_at(format, cut, FIRST_LINE, 2 * i);

			assert_true(line == 0 || line == lines[i]);
		}
	}
}

TEST(the_last_line_of_an_lnotab_has_no_end)
{
	const uint8_t table[] = {0, 1, 4, 127, 0, 73, 2, (uint8_t)-100};
	const uint32_t lines[] = {11, 11, 211, 111, 111};
	struct reader cut = {table, 4, .failed = true};

	check_lines(LINES_LNOTAB, table, sizeof(table), lines, ARRAY_SIZE(lines));
	assert_int_equal(python_line_at(LINES_LNOTAB, reader_over(NULL, 0), FIRST_LINE, 8), 10);
	assert_int_equal(python_line_at(LINES_LNOTAB, cut, FIRST_LINE, 2), 11);
}

TEST(a_range_may_be_empty_or_have_no_line)
{
	const uint8_t table[] = {4, 1, 2, 0x80, 0, 127, 2, 3, 2, (uint8_t)-100};
	const uint32_t lines[] = {11, 11, 0, 141, 41, 0};

	check_lines(LINES_RANGES, table, sizeof(table), lines, ARRAY_SIZE(lines));
}

TEST(every_form_of_location_is_decoded)
{
	const uint8_t table[] = {
		0x81, 0x12,		   /* short, for two instructions */
		0xe0, 4,    9,		   /* two lines down */
		0xf8,			   /* no line */
		0xf0, 0x48, 0x03, 0, 1, 2, /* long: 100 lines down */
		0xe8, 0x07,		   /* no columns: three lines up */
	};
	const uint32_t lines[] = {10, 10, 12, 0, 112, 109, 0};

	check_lines(LINES_LOCATIONS, table, sizeof(table), lines, ARRAY_SIZE(lines));
}

TEST(a_line_before_the_file_or_an_endless_number_is_no_line)
{
	const uint8_t up[] = {2, (uint8_t)-11}, endless[] = "\xe8@@@@@@@@@@@@@@@@\2";

	assert_int_equal(python_line_at(LINES_RANGES, reader_over(up, 2), FIRST_LINE, 0), 0);
	assert_int_equal(python_line_at(LINES_LOCATIONS, reader_over(endless, sizeof(endless)),
					FIRST_LINE, 0),
			 0);
}

static void check_text(const void *data, size_t size, unsigned unit, const char *expected)
{
	autobuffer struct buffer text = {0};

	script_text_add(&text, data, size, unit);
	assert_string_equal(buffer_text(&text), expected);
	assert_int_equal(text.size, strlen(expected));
}

TEST(each_width_of_character_becomes_utf8)
{
	check_text("caf\xe9", 4, 1, "café");
	check_text(u"a\u07ff\u0800名", 8, 2, "a\u07ff\u0800名");
	check_text(U"é\U00010000\U0001f40d", 12, 4, "é\U00010000\U0001f40d");
}

TEST(an_escaped_byte_of_a_file_name_is_restored)
{
	check_text((uint16_t[]){'/', 0xdc80, 0xdcff}, 6, 2, "/\x80\xff");
}

TEST(what_is_not_a_character_is_replaced_or_dropped)
{
	check_text((uint32_t[]){0, 0xd800, 0xdc00, 0x110000}, 16, 4, "\ufffd\ufffd\ufffd\ufffd");
	check_text("a\0b", 3, 2, "a");
	check_text("abc", 3, 3, "");
	check_text("abc", 3, 0, "");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_last_line_of_an_lnotab_has_no_end),
		cmocka_unit_test(a_range_may_be_empty_or_have_no_line),
		cmocka_unit_test(every_form_of_location_is_decoded),
		cmocka_unit_test(a_line_before_the_file_or_an_endless_number_is_no_line),
		cmocka_unit_test(each_width_of_character_becomes_utf8),
		cmocka_unit_test(an_escaped_byte_of_a_file_name_is_restored),
		cmocka_unit_test(what_is_not_a_character_is_replaced_or_dropped),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
