/* The parts of the screen that need no terminal. */
#include <locale.h>

#include "tests/unit/unit.h"
#include "tui/commands/actions.h"
#include "tui/config.h"
#include "tui/key_routing.h"
#include "tui/term/pen.h"
#include "tui/term/terminal.h"
#include "tui/widgets/command_label.h"
#include "tui/widgets/name_fit.h"
#include "tui/widgets/transcript.h"

static void assert_shortens(const char *name, int width, const char *expected)
{
	autofree char *shorter = name_shorten(name, width);

	assert_string_equal(shorter, expected);
}

TEST(a_java_name_keeps_its_class_and_method)
{
	static const struct {
		int width;
		const char *shorter;
	} cases[] = {{42, "java.util.concurrent.ConcurrentHashMap.get"},
		     {41, "…util.concurrent.ConcurrentHashMap.get"},
		     {30, "…ConcurrentHashMap.get"},
		     {21, "ConcurrentHashMap.get"},
		     {15, "Concurrent….get"},
		     {6, "get"}};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		autofree char *shorter = script_name_shorten(cases[0].shorter, cases[i].width);

		assert_string_equal(shorter, cases[i].shorter);
	}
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

#define CC1(file, temporary)                                                                       \
	"/usr/lib/gcc/cc1 -quiet -include config.h -MMD out/" file ".d -DNDEBUG src/" file         \
	".c -quiet -dumpbase " file ".c -dumpbase-ext .c -O2 -o /tmp/" temporary ".s"

TEST(a_command_line_keeps_what_tells_it_from_the_others)
{
	static const struct {
		const char *line;
		int width;
		const char *shorter;
	} cases[] = {
		{CC1("parse", "ccAAAAAA"), 22, "cc1 … src/parse.c"},
		{CC1("text/lexer", "ccBBBBBB"), 20, "cc1 … text/lexer.c"},
		{CC1("a_very_long_name", "ccCCCCCC"), 22, "cc1 a_very_long_name.c"},
		{"as -I . --64 -o out/parse.o /tmp/ccAAAAAA.s", 22, "as … out/parse.o"},
		{"as -I . --64 -o out/lexer.o /tmp/ccBBBBBB.s", 50,
		 "as -I . --64 -o out/lexer.o /tmp/ccBBBBBB.s"},
		{"/usr/bin/ld -plugin lto.so -o out/app parse.o lexer.o", 22, "ld … out/app"},
		{"aarch64-linux-gnu-gcc -O2 -c -o main.o main.c", 22, "linux-gnu-gcc … main.c"},
		{"python3 -u /opt/tools/run.py --verbose job1", 22, "python3 … job1"},
		{"python3 -u /opt/tools/run.py --verbose job2", 34,
		 "python3 … /opt/tools/run.py job2"},
		{"postgres: ann shop [local] UPDATE waiting", 30, "postgres: … UPDATE waiting"},
		{"postgres: ann shop [local] idle", 30, "postgres: … idle"},
		{"/usr/sbin/nginx worker process", 12, "nginx worker process"},
		{"nginx: worker process is shutting down", 24, "nginx: … shutting down"},
		{"[kworker/0:1]", 20, "[kworker/0:1]"},
		{" ", 0, " "},
	};
	cleanup(word_counts_free) struct word_counts counts = {0};

	for (size_t i = 0; i < 2 * ARRAY_SIZE(cases); i++)
		word_counts_add(&counts, i / 2, cases[i / 2].line);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		autofree char *shorter = command_label(&counts, cases[i].line, cases[i].width);

		assert_string_equal(shorter, cases[i].shorter);
	}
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

/* The screen's state on a live run that is 60 s old, with no terminal and no session. */
struct screen {
	struct query given;
	struct screen_options options;
	struct ui ui;
};

static struct snapshot *snapshot_at(uint64_t seconds)
{
	struct snapshot *snapshot = xnew(struct snapshot);

	snapshot->column_count = 1;
	snapshot->to = snapshot->facts.duration = seconds * SECOND;
	return snapshot;
}

static struct ui *open_screen(struct screen *screen)
{
	struct ui *ui = &screen->ui;

	screen->options.query = &screen->given;
	*ui = (struct ui){.options = &screen->options, .notices = notices_create()};
	ui->status.is_live = true;
	assert_ok(config_parse("", 0, &ui->config));
	ui_init(ui, view_table);
	ui_set_snapshot(ui, snapshot_at(60));
	return ui;
}

