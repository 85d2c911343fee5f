/* Notices, and a launched command's output, which is followed as it grows. */
#include "tui/notices/wording.h"
#include "tui/rows/pager.h"
#include "tui/state/ui.h"

enum {
	ROW_OUTPUT,
	ROW_NOTICE,
	ROW_SECTION
};

static void add_output(struct ui *ui)
{
	const struct transcript *output = &ui->output;
	uint64_t first = output->count - MIN(output->count, TRANSCRIPT_LINES);
	autofree char *partial = text_sanitize(xstrdup(buffer_text(&output->partial)));

	if (!output->count && !*partial)
		return;
	pager_add(ui, ROW_SECTION, NULL,
		  first ? "The command's latest output" : "The command's output", COLS);
	for (uint64_t line = first; line < output->count; line++)
		pager_add(ui, ROW_OUTPUT, NULL, output->lines[line % TRANSCRIPT_LINES], COLS - 4);
	if (*partial)
		pager_add(ui, ROW_OUTPUT, NULL, partial, COLS - 4);
}

/* The notices come last, where the view opens, so that a flood of output cannot bury them. */
static void build(struct ui *ui)
{
	struct list *list = ui_list(ui);
	bool follows = !list->selected || list->top + (size_t)ui->body.height >= ui->message_rows;

	ui->notices_read = notices_count(ui->notices);
	ui->output_read = ui->output.count;
	add_output(ui);
	if (ui->notices_read || ui->status.failure)
		pager_add(ui, ROW_SECTION, NULL, "Notices", COLS);
	for (size_t i = 0; i < ui->notices_read; i++) {
		autofree char *text = notice_text(ui->notices, i);

		pager_add(ui, ROW_NOTICE, ui, text, COLS - 4);
	}
	if (ui->status.failure)
		pager_add(ui, ROW_NOTICE, ui, ui->status.failure, COLS - 4);
	if (follows && ui->rows.count != ui->message_rows)
		list->selected = ui->rows.count;
	ui->message_rows = ui->rows.count;
}

static void draw_heading(struct ui *ui, struct pen *pen)
{
	(void)ui;
	pen_text(pen, STYLE_STRONG, " MESSAGES");
	pen_text(pen, STYLE_QUIET, "  ↑ ↓ scroll; Esc closes");
}

static void draw_row(struct ui *ui, const struct row *row, struct pen *pen)
{
	(void)ui;
	pen_text(pen, STYLE_WARM, row->kind == ROW_SECTION ? " " : row->item ? " · " : "   ");
	pen_found(pen, row->kind == ROW_SECTION ? STYLE_ACCENT : STYLE_PLAIN, row->text);
}

const struct view messages_view = {
	.name = "Messages",
	.is_pager = true,
	.build = build,
	.draw_heading = draw_heading,
	.draw_row = draw_row,
	.act = pager_act,
};
