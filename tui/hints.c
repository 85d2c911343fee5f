#include "tui/hints.h"

#include "core/format/report/writers.h"
#include "tui/commands/actions.h"

/* A target that uses fewer cores than this mostly waits. It takes a while to tell. */
#define BUSY_CORES 0.4
#define TIME_TO_JUDGE (700 * MILLISECOND)

/* In percent of the profile. */
#define LARGE_LOCK_SHARE 10

static void draw_offer(struct ui *ui, struct pen *pen, const char *key, enum action action,
		       const char *offer)
{
	int from = pen->x;

	pen_text(pen, STYLE_KEY, key);
	pen_printf(pen, STYLE_PLAIN, " %s", offer);
	ui_add_hotspot(ui, pen, from, action);
	pen_skip(pen, 3);
}

static void draw_hint(struct ui *ui, int y, const char *fact, enum action action, const char *offer)
{
	struct pen pen = ui_pen(ui, y);

	pen_skip(&pen, 1);
	if (!action || text_width(fact) + text_width(offer) + 3 <= pen_room(&pen))
		pen_printf(&pen, STYLE_QUIET, "%s ", fact);
	if (action)
		draw_offer(ui, &pen, key_label(action_info(action)->keys[0]).text, action, offer);
}

static void draw_first_keys(struct ui *ui, int y)
{
	struct pen pen = ui_pen(ui, y);

	pen_text(&pen, STYLE_STRONG, " Press ");
	if (ui->overlay) {
		draw_offer(ui, &pen, "Esc", ACTION_UNDO, "to go back");
	} else {
		draw_offer(ui, &pen, "*", ACTION_EXPAND_HOTTEST, "for callers");
		if (ui->snapshot->waits.column == 0) {
			draw_offer(ui, &pen, "O", ACTION_WAITS, "for CPU time");
		} else {
			draw_offer(ui, &pen, "a", ACTION_ANNOTATE, "for hot lines");
			draw_offer(ui, &pen, "O", ACTION_WAITS, "for waits");
		}
	}
	draw_offer(ui, &pen, "?", ACTION_HELP, "for help");
	draw_offer(ui, &pen, "q", ACTION_QUIT, "to quit");
}

static bool mostly_waits(const struct ui *ui)
{
	const struct snapshot *snapshot = ui->snapshot;
	const struct column *column = snapshot->columns;
	uint64_t time = snapshot_open_time(snapshot, 0);
	bool can_show = snapshot->waits.column != NO_COLUMN || ui_is_sampling(ui);

	return can_show && !ui->options->has_no_target && column->unit == UNIT_CPU_TIME &&
	       time >= TIME_TO_JUDGE && !query_filters(&snapshot->query) &&
	       cpu_time_missed(&snapshot->facts.cpu_time) < 50 &&
	       column_value(column, column->weight) < BUSY_CORES * (double)time;
}

static const char *why_no_wakers(const struct ui *ui)
{
	if (!ui->status.is_live)
		return "The file has no wakers: they are saved by record --wakers.";
	return "No waker has been seen. It takes root, and a wait that ends.";
}

/* Returns whether it drew one. */
static bool draw_wait_hint(struct ui *ui, int y)
{
	const struct snapshot *snapshot = ui->snapshot;
	const struct wait_summary *waits = &snapshot->waits;
	double idle = snapshot_share(snapshot, 0, waits->of_idle);
	bool lists_wakers = ui_base_pane(ui)->view->flags & VIEW_SHOWS_WAKERS;

	if (waits->lacks_wakers) {
		draw_hint(ui, y, why_no_wakers(ui), ACTION_NONE, "");
	} else if (waits->lacks_reasons && !ui->status.is_live) {
		draw_hint(
			ui, y,
			"The file does not say why its threads waited, so none is dropped as idle.",
			ACTION_NONE, "");
	} else if (idle >= LARGE_IDLE_SHARE && waits->of_idle < snapshot->columns[0].weight) {
		autofree char *fact =
			xasprintf("%.0f%% of this is %u idle thread%s.", MIN(idle, 99),
				  waits->idle_threads, plural(waits->idle_threads));

		draw_hint(ui, y, fact, ACTION_NO_IDLE, "drops idle threads");
	} else if (lists_wakers && ui_is_sampling(ui) && !snapshot->query.wakers &&
		   snapshot_share(snapshot, 0, waits->on_locks) >= LARGE_LOCK_SHARE) {
		draw_hint(ui, y, "Threads wait for a lock.", ACTION_WAKERS,
			  "shows who ends the selected wait");
	} else {
		return false;
	}
	return true;
}

int hints_draw(struct ui *ui, int y)
{
	if (!ui->snapshot || ui->pager || LINES < 16)
		return y;
	if (ui->options->first_keys)
		draw_first_keys(ui, y++);
	if (mostly_waits(ui))
		draw_hint(ui, y++, "The target is mostly not on a CPU.", ACTION_WAITS,
			  "shows where it waits");
	if (ui->snapshot->waits.column != 0)
		return y;
	if (snapshot_has_go_waits(ui->snapshot))
		draw_hint(ui, y++, GO_WAITS_NOTE, ACTION_NONE, "");
	return y + draw_wait_hint(ui, y);
}
