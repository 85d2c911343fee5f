#include "tui/views/processes/process_columns.h"

#include "tui/rows/figures.h"
#include "tui/rows/usage_meters.h"
#include "tui/widgets/command_label.h"

#define COMMAND_ROOM 22 /* the least that the other columns leave */
#define FUNCTION_WIDTH_MIN 14
#define FUNCTION_WIDTH_MAX 44

/* With the gap beside it; 0 omits the column. The command has the rest. */
struct column_widths {
	int of[PROCESS_COLUMN_COUNT];
};

static const struct processes_state *state_of(const struct ui *ui)
{
	return ui_pane(ui)->state;
}

/* Whether weights are also shown as a percentage of one core, as in top. */
static bool shows_load(const struct snapshot *snapshot)
{
	enum event_unit unit = snapshot->columns[0].unit;

	return COLS >= 60 && snapshot_open_time(snapshot, 0) &&
	       (unit == UNIT_CPU_TIME || unit == UNIT_WAIT_TIME);
}

/* The column that is sorted by gets its room first. One that would be all blank gets none. */
static struct column_widths plan_columns(const struct ui *ui, int room)
{
	const struct processes_state *state = state_of(ui);
	const struct process_entries *entries = &state->entries;
	bool user_matters =
		entries->has_several_users || COLS >= 100 || state->order == PROCESS_USER;
	int gap = COLS >= 100;
	const int wanted[PROCESS_COLUMN_COUNT] = {
		[PROCESS_WEIGHT] = shows_load(ui->snapshot) ? SHARE_WIDTH : 0,
		[PROCESS_PID] = entries->largest_id > 99999 ? 8 + gap : 6 + gap,
		[PROCESS_USER] = entries->has_users && user_matters ? (COLS >= 140 ? 13 : 9) : 0,
		[PROCESS_STATE] = entries->has_states ? 2 + (state->order == PROCESS_STATE) : 0,
		[PROCESS_RESIDENT] = entries->has_states ? 6 + gap : 0,
		[PROCESS_FUNCTION] = FUNCTION_WIDTH_MIN,
	};
	const enum process_column priorities[] = {
		state->order,  PROCESS_WEIGHT,	 PROCESS_PID, PROCESS_RESIDENT,
		PROCESS_STATE, PROCESS_FUNCTION, PROCESS_USER};
	struct column_widths widths = {0};
	int spare = room - 2 - COMMAND_ROOM;

	for (size_t i = 0; i < ARRAY_SIZE(priorities); i++) {
		enum process_column column = priorities[i];

		if (!widths.of[column] && (wanted[column] <= spare || (!i && COLS >= 50)))
			spare -= widths.of[column] = wanted[column];
	}
	if (widths.of[PROCESS_FUNCTION])
		widths.of[PROCESS_FUNCTION] =
			MIN(FUNCTION_WIDTH_MIN + MAX(spare, 0) / 3, FUNCTION_WIDTH_MAX);
	return widths;
}

struct column_pens {
	struct pen of[PROCESS_COLUMN_COUNT];
};

static struct column_pens take_columns(const struct ui *ui, struct pen *pen)
{
	struct column_pens pens;

	/* Each of these columns has its own gap, so the one after the figures is not needed. */
	pen->x -= MIN(pen->x, shows_load(ui->snapshot) && COLS < 100 ? 2 : 1);

	struct column_widths widths = plan_columns(ui, pen_room(pen));

	for (enum process_column column = 0; column < PROCESS_COMMAND; column++)
		pens.of[column] = pen_take(pen, widths.of[column]);
	pens.of[PROCESS_FUNCTION] = pen_take_end(pen, widths.of[PROCESS_FUNCTION]);
	pen_skip(&pens.of[PROCESS_USER], 1);
	pen_skip(&pens.of[PROCESS_STATE], 1);
	pen_skip(&pens.of[PROCESS_FUNCTION], 1 + (COLS >= 100));
	pen_skip(pen, 1 + (COLS >= 100));
	pens.of[PROCESS_COMMAND] = *pen;
	return pens;
}

static void draw_right(struct pen *pen, enum style style, const char *text)
{
	pen_right(pen, style, pen_room(pen), text);
}

void draw_process_heading(struct ui *ui, struct pen *pen)
{
	static const char *const commands[] = {"PROCESS", "PROCESS TREE", "PROCESSES BY NAME",
					       "BY CONTAINER OR UNIT"};
	const struct processes_state *state = state_of(ui);
	const char *titles[] = {ui->snapshot->columns[0].unit == UNIT_CPU_TIME ? "CPU" : "WAIT",
				"PID",
				"USER",
				"S",
				"RSS",
				commands[state->layout],
				COLS >= 120 ? "HOTTEST FUNCTION" : "FUNCTION"};

	figures_heading(ui, pen);

	struct column_pens pens = take_columns(ui, pen);

	pen_skip(&pens.of[PROCESS_COMMAND], 2);
	for (enum process_column column = 0; column < PROCESS_COLUMN_COUNT; column++) {
		struct pen *cell = &pens.of[column];
		bool is_sorted = column == state->order;
		autofree char *title = xasprintf("%s%s", titles[column], is_sorted ? "▾" : "");
		enum style style = is_sorted ? STYLE_ACCENT : STYLE_STRONG;
		int from = cell->x;

		if (column <= PROCESS_PID || column == PROCESS_RESIDENT)
			draw_right(cell, style, title);
		else
			pen_text(cell, style, title);
		ui_add_hotspot(ui, cell, from, ACTION_SORT);
	}
}

