#include "tui/widgets/histogram.h"

#define LIMIT_WIDTH 8
#define COUNT_WIDTH 11
#define BAR_WIDTH_MAX 80

/* The limits of the ranges are the `steps` times each power of `factor`. */
static const struct scale {
	uint64_t factor, steps[10];
} scales[] = {
	{10, {10, 15, 20, 30, 50, 70}},
	{10, {10, 20, 50}},
	{10, {10, 30}},
	{10, {10}},
	{100, {10}},
	{1000, {1000}},
};

/* The range that holds a duration. */
static struct histogram_range range_of(const struct scale *scale, uint64_t duration)
{
	uint64_t from = 0;

	for (uint64_t power = 1; power <= UINT64_MAX / 1000 / scale->factor;
	     power *= scale->factor) {
		for (const uint64_t *step = scale->steps; *step; step++) {
			if (duration < *step * power)
				return (struct histogram_range){from, *step * power};
			from = *step * power;
		}
	}
	return (struct histogram_range){from, UINT64_MAX};
}

static void fill_ranges(const struct duration_row *row, const struct scale *scale,
			histogram_ranges *ranges)
{
	ranges->count = 0;
	vec_each(bin, &row->bins) {
		struct histogram_range range = range_of(scale, bin->duration);

		if (ranges->count && vec_last(ranges).to < range.from)
			vec_push(ranges, (struct histogram_range){vec_last(ranges).to, range.from});
		if (!ranges->count || vec_last(ranges).to != range.to)
			vec_push(ranges, range);
		vec_last(ranges).count = add_saturating(vec_last(ranges).count, bin->count);
	}
}

histogram_ranges histogram_of(const struct duration_row *row, int lines)
{
	histogram_ranges ranges = {0};

	for (size_t i = 0; i < ARRAY_SIZE(scales) && (!i || ranges.count > (size_t)lines); i++)
		fill_ranges(row, &scales[i], &ranges);

	/* If even the coarsest scale has too many, the shortest durations share a line. */
	while (ranges.count > (size_t)MAX(lines, 1)) {
		ranges.items[1].from = ranges.items[0].from;
		ranges.items[1].count =
			add_saturating(ranges.items[0].count, ranges.items[1].count);
		vec_remove_first(&ranges);
	}
	return ranges;
}

/* Limits are round, so they need no zeros after the point. */
static struct figure figure_limit(uint64_t limit)
{
	static const char *const units[] = {"ns", "us", "ms", "s"};
	struct figure figure;
	double value = (double)limit;
	size_t unit = 0;

	for (; value >= 1000 && unit + 1 < ARRAY_SIZE(units); unit++)
		value /= 1000;
	snprintf(figure.text, sizeof(figure.text), "%g %s", value, units[unit]);
	return figure;
}

void histogram_draw_line(const histogram_ranges *ranges, size_t line, struct pen *pen)
{
	const struct histogram_range *range = &ranges->items[line];
	enum style style = range->count ? STYLE_PLAIN : STYLE_FAINT;
	double greatest = 1, sum = 0;

	vec_each(other, ranges) {
		greatest = MAX(greatest, (double)other->count);
		sum += (double)other->count;
	}
	pen_right(pen, style, LIMIT_WIDTH, figure_limit(range->from).text);
	pen_text(pen, STYLE_FAINT, " to");
	pen_right(pen, style, LIMIT_WIDTH - 1, figure_limit(range->to).text);
	pen_right(pen, style, COUNT_WIDTH, figure_count(range->count).text);
	if (!range->count)
		return;
	pen_skip(pen, 1);
	pen_percentage(pen, STYLE_QUIET, 100 * (double)range->count / sum);
	pen_skip(pen, 2);

	int width = MIN(pen_room(pen) - 1, BAR_WIDTH_MAX);

	/* A single slow call among thousands still gets a visible bar. */
	if (width > 0)
		pen_bar(pen, STYLE_BAR, width, MAX((double)range->count / greatest, 1.0 / width));
}
