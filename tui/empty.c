/* An empty view always says why. */
#include "tui/state/ui.h"
#include "tui/views/annotate_state.h"

#define WIDEST_TEXT 72

struct reason {
	const char *title;
	char *detail;
};

char *explain_silence(struct ui *ui, const char *event)
{
	struct live *live = session_live(ui->session);

	return live ? text_sanitize_lines(live_explain_silence(live, event))
		    : xstrdup("The file has no samples of this event.");
}

static struct reason reason(const char *title, const char *detail)
{
	return (struct reason){title, text_sanitize_lines(xstrdup(detail))};
}

static struct reason why_no_samples(struct ui *ui)
{
	const struct snapshot *snapshot = ui->snapshot;
	const struct session_status *status = &ui->status;
	uint32_t event = snapshot->query.event;
	bool ever = event < snapshot->event_samples.count && snapshot->event_samples.items[event];
	const char *name = snapshot->columns[0].event.name ?: "cpu";

	if (!status->is_live && !status->finished)
		return reason("Loading…", "");
	if (status->is_live && (status->live.targets_exited || status->live.command_ended))
		return ever ? reason("The target exited",
				     "It had no samples in this window; ] makes the window longer.")
			    : (struct reason){"The target exited", explain_silence(ui, name)};
	if (ever)
		return reason(status->is_live ? "Idle" : "No samples",
			      "There were no samples in this window of time. ] makes it longer, < "
			      "steps back, and F2 shows other events.");
	if (status->is_live && !status->finished && clock_now() < ui->started + SECOND)
		return reason("Sampling…", "");
	return (struct reason){status->is_live ? "Idle" : "No samples", explain_silence(ui, name)};
}

static struct reason why_empty(struct ui *ui)
{
	const struct snapshot *snapshot = ui->snapshot;

	if (ui->pane)
		return reason("No messages",
			      "Notices, and a launched command's output, appear here.");
	if (ui->status.failure && !(snapshot && snapshot->unfiltered_samples))
		return reason("Failed", ui->status.failure);
	if (!snapshot)
		return reason(ui->status.is_live ? "Sampling…" : "Loading…", "");
	if (ui->asked_at || (ui->annotating && !ui->annotating->shown))
		return reason("Working…", "");
	if (!snapshot->unfiltered_samples)
		return why_no_samples(ui);
	if (ui->annotating && snapshot->columns[0].samples)
		return reason("Nothing to annotate", ui->annotating->shown->warning ?: "");
	if (ui->tab == VIEW_TIMELINE && !snapshot->facts.duration)
		return reason("No timeline",
			      "This profile does not say when its samples were taken.");
	return reason("No match",
		      "There are samples, but the filters above hide them all. Esc undoes "
		      "the last filter.");
}

static void draw_centred(struct ui *ui, int y, enum style style, const char *text)
{
	struct pen pen = ui_pen(ui, y);

	pen_skip(&pen, (COLS - text_width(text)) / 2);
	if (y < ui->body.y + ui->body.height)
		pen_text(&pen, style, text);
}

void empty_draw(struct ui *ui)
{
	struct reason why = why_empty(ui);
	autofree char *detail = why.detail;
	autovec text_lines lines = {0};
	cleanup(arena_free) struct arena arena = {0};

	text_wrap(detail, MIN(COLS - 2, WIDEST_TEXT), &arena, &lines);

	int y = ui->body.y + MAX(ui->body.height - (int)lines.count - 2, 0) / 3;

	draw_centred(ui, y++, STYLE_ACCENT, why.title);
	y += ui->body.height > (int)lines.count + 1;
	vec_each(line, &lines)
		draw_centred(ui, y++, STYLE_QUIET, *line);
}