static void close_screen(struct screen *screen)
{
	ui_free(&screen->ui);
	notices_destroy(screen->ui.notices);
	query_free(&screen->given);
}

static void press(struct ui *ui, const char *keys)
{
	for (; *keys; keys++)
		ui_input(ui, &(struct keystroke){.key = (uint8_t)*keys});
}

static void assert_window(struct ui *ui, uint64_t from, uint64_t to, uint64_t length)
{
	cleanup(query_free) struct query query = {0};

	ui_compose_query(ui, &query);
	assert_int_equal(query.window.from, from * SECOND);
	assert_int_equal(query.window.to, to * SECOND);
	assert_int_equal(query.window.length, length * SECOND);
}

TEST(the_window_resizes_pauses_and_steps)
{
	cleanup(close_screen) struct screen screen = {0};
	struct ui *ui = open_screen(&screen);

	assert_window(ui, 0, 0, 10);
	press(ui, "]");
	assert_window(ui, 0, 0, 30);
	press(ui, " ");
	ui_set_snapshot(ui, snapshot_at(70));
	assert_window(ui, 0, 60, 30);
	press(ui, "<<");
	assert_window(ui, 0, 54, 30);
	press(ui, " ");
	assert_window(ui, 0, 0, 30);
	press(ui, "<");
	assert_true(ui->time.paused);
	press(ui, ">>");
	assert_window(ui, 0, 0, 30);
	assert_false(ui->time.paused);
}

TEST(a_span_overrides_the_window_until_it_is_undone)
{
	cleanup(close_screen) struct screen screen = {0};
	struct ui *ui = open_screen(&screen);

	filters_change(ui)->query.window = (struct time_window){5 * SECOND, 8 * SECOND};
	assert_window(ui, 5, 8, 0);
	press(ui, "[");
	assert_window(ui, 0, 0, 5);
	press(ui, "\033");
	assert_window(ui, 5, 8, 0);
	press(ui, "\033");
	assert_window(ui, 0, 0, 5);
}

TEST(a_span_from_the_command_line_keeps_its_length)
{
	cleanup(close_screen) struct screen screen = {
		.given.window = {5 * SECOND, 30 * SECOND, 2 * SECOND},
		.options.window_given = true};
	struct ui *ui = open_screen(&screen);

	assert_window(ui, 5, 30, 2);
	press(ui, "\033");
	assert_window(ui, 0, 0, 2);
}

TEST(undo_restores_the_filters_the_tab_and_the_selection)
{
	cleanup(close_screen) struct screen screen = {.given.dso = xstrdup("libc")};
	struct ui *ui = open_screen(&screen);

	press(ui, "K4");
	ui_select_key(ui, 77);
	filters_set_task(filters_change(ui), 12, 0);
	filters_show_functions(ui);
	assert_string_equal(ui_view(ui)->name, "Functions");
	press(ui, "\033");
	assert_string_equal(ui_view(ui)->name, "Processes");
	assert_int_equal(ui_list(ui)->selected, 77);
	assert_int_equal(ui->filters.query.pids.count, 0);
	assert_true(ui->filters.query.folding.no_kernel);
	press(ui, "\033");
	assert_false(ui->filters.query.folding.no_kernel);
	assert_string_equal(ui->filters.query.dso, "libc");
	press(ui, "\033");
	assert_null(ui->filters.query.dso);
}

TEST(a_grouping_switches_to_tree_unless_the_view_shows_groups)
{
	cleanup(close_screen) struct screen screen = {0};
	struct ui *ui = open_screen(&screen);

	press(ui, "3mypid\n");
	assert_int_equal(ui->filters.query.by, BY_PID);
	assert_ptr_equal(ui->tab->view, &flame_view);
	assert_ptr_equal(ui_view(ui), &messages_view);
	press(ui, "1mytid\n");
	assert_ptr_equal(ui_view(ui), &tree_view);
}

TEST(no_view_keeps_rows_of_an_old_snapshot)
{
	cleanup(close_screen) struct screen screen = {0};
	struct ui *ui = open_screen(&screen);

	vec_each(pane, &ui->panes)
		list_add(&pane->list, (struct row){.key = 1});
	ui_set_snapshot(ui, snapshot_at(61));
	vec_each(pane, &ui->panes)
		assert_int_equal(pane->list.rows.count, 0);
}

