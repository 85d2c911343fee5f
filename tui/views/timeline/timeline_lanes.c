#include "tui/views/timeline/timeline_lanes.h"

#include <math.h>

#include "core/format/report/writers.h"
#include "core/profile/query/weighing.h"

/* An idle thread wakes now and then. Under this share of a cell, it is still drawn as idle. */
#define NOTICEABLE 0.01

static const struct {
	const char *name;
	enum style style;
	const char *most, *some; /* in place of a colour: for at least half of a cell, and less */
} states[LANE_STATE_COUNT] = {
	[LANE_RUNNING] = {"running", STYLE_RUNNING, "R", "r"},
	[LANE_PREEMPTED] = {"preempted", STYLE_PREEMPTED, "P", "p"},
	[LANE_LOCK] = {"lock", STYLE_LOCK, "L", "l"},
	[LANE_DISK] = {"disk", STYLE_DISK, "D", "d"},
	[LANE_NETWORK] = {"net/pipe", STYLE_NETWORK, "N", "n"},
	[LANE_OTHER_WAIT] = {"other", STYLE_QUIET, "─", "─"},
	[LANE_LOST] = {"lost", STYLE_HOT, "?", "?"},
	[LANE_IDLE] = {"idle", STYLE_FAINT, "·", "·"},
	[LANE_NO_STATE] = {"no state", STYLE_WARM, "#", "+"},
};

double lane_bin_length(const struct snapshot *snapshot)
{
	return (double)(snapshot->lanes->to - snapshot->lanes->from) /
	       snapshot->query.timeline_bins;
}

/* Whether the weights are nanoseconds that threads spent in states. */
static bool weighs_states_by_time(const struct snapshot *snapshot)
{
	return lanes_have_states(snapshot->lanes) && snapshot->columns[0].unit == UNIT_WAIT_TIME &&
	       !snapshot->columns[0].event.exponent;
}

int64_t lane_bin_at(const struct snapshot *snapshot, struct axis axis, int64_t cell)
{
	const struct lanes *lanes = snapshot->lanes;
	struct axis bins = {(int)snapshot->query.timeline_bins, lanes->from,
			    lanes->to - lanes->from};
	int64_t bin = axis_cell(bins, axis_time(axis, (double)cell + 0.5));

	return bin >= 0 && bin < bins.cells ? bin : -1;
}

bool is_mostly_alone(const struct snapshot *snapshot, const float *alone_bins, int64_t bin)
{
	return alone_bins && bin >= 0 && alone_bins[bin] >= lane_bin_length(snapshot) / 2;
}

/* A wait of unknown cause is most often an idle thread's, so it must not hide the rest either. */
static bool is_background(enum lane_state state)
{
	return state == LANE_IDLE || state == LANE_OTHER_WAIT;
}

/* A cell has the colour of its main state, and the height of all that is not background. */
struct cell {
	enum lane_state state;
	double height;
};

static struct cell cell_of(const struct snapshot *snapshot, const struct lane *lane, int64_t bin)
{
	double full = weighs_states_by_time(snapshot) ? lane_bin_length(snapshot)
						      : snapshot->lanes->highest;
	double busy = 0, most = 0;
	enum lane_state main_state = LANE_NO_STATE;

	if (bin < 0 || full <= 0)
		return (struct cell){LANE_NO_STATE};
	for (enum lane_state state = 0; state < LANE_STATE_COUNT; state++) {
		double weight = is_background(state) ? 0 : lane_weight(lane, state, (size_t)bin);

		busy += weight;
		main_state = weight > most ? state : main_state;
		most = MAX(most, weight);
	}

	double idle = lane_weight(lane, LANE_IDLE, (size_t)bin);
	double other = lane_weight(lane, LANE_OTHER_WAIT, (size_t)bin);

	if (busy < NOTICEABLE * full && idle + other > busy)
		return (struct cell){idle >= other ? LANE_IDLE : LANE_OTHER_WAIT, 1};
	return (struct cell){main_state, busy / full};
}

