#include "tui/views/timeline/timeline_draw.h"

#include "tui/views/timeline/lane_processes.h"
#include "tui/views/timeline/timeline_state.h"
#include "tui/widgets/process_rows.h"

/* The legend and the keys, where the screen is tall enough. */
#define FOOTER_LINES 2

/* The header, the heading, the detail line and the function bar. */
#define OTHER_LINES 6

/* A key can open the view before anything has been drawn. */
static int body_height(const struct ui *ui)
{
	return ui->body.height ?: MAX(LINES - OTHER_LINES, 0);
}

static bool has_commands(const struct snapshot *snapshot)
{
	vec_each(thread, &snapshot->threads)
		if (lane_command(thread))
			return true;
	return false;
}

/* Unless the whole is asked for, it does not depend on the selection, so the lanes stay still. */
static int command_lines(const struct ui *ui)
{
	const struct timeline_state *state = state_of(ui);
	const struct row *row = ui_selected(ui);
	int height = body_height(ui),
	    usual = state->lanes.has_processes ? CLAMP(height / 8, 1, 3) : 1;

	if (!has_commands(ui->snapshot))
		return 0;
	if (state->shows_whole_command && row)
		return MAX(command_height(row->item), usual);
	return height >= 12 ? usual : 0;
}

struct timeline_layout timeline_layout(const struct ui *ui)
{
	int height = body_height(ui), command = command_lines(ui), spare = height - command;
	struct timeline_layout layout = {
		.overall = spare >= 6 && knows_alone(&state_of(ui)->lanes, ui->snapshot),
		.footer = spare >= 4 * FOOTER_LINES ? FOOTER_LINES : 0,
	};

	layout.lanes = height - layout.overall - layout.footer;
	layout.command = MIN(command, MAX(layout.lanes - 1, 0));
	layout.lanes -= layout.command;
	return layout;
}

void timeline_draw_heading(struct ui *ui, struct pen *pen)
{
	lane_draw_heading(&state_of(ui)->lanes, ui, pen);
	axis_draw(ui->snapshot, shown_axis(ui), pen);
}

/* Omits a hint that does not fit completely. */
static void draw_hint(struct pen *pen, const char *keys, const char *meaning)
{
	if (text_width(keys) + 1 + text_width(meaning) > pen_room(pen))
		return;
	pen_text(pen, STYLE_KEY, keys);
	pen_printf(pen, STYLE_QUIET, " %s", meaning);
	pen_skip(pen, COLS >= 100 ? 3 : 2);
}

static void draw_hints(const struct ui *ui, struct pen *pen)
{
	const struct timeline_state *state = state_of(ui);
	bool is_peak = state->spike.kind == SPIKE_PEAK;

	if (state->marks_spike) {
		draw_hint(pen, "Enter", "show its stacks");
		draw_hint(pen, is_peak ? "P" : "S", is_peak ? "next peak" : "next slowest");
	} else if (state->mark) {
		draw_hint(pen, "Enter", "show this span in every view");
		draw_hint(pen, "← →", "extend");
	} else {
		if (state->lanes.has_processes) {
			draw_hint(pen, "s", "order");
			draw_hint(pen, "/", "search");
		}
		draw_hint(pen, "P", "peak");
		if (!knows_alone(&state->lanes, ui->snapshot) ||
		    ui->snapshot->waits.column != NO_COLUMN)
			draw_hint(pen, "S", "slowest wait");
	}
	draw_hint(pen, "+ -", "magnify");
	if (!state->mark)
		draw_hint(pen, "← →", "move");
	if (!state->mark && !state->marks_spike) {
		draw_hint(pen, "v", "mark a span");
		draw_hint(pen, "Enter", "zoom");
	}
	if (state->cursor || state->magnification.cell_length)
		draw_hint(pen, "Esc", "clear");
}