TEST(each_tab_is_reached_by_its_key_by_tab_and_by_the_config)
{
	cleanup(close_screen) struct screen screen = {0};
	struct ui *ui = open_screen(&screen);

	for (int i = 0; view_table[i].tab; i++) {
		autofree char *line = xasprintf("view = %s", view_table[i].tab);
		struct config config;

		assert_ok(config_parse(line, strlen(line), &config));
		assert_int_equal(config.view, i);
		press(ui, key_label(action_info(view_table[i].action)->keys[0]).text);
		assert_ptr_equal(ui_view(ui), view_table[i].view);
		press(ui, "\t");
		assert_ptr_equal(ui_view(ui), view_table[view_table[i + 1].tab ? i + 1 : 0].view);
	}
}

TEST(a_config_may_have_any_case_line_ending_and_encoding)
{
	static const char *const texts[] = {
		"View = Tree\nWINDOW = All", "view =\u00a0\"tree\"\nwindow = 'all'",
		"# mine\rview = tree\rwindow = all\r",
		"\xef\xbb\xbf# caf\xe9\r\nview = tree\r\nwindow = all\r\n"};
	static const char utf16[] = "\xff\xfev\0i\0e\0w\0=\0t\0r\0e\0e\0";
	struct config config;

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		assert_ok(config_parse(texts[i], strlen(texts[i]), &config));
		assert_string_equal(view_table[config.view].tab, "tree");
		assert_int_equal(config.window, 0);
	}
	assert_ok(config_parse(utf16, sizeof(utf16) - 1, &config));
	assert_string_equal(view_table[config.view].tab, "tree");
}

TEST(the_most_severe_new_notice_is_flashed)
{
	cleanup(close_screen) struct screen screen = {0};
	struct ui *ui = open_screen(&screen);

	notice_error(ui->notices, "screen-save-failed", "disk full");
	notice_info(ui->notices, "screen-saved", "a", "");
	assert_true(ui_announce_notices(ui));
	assert_false(ui_announce_notices(ui));
	notice_warning(ui->notices, "screen-downloads-skipped");
	assert_true(ui_announce_notices(ui));
	assert_string_equal(ui->messages.flash, "Not saved: disk full");
	assert_int_equal(ui->messages.flash_style, STYLE_HOT);
}

TEST(a_pause_delays_notices_but_not_errors)
{
	cleanup(close_screen) struct screen screen = {0};
	struct ui *ui = open_screen(&screen);

	press(ui, " ");
	notice_info(ui->notices, "screen-saved", "a", "");
	assert_false(ui_announce_notices(ui));
	press(ui, " ");
	assert_true(ui_announce_notices(ui));
	assert_string_equal(ui->messages.flash, "Saved a");
	press(ui, " ");
	notice_error(ui->notices, "screen-save-failed", "disk full");
	assert_true(ui_announce_notices(ui));
}

TEST(the_messages_count_the_notices_that_were_not_kept)
{
	cleanup(close_screen) struct screen screen = {0};
	struct ui *ui = open_screen(&screen);

	COLS = 80;
	for (int i = 0; i < 20; i++)
		notice_info(ui->notices, "screen-saved", i, "");
	press(ui, "m");
	ui_update_rows(ui);
	assert_true(starts_with(vec_last(&ui_list(ui)->rows).text, "12 more like this"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_java_name_keeps_its_class_and_method),
		cmocka_unit_test(long_names_lose_what_says_least),
		cmocka_unit_test(a_command_line_keeps_what_tells_it_from_the_others),
		cmocka_unit_test(widths_count_cells),
		cmocka_unit_test(output_loses_its_controls_however_it_is_split),
		cmocka_unit_test(every_action_has_help_and_keys_of_its_own),
		cmocka_unit_test(the_window_resizes_pauses_and_steps),
		cmocka_unit_test(a_span_overrides_the_window_until_it_is_undone),
		cmocka_unit_test(a_span_from_the_command_line_keeps_its_length),
		cmocka_unit_test(undo_restores_the_filters_the_tab_and_the_selection),
		cmocka_unit_test(a_grouping_switches_to_tree_unless_the_view_shows_groups),
		cmocka_unit_test(no_view_keeps_rows_of_an_old_snapshot),
		cmocka_unit_test(each_tab_is_reached_by_its_key_by_tab_and_by_the_config),
		cmocka_unit_test(a_config_may_have_any_case_line_ending_and_encoding),
		cmocka_unit_test(the_most_severe_new_notice_is_flashed),
		cmocka_unit_test(a_pause_delays_notices_but_not_errors),
		cmocka_unit_test(the_messages_count_the_notices_that_were_not_kept),
	};

	setlocale(LC_CTYPE, "C.UTF-8");
	return cmocka_run_group_tests(tests, NULL, NULL);
}