static const char *glyph_of(struct cell cell, bool as_letter)
{
	if (cell.height <= 0 ||
	    !(as_letter || is_background(cell.state) || cell.state == LANE_LOST))
		return spark_glyph(cell.height);
	return cell.height >= 0.5 ? states[cell.state].most : states[cell.state].some;
}

static bool needs_letters(const struct theme *theme)
{
	return !theme->colours || theme->ascii;
}

static void draw_state_cell(struct pen *pen, struct cell cell, bool counts, bool is_marked)
{
	const struct theme *theme = pen->theme;
	struct look look = theme_look(theme, states[cell.state].style,
				      is_marked ? STYLE_SELECTED : STYLE_PLAIN);

	if (!counts && !is_marked && !is_background(cell.state))
		look.attributes |= A_DIM;

	/* With 8 colours, the mark's background replaces the state's colour. */
	pen_paint(pen, look,
		  glyph_of(cell, needs_letters(theme) || (is_marked && theme->colours == 8)));
}

static bool is_alive_in(const struct process_life *life, struct axis axis, int cell)
{
	struct time_window span = life_span(life);

	return (life->started || life->ended) && span.from < axis_time(axis, cell + 1) &&
	       span.to > axis_time(axis, cell);
}

/* A slice can cover several cells, and its samples lie only in those where the process lived. */
static bool is_dead_in(const struct process_life *life, struct axis axis, int cell)
{
	return life_is_whole(life) && life->started < life->sampled_to &&
	       life->ended > life->first_slice && !is_alive_in(life, axis, cell);
}

void lane_draw(const struct snapshot *snapshot, const struct thread_row *thread, struct axis axis,
	       struct cell_range marked, bool shows_life, struct pen *pen)
{
	const struct process_life *life = thread->lane->life;
	bool has_states = lanes_have_states(snapshot->lanes),
	     is_gauge = snapshot_is_gauge(snapshot);

	/* The selection's background would hide both the mark and some of the colours. */
	if (has_states && pen->backdrop != STYLE_PLAIN)
		pen_fill(pen, STYLE_PLAIN);
	for (int at = 0; at < axis.cells; at++) {
		int64_t bin = lane_bin_at(snapshot, axis, at);
		struct cell cell = cell_of(snapshot, thread->lane,
					   !is_gauge && is_dead_in(life, axis, at) ? -1 : bin);
		uint64_t time = axis_time(axis, at + 0.5);
		bool counts = thread->selected && time >= snapshot->from && time < snapshot->to;
		bool is_marked = at >= marked.first && at <= marked.last;
		bool is_alone = shows_life && is_mostly_alone(snapshot, life->alone_bins, bin);
		enum style style = !counts ? STYLE_FAINT : is_alone ? STYLE_ALONE : STYLE_WARM;

		if (has_states)
			draw_state_cell(pen, cell, counts, is_marked);
		else if (cell.height <= 0 && shows_life && thread->tid == thread->pid &&
			 is_alive_in(life, axis, at))
			pen_text(pen, is_marked ? STYLE_BADGE : STYLE_FAINT, "·");
		else
			pen_text(pen, is_marked ? STYLE_BADGE : style, spark_glyph(cell.height));
	}
}

/* A lane's weight, in its unit. */
static struct figure lane_amount(const struct snapshot *snapshot, double weight)
{
	struct event_info event = weighed_event(&snapshot->query, &snapshot->columns[0].event);

	return figure_value(event.unit, weight * pow(10, event.exponent));
}

struct figure lane_rate(const struct snapshot *snapshot, double rate)
{
	struct event_info event = weighed_event(&snapshot->query, &snapshot->columns[0].event);
	struct figure figure;

	rate *= pow(10, event.exponent);
	if (event.unit == UNIT_CPU_TIME || event.unit == UNIT_WAIT_TIME)
		snprintf(figure.text, sizeof(figure.text), rate < 1e9 ? "%.2f %s" : "%.3g %s", rate,
			 event.unit == UNIT_CPU_TIME ? "cores" : "threads");
	else
		figure = figure_rate(event.unit, rate * (double)SECOND);
	return figure;
}

