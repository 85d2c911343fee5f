#include "tui/views/timeline/lane_processes.h"

#include "core/format/report/writers.h"
#include "tui/views/timeline/timeline_lanes.h"

static void draw_overall_label(const struct snapshot *snapshot, double peak, struct pen *pen)
{
	double alone = snapshot->lanes->concurrency.alone;
	uint64_t history = MAX(snapshot->facts.duration - snapshot->history_from, 1);

	pen_skip(pen, 1);
	pen_take_end(pen, 1);
	pen_text(pen, STYLE_STRONG, "All");
	if (alone > 0) {
		pen_text(pen, STYLE_ALONE, "  1");
		pen_printf(pen, STYLE_PLAIN, " = alone, for %s (%.0f%%)",
			   figure_value(UNIT_CPU_TIME, alone).text, 100 * alone / (double)history);
	} else {
		pen_text(pen, STYLE_QUIET, "  none ran alone");
	}

	autofree char *scale = xasprintf("%s %s", spark_glyph(1), lane_rate(snapshot, peak).text);

	if (text_width(scale) + 2 <= pen_room(pen))
		pen_right(pen, STYLE_QUIET, pen_room(pen), scale);
}

void draw_overall_lane(const struct lane_list *lanes, const struct snapshot *snapshot,
		       struct axis axis, struct pen *pen)
{
	const struct concurrency *all = &snapshot->lanes->concurrency;
	struct pen label = pen_take(pen, lane_label_width(lanes));
	double peak = 0;

	for (uint32_t bin = 0; bin < snapshot->query.timeline_bins; bin++)
		peak = MAX(peak, all->work[bin]);
	draw_overall_label(snapshot, peak / lane_bin_length(snapshot), &label);
	for (int cell = 0; cell < axis.cells && peak > 0; cell++) {
		int64_t bin = lane_bin_at(snapshot, axis, cell);

		if (is_mostly_alone(snapshot, all->alone_bins, bin))
			pen_text(pen, STYLE_ALONE, "1");
		else
			pen_text(pen, STYLE_QUIET,
				 spark_glyph(bin < 0 ? 0 : all->work[bin] / peak));
	}
}

static void wrap_command(const struct thread_row *thread, struct arena *arena, text_lines *lines)
{
	if (lane_command(thread))
		text_wrap(lane_command(thread), COLS - 2, arena, lines);
}

int command_height(const struct thread_row *thread)
{
	autovec text_lines lines = {0};
	cleanup(arena_free) struct arena arena = {0};

	wrap_command(thread, &arena, &lines);
	return (int)lines.count;
}

void draw_command(struct ui *ui, const struct thread_row *thread, int y, int height, bool can_grow)
{
	autovec text_lines lines = {0};
	cleanup(arena_free) struct arena arena = {0};
	bool is_kernel = thread->identity && thread->identity->cmdline;

	wrap_command(thread, &arena, &lines);
	for (int i = 0; i < height; i++) {
		struct pen pen = ui_pen(ui, y + i);

		pen_fill(&pen, STYLE_BAND);
		pen_skip(&pen, 1);
		if (i == height - 1 && lines.count > (size_t)height) {
			struct pen end = pen_take_end(&pen, can_grow ? 9 : 3);

			pen_text(&end, STYLE_QUIET, can_grow ? "   " : " … ");
			pen_text(&end, STYLE_KEY, "E");
			pen_text(&end, STYLE_QUIET, " all");
		}
		if ((size_t)i < lines.count)
			pen_searchable(&pen, STYLE_PLAIN, lines.items[i]);
		else if (!i)
			pen_text(&pen, STYLE_QUIET,
				 is_kernel ? "A kernel thread" : "Its command line is not known");
	}
}

void describe_life(const struct snapshot *snapshot, const struct thread_row *thread,
		   struct pen *pen)
{
	const struct process_life *life = thread->lane->life;

	if (life->started)
		pen_printf(pen, STYLE_PLAIN, "  started at %.2f s", to_seconds(life->started));
	if (*figure_life(life).text)
		pen_printf(pen, STYLE_PLAIN, "  took %s", figure_life(life).text);
	if (life->alone > 0)
		pen_printf(pen, STYLE_ALONE, "  alone %s",
			   figure_value(UNIT_CPU_TIME, life->alone).text);
	if (snapshot->columns[0].unit == UNIT_CPU_TIME && !snapshot->columns[0].event.exponent)
		pen_printf(pen, STYLE_QUIET, "  CPU %s",
			   figure_value(UNIT_CPU_TIME, thread->lane->busy).text);
}
