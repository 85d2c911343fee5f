/* Notices, why script frames are missing, and a launched command's output as it grows. */
#include "tui/notices/notice_wording.h"
#include "tui/state/ui.h"

#define TIME_WIDTH (COLS >= 50 ? 10 : 0)

enum {
	ROW_OUTPUT,
	ROW_NOTICE, /* the first row of each has the notice as its item */
	ROW_SECTION
};

struct messages_state {
	size_t row_count; /* at the last build */
};

static void add_output(struct list *list, const struct transcript *output)
{
	uint64_t first = output->count - MIN(output->count, TRANSCRIPT_LINES);
	autofree char *partial = text_sanitize(xstrdup(buffer_text(&output->partial)));

	if (!output->count && !*partial)
		return;
	list_add_text(list, ROW_SECTION, NULL,
		      first ? "The command's latest output" : "The command's output", COLS);
	for (uint64_t line = first; line < output->count; line++)
		list_add_text(list, ROW_OUTPUT, NULL, output->lines[line % TRANSCRIPT_LINES],
			      COLS - 4);
	if (*partial)
		list_add_text(list, ROW_OUTPUT, NULL, partial, COLS - 4);
}

static void add_notices(struct ui *ui, struct list *list)
{
	static const struct notice failure = {.severity = NOTICE_ERROR};
	int width = COLS - 4 - TIME_WIDTH;

	if (ui->messages.notices_read || ui->status.failure)
		list_add_text(list, ROW_SECTION, NULL, "Notices", COLS);
	for (size_t i = 0; i < ui->messages.notices_read; i++) {
		autofree char *text = notice_text(ui->notices, i);
		autofree char *omitted = notice_omitted_text(ui->notices, i);

		list_add_text(list, ROW_NOTICE, notices_get(ui->notices, i), text, width);
		if (omitted)
			list_add_text(list, ROW_NOTICE, NULL, omitted, width);
	}
	if (ui->status.failure)
		list_add_text(list, ROW_NOTICE, &failure, ui->status.failure, width);
}

static void add_script_remedies(const struct ui *ui, struct list *list)
{
	static const struct notice warning = {.severity = NOTICE_WARNING};
	const struct script_coverage *scripts = &ui->snapshot->scripts;

	if (scripts->samples[SCRIPT_READ] != script_samples(scripts))
		list_add_text(list, ROW_SECTION, NULL, "Script frames", COLS);
	for (enum script_status status = 0; status < SCRIPT_STATUS_COUNT; status++) {
		if (script_needs_remedy(scripts, status)) {
			autofree char *text = script_explain(scripts, status, ui->status.is_live);

			list_add_text(list, ROW_NOTICE, &warning, text, COLS - 4 - TIME_WIDTH);
		}
	}
}

/* The view opens at its end. Notices come last, so that a lot of output cannot hide them. */
static void build(struct ui *ui, struct list *list)
{
	struct messages_state *state = ui_pane(ui)->state;
	bool follows = !list->selected || list->top + (size_t)ui->body.height >= state->row_count;

	ui->messages.notices_read = notices_count(ui->notices);
	ui->messages.output_read = ui->messages.output.count;
	add_output(list, &ui->messages.output);
	if (ui->snapshot)
		add_script_remedies(ui, list);
	add_notices(ui, list);
	if (follows && list->rows.count != state->row_count)
		list->selected = list->rows.count;
	state->row_count = list->rows.count;
}

static struct empty_reason explain_empty(struct ui *ui)
{
	(void)ui;
	return (struct empty_reason){"No messages",
				     "Notices, and a launched command's output, appear here."};
}

static void draw_row(struct ui *ui, const struct row *row, struct pen *pen)
{
	const struct notice *notice = row->item;
	struct pen time = pen_take(pen, row->kind == ROW_NOTICE ? TIME_WIDTH : 0);

	if (notice && notice->time)
		pen_printf(&time, STYLE_QUIET, "%8.1f s",
			   to_seconds(notice->time - MIN(notice->time, ui->started)));
	if (notice)
		pen_text(pen, severity_style(notice->severity),
			 notice->severity == NOTICE_ERROR ? " ! " : " · ");
	else
		pen_skip(pen, row->kind == ROW_SECTION ? 1 : 3);
	pen_searchable(pen, row->kind == ROW_SECTION ? STYLE_ACCENT : STYLE_PLAIN, row->text);
}

const struct view messages_view = {
	.name = "MESSAGES",
	.pager_hint = "↑ ↓ scroll; Esc closes",
	.flags = VIEW_PAGER,
	.state_size = sizeof(struct messages_state),
	.build = build,
	.draw_row = draw_row,
	.explain_empty = explain_empty,
};
