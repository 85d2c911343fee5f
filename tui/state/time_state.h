/*
 * Which samples are on screen, by time. Normally a window follows the newest samples. A span, from
 * the Timeline or the command line, overrides it. The span is `filters.query.window`, so that it
 * can be undone like any filter.
 */
#pragma once

#include "tui/state/view.h"

struct time_state {
	struct time_window window; /* `from` is 0; `to` is 0 unless paused or stepped back */
	bool paused;

	/* Gauges have a length of their own, by default none. This is the one not in use. */
	uint64_t other_length;
	bool is_for_gauge;
};

bool time_has_span(const struct ui *ui);
struct time_window time_window_shown(const struct ui *ui);

/* Switches to the window's length for this kind of event. Returns whether that differs. */
bool time_follow_event(struct ui *ui);

/* Whether a gauge is compared with a baseline of this run, which ignores the window's start. */
bool time_compares_levels(const struct ui *ui);

action_handler time_pause, time_resize, time_step, time_reset, time_baseline, time_compare;
