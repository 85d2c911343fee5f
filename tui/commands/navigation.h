/* Commands that move the cursor, expand rows, switch views, redraw and quit. */
#pragma once

#include "tui/state/ui.h"

action_handler navigate_rows, navigate_fold, navigate_magnify, navigate_spike, navigate_tabs,
	navigate_view, ui_explain_action, ui_repaint, ui_quit;
