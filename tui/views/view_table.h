/* Every view. The tabs, their keys and their names in the config file all come from this table. */
#pragma once

#include "tui/state/view.h"

extern const struct view functions_view, tree_view, flame_view, processes_view, libraries_view,
	timeline_view, stacks_view, durations_view, zoom_view, annotate_view, help_view,
	messages_view;

/* The tabs come first, in order. A row with no view ends the table. */
extern const struct pane view_table[];
