#include "tui/views/timeline/timeline_axis.h"

#include <math.h>

#include "core/profile/query/lanes.h"

#define TICK_SPACING 12
#define MINUTE (60 * SECOND)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)

struct axis axis_of(const struct snapshot *snapshot, struct magnification magnification, int cells)
{
	struct query query = {0};

	axis_extend_query(magnification, cells, &query);

	struct time_window range =
		lanes_range(snapshot, query.timeline_from, query.timeline_to, query.timeline_bins);

	return (struct axis){cells, range.from, range.to - range.from,
			     range.from > snapshot->history_from ||
				     range.to < snapshot->facts.duration};
}

void axis_extend_query(struct magnification magnification, int cells, struct query *query)
{
	query->timeline_bins = (uint32_t)cells;
	query->timeline_from = magnification.from;
	query->timeline_to = magnification.from + magnification.cell_length * query->timeline_bins;
}

uint64_t axis_time(struct axis axis, double cell)
{
	double offset = fmin(fabs(cell) * (double)axis.length / axis.cells, (double)INT64_MAX);

	return cell < 0 ? axis.from - MIN(axis.from, (uint64_t)offset)
			: add_saturating(axis.from, (uint64_t)offset);
}

int64_t axis_cell(struct axis axis, uint64_t time)
{
	double offset = time < axis.from ? -(double)(axis.from - time) : (double)(time - axis.from);

	return (int64_t)fmax(fmin(floor(offset * axis.cells / (double)axis.length), 1e15), -1e15);
}

/* The next longer length that is round on a clock, or else in seconds. */
static uint64_t next_round_length(uint64_t length, bool on_a_clock)
{
	static const uint64_t clock_lengths[] = {10 * SECOND, 30 * SECOND, MINUTE,	2 * MINUTE,
						 5 * MINUTE,  10 * MINUTE, 30 * MINUTE, HOUR,
						 2 * HOUR,    6 * HOUR,	   12 * HOUR,	DAY};
	uint64_t power = length >= DAY && on_a_clock ? DAY : SLICE_LENGTH;

	for (size_t i = 0; on_a_clock && length >= 5 * SECOND && i < ARRAY_SIZE(clock_lengths); i++)
		if (clock_lengths[i] > length)
			return clock_lengths[i];
	while (length >= 5 * power && power < UINT64_MAX / 50)
		power *= 10;
	return length < power ? power : length < 2 * power ? 2 * power : 5 * power;
}

uint64_t axis_shorter_cell(struct axis axis)
{
	uint64_t length = axis.length / (uint64_t)axis.cells, shorter = 0;

	/* Skip a step that would hardly change the picture. */
	for (uint64_t next = SLICE_LENGTH; next < length && next > shorter;
	     next = next_round_length(next, true))
		if (!shorter || next <= length / 3 * 2)
			shorter = next;
		else
			break;
	return shorter;
}

uint64_t axis_longer_cell(struct axis axis)
{
	return next_round_length(axis.length / (uint64_t)axis.cells, true);
}

static bool has_clock(const struct snapshot *snapshot)
{
	return snapshot->facts.started && snapshot->facts.started < INT64_MAX / 2 &&
	       snapshot->facts.duration < INT64_MAX / 2;
}

static struct tm local_time(const struct snapshot *snapshot, uint64_t time)
{
	time_t seconds = (time_t)((snapshot->facts.started + time) / SECOND);
	struct tm local = {0};

	localtime_r(&seconds, &local);
	return local;
}

/* The time of day, as exact as `step` needs. */
static struct figure clock_text(const struct snapshot *snapshot, uint64_t time, uint64_t step)
{
	struct tm local = local_time(snapshot, time);
	struct figure figure;
	size_t length = step >= DAY ? strftime(figure.text, sizeof(figure.text), "%F", &local)
				    : strftime(figure.text, sizeof(figure.text), "%T", &local);

	if (step < SECOND)
		snprintf(figure.text + length, sizeof(figure.text) - length, ".%u",
			 (unsigned)((snapshot->facts.started + time) % SECOND / (SECOND / 10)));
	return figure;
}

void axis_draw(const struct snapshot *snapshot, struct axis axis, struct pen *pen)
{
	uint64_t least = axis.length / (uint64_t)MAX(axis.cells / TICK_SPACING, 2);
	uint64_t step = next_round_length(MAX(least, 1) - 1, has_clock(snapshot)), past = axis.from;
	int x = pen->x;

	/* Ticks fall on round times of the local clock. Adding a day keeps the sum positive. */
	if (has_clock(snapshot))
		past += snapshot->facts.started +
			(uint64_t)(local_time(snapshot, axis.from).tm_gmtoff + 86400) * SECOND;
	for (uint64_t offset = (step - past % step) % step; offset < axis.length; offset += step) {
		uint64_t time = axis.from + offset;
		autofree char *text =
			has_clock(snapshot)
				? xasprintf("▏%s", clock_text(snapshot, time, step).text)
				: xasprintf("▏%.10g s", to_seconds(time));
		int gap = x + (int)axis_cell(axis, time) - pen->x;

		pen_skip(pen, gap);
		if (gap >= 0 && text_width(text) <= pen_room(pen))
			pen_text(pen, STYLE_PLAIN, text);
		if (step > axis.length - offset)
			break;
	}
}

void axis_describe(const struct snapshot *snapshot, struct time_window span, struct pen *pen)
{
	autofree char *offsets =
		span.to ? xasprintf("%.1f-%.1f s", to_seconds(span.from), to_seconds(span.to))
			: xasprintf("%.1f s", to_seconds(span.from));

	if (!has_clock(snapshot)) {
		pen_text(pen, STYLE_ACCENT, offsets);
		return;
	}
	pen_text(pen, STYLE_ACCENT, clock_text(snapshot, span.from, SLICE_LENGTH).text);
	pen_printf(pen, STYLE_QUIET, " (%s)", offsets);
}