static void draw_footer(struct ui *ui, const struct list *list, bool scrolls, int y)
{
	struct pen legend = ui_pen(ui, y), hints = ui_pen(ui, y + 1);

	pen_skip(&legend, 1);
	pen_skip(&hints, 1);
	if (scrolls)
		pen_printf(&legend, STYLE_QUIET, "%s of %s   ", figure_count(list->cursor + 1).text,
			   figure_count(list->rows.count).text);
	lane_draw_legend(ui->snapshot, shown_axis(ui), &legend);
	draw_hints(ui, &hints);
}

void timeline_draw(struct ui *ui, struct list *list)
{
	const struct lane_list *lanes = &state_of(ui)->lanes;
	struct timeline_layout layout = timeline_layout(ui);
	struct axis axis = shown_axis(ui);
	struct cell_range marked = marked_cells(ui);
	struct pen pen = ui_pen(ui, ui->body.y);
	size_t height = (size_t)layout.lanes;
	int y = ui->body.y + layout.overall;

	if (layout.overall)
		draw_overall_lane(lanes, ui->snapshot, axis, &pen);
	list_scroll(list, height);
	for (size_t i = list->top; i < MIN(list->rows.count, list->top + height); i++) {
		pen = ui_pen(ui, y + (int)(i - list->top));
		if (i == list->cursor)
			pen_fill(&pen, STYLE_SELECTED);
		lane_draw_label(lanes, ui, &list->rows.items[i], &pen);
		lane_draw(ui->snapshot, list->rows.items[i].item, axis, marked,
			  lanes->has_processes, &pen);
	}
	y += layout.lanes;
	if (layout.footer)
		draw_footer(ui, list, list->rows.count > height, y);
	draw_command(ui, list->rows.items[list->cursor].item, y + layout.footer, layout.command,
		     !state_of(ui)->shows_whole_command);
}

static void describe_spike(const struct snapshot *snapshot, const struct spike *spike,
			   struct pen *pen)
{
	if (spike->kind == SPIKE_PEAK && snapshot_is_gauge(snapshot)) {
		pen_printf(pen, STYLE_STRONG, "Steepest rise %zu  ", spike->rank);
		return;
	}
	if (spike->kind == SPIKE_PEAK) {
		pen_printf(pen, STYLE_STRONG, "Peak %zu: %s", spike->rank,
			   lane_rate(snapshot, spike->size).text);
		pen_printf(pen, STYLE_PLAIN, ", usually %s  ",
			   lane_rate(snapshot, spike->usual).text);
		return;
	}
	pen_printf(pen, STYLE_STRONG, "Slowest %zu: %s %s", spike->rank,
		   figure_duration((uint64_t)MIN(spike->size, (double)INT64_MAX)).text,
		   spike->is_call ? "call" : spike->reason ?: "wait");
	pen_text(pen, STYLE_PLAIN, spike->is_idle ? " (idle)  " : "  ");
}

void timeline_describe(struct ui *ui, const struct row *row, struct pen *pen)
{
	const struct timeline_state *state = state_of(ui);
	const struct thread_row *thread = row->item;
	struct axis axis = shown_axis(ui);
	struct cell_range cells = {0, axis.cells - 1};

	if (state->marks_spike && row->key == state->spike.thread) {
		describe_spike(ui->snapshot, &state->spike, pen);
		axis_describe(ui->snapshot, state->spike.span, pen);
		if (!state->spike.is_shared)
			pen_printf(pen, STYLE_PLAIN, "  %s %u", thread_name(thread), row->tid);
		return;
	}
	pen_printf(pen, STYLE_STRONG, "%s %u", thread_name(thread), row->tid);
	if (!state->cursor && state->lanes.has_processes && *figure_life(thread->lane->life).text) {
		describe_life(ui->snapshot, thread, pen);

		/* A rate over the whole axis says nothing of a process that lived for less. */
		if (ui->snapshot->columns[0].unit == UNIT_CPU_TIME)
			return;
	}
	if (state->cursor) {
		struct time_window span = marked_span(ui);

		cells = marked_cells(ui);
		span.to = state->mark || state->marks_spike ? span.to : 0;
		pen_skip(pen, 2);
		axis_describe(ui->snapshot, span, pen);
	}
	lane_describe(ui->snapshot, thread->lane, axis, cells, pen);
}
