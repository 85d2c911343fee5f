/* The parts of the screen that need no terminal. */
#include <locale.h>

#include "tests/unit/unit.h"
#include "tui/commands/actions.h"
#include "tui/term/pen.h"
#include "tui/term/terminal.h"
#include "tui/widgets/name_fit.h"
#include "tui/widgets/transcript.h"

static void assert_shortens(const char *name, int width, const char *expected)
{
	autofree char *shorter = name_shorten(name, width);

	assert_string_equal(shorter, expected);
}

TEST(long_names_lose_what_says_least)
{
	const char *name = "std::vector<std::pair<int, std::__cxx11::list<int> > >::push_back";

	assert_shortens(name, 80, name);
	assert_shortens(name, 60, "std::vector<std::pair<int, std::list<int> > >::push_back");
	assert_shortens(name, 40, "std::vector<std::pair<…> >::push_back");
	assert_shortens(name, 30, "std::vector<…>::push_back");
	assert_shortens(name, 20, "vector<…>::push_back");
	assert_shortens(name, 17, "vecto…::push_back");
	assert_shortens("Less::operator()<Iterator<int*> >", 20, "Less::operator()<…>");
	assert_shortens(name, 10, "push_back");
	assert_shortens("app::io::Stream<char>::operator<<", 21, "Stream<…>::operator<<");
	assert_shortens("<alloc::vec::Vec<T,A> as core::ops::drop::Drop>::drop", 22,
			"<Vec<…> as Drop>::drop");
	assert_shortens("a_long_name_in_plain_c", 8, "a_long_name_in_plain_c");
}

TEST(widths_count_cells)
{
	assert_int_equal(text_width("a漢e\xcc\x81"), 4);
	assert_int_equal(text_fit("漢字", 3), strlen("漢"));
	assert_int_equal(text_fit("e\xcc\x81x", 1), strlen("e\xcc\x81"));
}

TEST(output_loses_its_controls_however_it_is_split)
{
	const char output[] =
		"\033[1;31mred\033[0m\r\n10%\r99%\n\033]0;title\ax\ty\033(B\x01\xff\n";

	for (size_t split = 0; split < sizeof(output); split++) {
		cleanup(transcript_free) struct transcript transcript = {0};

		transcript_add(&transcript, output, split);
		transcript_add(&transcript, output + split, sizeof(output) - 1 - split);
		assert_int_equal(transcript.count, 3);
		assert_string_equal(transcript.lines[0], "red");
		assert_string_equal(transcript.lines[1], "99%");
		assert_string_equal(transcript.lines[2], "x       y??");
	}
}

TEST(every_action_has_help_and_keys_of_its_own)
{
	for (enum action action = 1; action < ACTION_COUNT; action++) {
		const struct action_info *info = action_info(action);

		require(info->run && info->help && info->keys[0]);
		for (size_t i = 0; i < ACTION_KEYS_MAX && info->keys[i]; i++)
			assert_int_equal(action_for_key(info->keys[i]), action);
	}
	for (uint32_t number = 1; number <= 10; number++)
		assert_non_null(action_info(action_for_key(SPECIAL_KEY(KEY_F(number))))->label);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(long_names_lose_what_says_least),
		cmocka_unit_test(widths_count_cells),
		cmocka_unit_test(output_loses_its_controls_however_it_is_split),
		cmocka_unit_test(every_action_has_help_and_keys_of_its_own),
	};

	setlocale(LC_CTYPE, "C.UTF-8");
	return cmocka_run_group_tests(tests, NULL, NULL);
}
