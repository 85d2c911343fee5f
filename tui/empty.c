#include "tui/empty.h"

#define WIDEST_TEXT 72
#define REASON(...) ((struct empty_reason){__VA_ARGS__})

static struct empty_reason why_nothing_is_held(const struct snapshot *snapshot, bool was_sampled)
{
	if (snapshot->from > snapshot->history_from || snapshot->to < snapshot->facts.duration)
		return REASON("Nothing held", "Nothing that was allocated in this window of time "
					      "is still held. ] makes it longer.");
	return REASON("Nothing held",
		      was_sampled ? "All the memory that was sampled has been freed again."
				  : "The file has only what was still held at its end, and that "
				    "was nothing.");
}

/* A NULL detail means that the event has never had a sample: explain_silence has the cause. */
static struct empty_reason why_no_samples(const struct ui *ui)
{
	const struct snapshot *snapshot = ui->snapshot;
	const struct session_status *status = &ui->status;
	uint32_t event = snapshot->query.event;
	bool ever = event < snapshot->event_samples.count && snapshot->event_samples.items[event];
	const char *title = status->is_live ? "Idle" : "No samples";

	if (!status->is_live && !status->finished)
		return REASON("Loading…", "");
	if (snapshot_is_gauge(snapshot) && (ever || !status->is_live))
		return why_nothing_is_held(snapshot, ever);
	if (status->is_live && (status->live.targets_exited || status->live.command_ended))
		return REASON("The target exited",
			      ever ? "It had no samples in this window; ] makes the window longer."
				   : NULL);
	if (ever)
		return REASON(title, "There were no samples in this window of time. ] makes it "
				     "longer, < steps back, and F2 shows other events.");
	if (status->is_live && !status->finished && clock_now() < ui->started + SECOND)
		return REASON("Sampling…", "");
	return REASON(title, NULL);
}

static struct empty_reason why_empty(struct ui *ui)
{
	const struct snapshot *snapshot = ui->snapshot;
	const struct view *view = ui_view(ui);
	struct empty_reason own = view->explain_empty ? view->explain_empty(ui) : REASON(NULL);

	if (ui->pager && own.title)
		return own;
	if (ui->status.failure && !(snapshot && snapshot->unfiltered_samples))
		return REASON("Failed", ui->status.failure);
	if (!snapshot)
		return REASON(ui->status.is_live ? "Sampling…" : "Loading…", "");
	if (ui->query.awaiting)
		return REASON("Working…", "");
	if (own.title)
		return own;
	if (!snapshot->unfiltered_samples)
		return why_no_samples(ui);
	if (snapshot->waits.lacks_durations && !ui->status.is_live)
		return REASON("No durations",
			      "The file has none: it has no waits or --around calls that ended, or "
			      "an older release saved it. Esc undoes the last filter.");
	if (snapshot->query.longer_than)
		return REASON("None so long",
			      "No wait or call that passes the filters above took so long. One "
			      "counts only once it has ended. L changes the limit.");
	if (snapshot->query.no_idle && snapshot->waits.idle_threads && !snapshot->threads.count)
		return REASON("All idle", "Every thread only waited for work. z brings them back.");
	return REASON("No match", "There are samples, but the filters above hide them all. Esc "
				  "undoes the last filter.");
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
	struct empty_reason why = why_empty(ui);
	autofree char *detail =
		why.detail ? text_sanitize_lines(xstrdup(why.detail))
			   : explain_silence(ui, ui->snapshot->columns[0].event.name ?: "cpu");
	autovec text_lines lines = {0};
	cleanup(arena_free) struct arena arena = {0};

	text_wrap(detail, MIN(COLS - 2, WIDEST_TEXT), &arena, &lines);

	int y = ui->body.y + MAX(ui->body.height - (int)lines.count - 2, 0) / 3;

	draw_centred(ui, y++, STYLE_ACCENT, why.title);
	y += ui->body.height > (int)lines.count + 1;
	vec_each(line, &lines)
		draw_centred(ui, y++, STYLE_QUIET, *line);
}
