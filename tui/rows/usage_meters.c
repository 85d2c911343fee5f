#include "tui/rows/usage_meters.h"

#include <math.h>

#include "core/format/report/writers.h"
#include "core/profile/query/processes/usage_summary.h"

#define GROWTH_WIDTH 6

/* A sparkline's height spans at least this part of the size, so that noise stays flat. */
#define SPARK_RANGE_MIN 0.02

/* In percent: from here, I/O wait and steal stand out, and so does the memory in use. */
#define HIGH_WAIT 5
#define HIGH_MEMORY 90

struct figure figure_size(uint64_t bytes)
{
	const char *unit = "KMGTPE";
	double value = (double)bytes / KIB;
	struct figure figure = {"0"};

	for (; value >= 999.5; unit++)
		value /= 1024;
	if (bytes)
		snprintf(figure.text, sizeof(figure.text), "%.*f%c", value < 99.95 && *unit != 'K',
			 value, *unit);
	return figure;
}

/* It has grown noticeably, and in at least half of the bins: one step is not a leak. */
static bool keeps_growing(const struct size_trend *trend)
{
	int rises = 0;

	for (size_t i = 1; i < TREND_BINS; i++)
		rises += (trend->bins[i] > trend->bins[i - 1]) -
			 (trend->bins[i] < trend->bins[i - 1]);
	return rises >= TREND_BINS / 2 && size_growth(trend) > (int64_t)(trend->last / 100);
}

static void draw_spark(const struct size_trend *trend, struct pen *pen)
{
	uint64_t low = UINT64_MAX, high = 0;

	for (size_t i = 0; i < TREND_BINS; i++) {
		low = MIN(low, trend->bins[i]);
		high = MAX(high, trend->bins[i]);
	}

	double range = MAX((double)(high - low), SPARK_RANGE_MIN * (double)high + 1);

	for (size_t i = 0; i < TREND_BINS; i++)
		pen_text(pen, STYLE_BAR,
			 spark_glyph(0.1 + 0.7 * (double)(trend->bins[i] - low) / range));
}

static void draw_growth(const struct size_trend *trend, struct pen *pen)
{
	int64_t growth = size_growth(trend);
	struct pen cell = pen_take(pen, GROWTH_WIDTH);

	pen_printf(&cell, keeps_growing(trend) ? STYLE_WARM : STYLE_QUIET, "%c%s",
		   growth < 0 ? '-' : '+', figure_size((uint64_t)llabs(growth)).text);
}

static struct figure size_label(const struct size_trend *trend)
{
	struct figure label = {"RSS"};

	if (trend->processes > 1 && COLS >= 140)
		snprintf(label.text, sizeof(label.text), "RSS, sum of %u:", trend->processes);
	else if (trend->processes > 1)
		label = (struct figure){"RSS sum"};
	return label;
}

/* Takes the cells at the pen's end if it has them, and a margin on each side. */
static bool take_cells(struct pen *pen, int width, struct pen *cells)
{
	if (pen_room(pen) < width + 1)
		return false;
	*cells = pen_take_end(pen, width + 1);
	pen_take_end(pen, 2);
	return true;
}

static void draw_final_size(const struct size_trend *trend, struct pen *pen)
{
	autofree char *peak = xasprintf("peak %s", figure_size(trend->peak).text);
	autofree char *both =
		xasprintf("%s %s%s, %s", size_label(trend).text, COLS >= 100 ? "last " : "",
			  figure_size(trend->last).text, peak);
	autofree char *brief = xasprintf("RSS %s", peak);
	const char *text = trend->last && text_width(both) < pen_room(pen) ? both : brief;
	struct pen cells;

	if (take_cells(pen, text_width(text), &cells))
		pen_text(&cells, STYLE_PLAIN, text);
}

void draw_resident_size(const struct size_trend *trend, struct pen *pen)
{
	if (!trend->peak)
		return;
	if (trend->has_exited) {
		draw_final_size(trend, pen);
		return;
	}

	struct figure label = size_label(trend), size = figure_size(trend->last);
	int least = text_width(label.text) + 1 + text_width(size.text);
	int growth = pen_room(pen) > least + 1 + GROWTH_WIDTH ? 1 + GROWTH_WIDTH : 0;
	int spark =
		COLS >= 100 && pen_room(pen) > least + growth + 1 + TREND_BINS ? 1 + TREND_BINS : 0;
	struct pen cells;

	if (!take_cells(pen, least + spark + growth, &cells))
		return;
	pen_printf(&cells, STYLE_QUIET, "%s ", label.text);
	pen_printf(&cells, STYLE_STRONG, "%s ", size.text);
	if (spark) {
		draw_spark(trend, &cells);
		pen_skip(&cells, 1);
	}
	if (growth)
		draw_growth(trend, &cells);
}

/* The parts, in percent, one after the other on a faint track. */
static void draw_meter(const double *parts, const enum style *styles, size_t count, struct pen *pen)
{
	int width = COLS >= 160 ? 20 : COLS >= 110 ? 10 : 0, drawn = 0;
	double sum = 0;

	for (size_t i = 0; i < count; i++) {
		int end = (int)lround(fmin(sum += parts[i], 100) * width / 100);

		for (; drawn < end; drawn++)
			pen_text(pen, styles[i], "━");
	}
	for (; drawn < width; drawn++)
		pen_text(pen, STYLE_FAINT, "─");
	pen_skip(pen, width > 0);
}

static void draw_cpu(const struct usage_summary *usage, struct pen *pen)
{
	static const enum style styles[] = {STYLE_BAR, STYLE_KERNEL, STYLE_WARM, STYLE_WARM};
	static const char *const brief_names[] = {"us", "sy", "wa", "st"};

	pen_text(pen, STYLE_QUIET, "CPU ");
	draw_meter(usage->cpu, styles, CPU_PART_COUNT, pen);
	for (enum cpu_part part = 0; part < CPU_PART_COUNT; part++) {
		bool is_high = part >= CPU_IO_WAIT && usage->cpu[part] >= HIGH_WAIT;
		autofree char *share = xasprintf("%.0f%%", usage->cpu[part]);

		pen_right(pen, is_high ? STYLE_WARM : STYLE_PLAIN, MAX(text_width(share), 3),
			  usage->has_cpu ? share : "-");
		pen_printf(pen, STYLE_QUIET, " %s ",
			   (COLS >= 80 ? cpu_part_names : brief_names)[part]);
		pen_skip(pen, COLS >= 100);
	}
}

void draw_machine_meter(const struct usage_summary *usage, struct pen *pen)
{
	double used = 100.0 * (double)usage->memory.last / (double)usage->memory_total;
	enum style style = used >= HIGH_MEMORY ? STYLE_WARM : STYLE_BAR;

	pen_skip(pen, 1);
	draw_cpu(usage, pen);
	pen_skip(pen, 1);
	pen_text(pen, STYLE_QUIET, COLS >= 90 ? "memory " : "mem ");
	draw_meter(&used, &style, 1, pen);
	pen_text(pen, used >= HIGH_MEMORY ? STYLE_WARM : STYLE_PLAIN,
		 figure_size(usage->memory.last).text);
	pen_printf(pen, STYLE_QUIET, " of %s ", figure_size(usage->memory_total).text);
	if (pen_room(pen) >= GROWTH_WIDTH)
		draw_growth(&usage->memory, pen);
}
