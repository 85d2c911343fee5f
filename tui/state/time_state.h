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
};

bool time_has_span(const struct ui *ui);
struct time_window time_window_shown(const struct ui *ui);

action_handler time_pause, time_resize, time_step, time_reset, time_baseline, time_compare;
