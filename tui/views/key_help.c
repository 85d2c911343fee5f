/* The help, generated from the list of actions. */
#include "tui/commands/actions.h"
#include "tui/state/ui.h"

enum {
	ROW_TEXT,
	ROW_SECTION,
	ROW_ACTION
};

static const char *const notes[] = {
	"SELF is the share of samples in a function itself; TOTAL adds all that it calls. Both are "
	"of the samples that pass the filters in the header. TREND is SELF across the window.",
	"A whole stack reaches the start of its thread. A joined one has outer frames from an "
	"earlier sample or from the live thread. A cut one says why it ends.",
	"parse [json.c] is one of several static functions of that name. hash [shared] is code "
	"that identical functions share. libz.so+0x4910 has no symbol; stacktop doctor -p PID "
	"says how to get one.",
	"Click a row, a tab, a box, a filter or the function bar. A second click expands or zooms.",
};

static int keys_width(void)
{
	return COLS >= 50 ? 18 : 7;
}

static void add_section(struct list *list, const char *title)
{
	if (list->rows.count)
		list_add_text(list, ROW_TEXT, NULL, "", COLS);
	list_add_text(list, ROW_SECTION, NULL, title, COLS);
}

static void build(struct ui *ui, struct list *list)
{
	(void)ui;
	for (enum action action = 1; action < ACTION_COUNT; action++) {
		const struct action_info *info = action_info(action);

		if (info->section)
			add_section(list, info->section);
		list_add_text(list, ROW_ACTION, info, info->help, COLS - keys_width() - 2);
	}
	add_section(list, "Reading the screen");
	for (size_t i = 0; i < ARRAY_SIZE(notes); i++)
		list_add_text(list, ROW_TEXT, NULL, notes[i], MIN(COLS, 100) - 4);
}

static void draw_row(struct ui *ui, const struct row *row, struct pen *pen)
{
	const struct action_info *info = row->item;

	(void)ui;
	pen_skip(pen, row->kind == ROW_SECTION ? 1 : 2);
	if (row->kind == ROW_ACTION) {
		struct pen keys = pen_take(pen, keys_width());

		for (size_t i = 0; info && i < ACTION_KEYS_MAX && info->keys[i]; i++) {
			pen_text(&keys, STYLE_KEY, key_label(info->keys[i]).text);
			pen_skip(&keys, 1);
		}
	}
	pen_searchable(pen, row->kind == ROW_SECTION ? STYLE_ACCENT : STYLE_PLAIN, row->text);
}

const struct view help_view = {
	.name = "HELP",
	.pager_hint = "↑ ↓ scroll; Esc closes; man stacktop has more",
	.flags = VIEW_PAGER,
	.build = build,
	.draw_row = draw_row,
};
