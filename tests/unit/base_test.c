#include "core/base/map.h"
#include "core/base/notices.h"
#include "core/base/pattern.h"
#include "core/base/reader.h"
#include "core/base/text.h"
#include "tests/unit/unit.h"

TEST(a_map_agrees_with_an_array_through_random_changes)
{
	cleanup(map_free) struct map map = {0};
	uint64_t model[300] = {0}, seed = 7;

	for (uint64_t step = 1; step < 100000; step++) {
		uint64_t key = random_below(&seed, ARRAY_SIZE(model));

		assert_int_equal(map_get(&map, key), model[key]);
		model[key] = random_below(&seed, 2) ? step : 0;
		if (model[key])
			map_put(&map, key, step);
		else
			map_remove(&map, key);
	}
}

TEST(a_reader_stays_failed_after_reading_past_the_end)
{
	struct reader reader = reader_over("\xe5\x8e\x26\x7fok\0ab", 9);

	assert_int_equal(reader_uleb(&reader), 624485);
	assert_int_equal(reader_sleb(&reader), -1);
	assert_string_equal(reader_string(&reader), "ok");
	assert_false(reader.failed);
	assert_string_equal(reader_string(&reader), "");
	reader_seek(&reader, 0);
	assert_int_equal(reader_u8(&reader), 0);
	assert_true(reader.failed);

	reader = reader_over("12345678", 8);
	assert_null(reader_array(&reader, (UINT64_C(1) << 61) + 1, 8));
}

TEST(sanitized_text_has_nothing_that_a_terminal_acts_on)
{
	/* ESC, an 8-bit CSI raw and encoded, an overlong ESC, a line separator. */
	char text[] = "a\x1b[2J\x9b|\xc2\x9b|\xc0\x9b|\xe2\x80\xa8|\t\n|\xe6\x97\xa5|\xe6\x97";
	char lines[] = "a\r\nb";

	assert_string_equal(text_sanitize(text), "a?[2J?|?|??|?|  |\xe6\x97\xa5|??");
	assert_string_equal(text_sanitize_lines(lines), "a \nb");
}

static bool matches(const char *expression, const char *text)
{
	struct pattern *pattern = pattern_create(expression);
	bool found = pattern_matches(pattern, text);

	pattern_destroy(pattern);
	return found;
}

TEST(patterns_have_smart_case_and_match_as_plain_text_too)
{
	autofree char *exact = pattern_exact("libstdc++.so.6");

	assert_true(matches("xlog", "XLogFlush"));
	assert_false(matches("Xlog", "XLogFlush"));
	assert_true(matches("^mem(cpy|set)$", "memset"));
	assert_true(matches("operator[", "operator[]"));
	assert_true(matches(exact, "libstdc++.so.6"));
	assert_false(matches(exact, "libstdc++.so.6.0"));

	struct pattern *anchored = pattern_create("^memcpy$");

	assert_true(pattern_matches_name(anchored, "copy", "memmove\nmemcpy\nbcopy"));
	assert_false(pattern_matches_name(anchored, "copy", "wmemcpy\nmemcpy_s"));
	pattern_destroy(anchored);
}

TEST(a_notice_is_kept_once)
{
	struct notices *notices = notices_create();

	notice_warning(notices, "lost", 1, "samples");
	notice_info(notices, "\x1b");
	notice_warning(notices, "lost", 1, "samples");
	assert_int_equal(notices_count(notices), 2);
	assert_int_equal(notices_get(notices, 0)->arguments[0].number, 1);
	assert_string_equal(notices_get(notices, 0)->arguments[1].text, "samples");
	assert_int_equal(notices_get(notices, 1)->severity, NOTICE_INFO);
	assert_true(notices_get(notices, 0)->time > 0);

	autofree char *text = notice_text(notices, 1);

	assert_string_equal(text, "?");
	notices_destroy(notices);
}

TEST(many_notices_of_one_kind_are_counted)
{
	struct notices *notices = notices_create();

	for (int i = 0; i < 2000; i++)
		notice_warning(notices, "gone", i % 1000);
	notice_warning(notices, "other");
	assert_int_equal(notices_count(notices), 9);
	assert_int_equal(notices_omitted_after(notices, 6), 0);
	assert_int_equal(notices_omitted_after(notices, 7), 992);
	assert_string_equal(notices_get(notices, 8)->id, "other");
	notices_destroy(notices);
}

TEST(a_figure_that_rounds_up_keeps_three_digits)
{
	static const struct {
		uint64_t value;
		const char *text;
	} durations[] = {{9994, "9.99 us"},	{9996, "10.0 us"},	{99960, "100 us"},
			 {999499, "999 us"},	{999500, "1.00 ms"},	{999499999, "999 ms"},
			 {999999999, "1.00 s"}, {9999999999, "10.0 s"}, {1234000000000, "1234 s"}},
	  sizes[] = {{1023, "1023 B"},
		     {10239, "10.0 KiB"},
		     {102399, "100 KiB"},
		     {MIB - 513, "1023 KiB"},
		     {MIB - 1, "1.00 MiB"},
		     {1024 * MIB - 1, "1.00 GiB"},
		     {MIB * MIB - 1, "1.00 TiB"},
		     {UINT64_MAX, "16.0 EiB"}};

	for (size_t i = 0; i < ARRAY_SIZE(durations); i++)
		assert_string_equal(figure_duration(durations[i].value).text, durations[i].text);
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++)
		assert_string_equal(figure_bytes(sizes[i].value).text, sizes[i].text);
}

TEST(figures_read_well)
{
	assert_string_equal(figure_count(1234567).text, "1,234,567");
	assert_string_equal(figure_count(999).text, "999");
	assert_string_equal(figure_duration(1420000000).text, "1.42 s");
	assert_string_equal(figure_bytes(40 * MIB).text, "40.0 MiB");
	assert_string_equal(figure_bytes(7).text, "7 B");
	assert_string_equal(figure_bytes(KIB).text, "1.00 KiB");
	assert_int_equal(text_distance("cycels", "cycles"), 2);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_map_agrees_with_an_array_through_random_changes),
		cmocka_unit_test(a_reader_stays_failed_after_reading_past_the_end),
		cmocka_unit_test(sanitized_text_has_nothing_that_a_terminal_acts_on),
		cmocka_unit_test(patterns_have_smart_case_and_match_as_plain_text_too),
		cmocka_unit_test(a_notice_is_kept_once),
		cmocka_unit_test(many_notices_of_one_kind_are_counted),
		cmocka_unit_test(a_figure_that_rounds_up_keeps_three_digits),
		cmocka_unit_test(figures_read_well),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