void lane_draw_legend(const struct snapshot *snapshot, struct axis axis, struct pen *pen)
{
	const struct lanes *lanes = snapshot->lanes;
	autofree char *scale =
		xasprintf("%s a cell%s ", figure_duration(axis.length / (uint64_t)axis.cells).text,
			  axis.is_magnified ? ", magnified" : "");

	if (!lanes_have_states(lanes) && lanes->highest > 0) {
		pen_text(pen, STYLE_WARM, spark_glyph(1));
		if (snapshot_is_gauge(snapshot))
			pen_printf(pen, STYLE_QUIET, " %s allocated by then and still held",
				   lane_amount(snapshot, lanes->highest).text);
		else
			pen_printf(pen, STYLE_QUIET, " %s",
				   lane_rate(snapshot, lanes->highest / lane_bin_length(snapshot))
					   .text);
	}
	for (enum lane_state state = 0; state < LANE_NO_STATE; state++) {
		if (!(lanes->states >> state & 1))
			continue;
		pen_text(pen, states[state].style,
			 glyph_of((struct cell){state, 1}, needs_letters(pen->theme)));
		pen_printf(pen, STYLE_QUIET, " %s", states[state].name);
		pen_skip(pen, 2);
	}
	if (text_width(scale) < pen_room(pen))
		pen_right(pen, STYLE_QUIET, pen_room(pen), scale);
}

/* The greatest first, and only whole ones. */
static void describe_shares(double weights[LANE_STATE_COUNT], double whole, struct pen *pen)
{
	for (const char *gap = "  ";; gap = ", ") {
		enum lane_state most = 0;

		for (enum lane_state state = 0; state < LANE_STATE_COUNT; state++)
			most = weights[state] > weights[most] ? state : most;
		if (weights[most] <= 0)
			return;

		double share = 100 * weights[most] / whole;
		autofree char *text = xasprintf("%s%s %s%.0f%%", gap, states[most].name,
						share < 0.5 ? "<" : "", MAX(share, 1));

		if (text_width(text) > pen_room(pen))
			return;
		pen_text(pen, STYLE_PLAIN, text);
		weights[most] = 0;
	}
}

void lane_describe(const struct snapshot *snapshot, const struct lane *lane, struct axis axis,
		   struct cell_range cells, struct pen *pen)
{
	double weights[LANE_STATE_COUNT] = {0}, sum = 0;

	if (cells.first < 0 || cells.last >= axis.cells || snapshot->lanes->from != axis.from ||
	    snapshot->lanes->to != axis.from + axis.length ||
	    snapshot->query.timeline_bins != (uint32_t)axis.cells)
		return;
	for (enum lane_state state = 0; state < LANE_STATE_COUNT; state++) {
		for (int64_t bin = cells.first; bin <= cells.last; bin++)
			weights[state] += lane_weight(lane, state, (size_t)bin);
		sum += weights[state];
	}

	uint64_t from = MAX(axis_time(axis, (double)cells.first), snapshot->history_from);
	uint64_t to = MIN(axis_time(axis, (double)cells.last + 1), snapshot->facts.duration);

	if (to <= from || sum <= 0)
		return;

	/* Under off-cpu, time on a CPU has no weight, so the shares add up to less than 100%. */
	if (weighs_states_by_time(snapshot) && !snapshot->waits.running)
		describe_shares(weights, MAX(sum, (double)(to - from)), pen);
	else if (lanes_have_states(snapshot->lanes))
		describe_shares(weights, sum, pen);
	else if (snapshot_is_gauge(snapshot))
		pen_printf(
			pen, STYLE_PLAIN, "  %s by then",
			lane_amount(snapshot, lane_weight(lane, LANE_NO_STATE, (size_t)cells.last))
				.text);
	else
		pen_printf(pen, STYLE_PLAIN, "  %s",
			   lane_rate(snapshot, sum / (double)(to - from)).text);
}