static enum style state_style(char state)
{
	return state == 'R'		      ? STYLE_GOOD
	       : state == 'D' || state == 'T' ? STYLE_WARM
	       : state == STATE_EXITED	      ? STYLE_FAINT
					      : STYLE_QUIET;
}

static struct figure count_note(const struct process_entry *entry)
{
	struct figure note = {""};

	if (entry->kind == ENTRY_GROUP || entry->processes > 1)
		snprintf(note.text, sizeof(note.text), "  %u process%s", entry->processes,
			 entry->processes == 1 ? "" : "es");
	else if (entry->threads > 1)
		snprintf(note.text, sizeof(note.text), "  %u threads", entry->threads);
	return note;
}

static void draw_command(const struct ui *ui, const struct row *row, struct pen *pen)
{
	const struct process_entry *entry = row->item;
	struct figure note = count_note(entry);
	enum style style = !entry->selected		 ? STYLE_FAINT
			   : entry->kind == ENTRY_THREAD ? STYLE_QUIET
			   : entry->kind == ENTRY_GROUP	 ? STYLE_STRONG
							 : STYLE_PLAIN;

	list_draw_guides(ui_list(ui), row, pen);

	/* The note may take the room of arguments, but not that of the name. */
	int room = pen_room(pen) - text_width(note.text);
	bool has_note = room >= MIN(text_width(row->text), COMMAND_ROOM);
	autofree char *text = entry->kind == ENTRY_PROCESS
				      ? command_label(&(struct word_counts){0}, row->text,
						      has_note ? room : pen_room(pen))
				      : xstrdup(row->text);

	pen_searchable(pen, style, text);
	pen_text(pen, STYLE_FAINT, has_note ? note.text : "");
}

void draw_process_row(struct ui *ui, const struct row *row, struct pen *pen)
{
	const struct snapshot *snapshot = ui->snapshot;
	const struct process_entry *entry = row->item;
	struct figure id = {""};

	/* Shares are of the filtered samples, so a row that is filtered out has none. */
	figures_draw(ui, (struct weights){.total = entry->selected ? entry->weight : NULL}, pen);

	struct column_pens pens = take_columns(ui, pen);

	if (shows_load(snapshot)) {
		double load = 100 * column_value(snapshot->columns, entry->weight[0]) /
			      (double)snapshot_open_time(snapshot, 0);
		autofree char *cores = xasprintf("%.0f%%", load);

		if (load >= 999.95)
			draw_right(&pens.of[PROCESS_WEIGHT], STYLE_PLAIN, cores);
		else
			pen_percentage(&pens.of[PROCESS_WEIGHT],
				       load >= 0.5 ? STYLE_PLAIN : STYLE_QUIET, load);
	}
	if (entry->pid)
		snprintf(id.text, sizeof(id.text), "%u", entry->tid ?: entry->pid);
	draw_right(&pens.of[PROCESS_PID], STYLE_QUIET, id.text);
	pen_text(&pens.of[PROCESS_USER], STYLE_QUIET, entry->user ?: "");
	pen_text(&pens.of[PROCESS_STATE], state_style(entry->state), (char[]){entry->state, 0});
	draw_right(&pens.of[PROCESS_RESIDENT], entry->resident ? STYLE_PLAIN : STYLE_FAINT,
		   entry_size(entry) ? figure_size(entry_size(entry)).text : "");
	draw_command(ui, row, &pens.of[PROCESS_COMMAND]);
	if (entry->hottest && pen_room(&pens.of[PROCESS_FUNCTION])) {
		struct pen *cell = &pens.of[PROCESS_FUNCTION];
		autofree char *name = function_label(entry->hottest, pen_room(cell));

		pen_text(cell, entry->hottest->kind == CODE_KERNEL ? STYLE_KERNEL : STYLE_QUIET,
			 name);
	}
}

void describe_process_row(struct ui *ui, const struct row *row, struct pen *pen)
{
	static const char *const kinds[] = {"this thread", "this process", "these processes"};
	const struct process_entry *entry = row->item;
	const struct identity *identity = entry->identity;
	bool has_cmdline = identity && identity->cmdline && *identity->cmdline;
	bool is_sum = entry->kind == ENTRY_PROCESS && entry->processes > 1;

	(void)ui;
	if (is_sum)
		pen_printf(pen, STYLE_QUIET, "sums of %u processes under ", entry->processes);
	pen_text(pen, STYLE_STRONG, has_cmdline ? identity->cmdline : entry->name);
	if (is_sum && entry->own_resident)
		pen_printf(pen, STYLE_QUIET, "  own RSS %s", figure_size(entry->own_resident).text);
	if (entry->state == STATE_EXITED)
		pen_text(pen, STYLE_QUIET, "  exited");
	if (entry->user)
		pen_printf(pen, STYLE_QUIET, "  user %s", entry->user);
	if (identity_service(identity))
		pen_printf(pen, STYLE_QUIET, "  %s", identity_service(identity));

	autofree char *hint = xasprintf("  Enter shows the functions of %s",
					kinds[is_sum ? ENTRY_GROUP : entry->kind]);

	if (text_width(hint) <= pen_room(pen))
		pen_text(pen, STYLE_QUIET, hint);
}
