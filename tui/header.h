/* The lines above the view: the target, the totals, the active filters and the tabs. */
#pragma once

#include "tui/state/ui.h"

/* Returns the first line below the header. `own_cost` is in percent of a core, or negative. */
int header_draw(struct ui *ui, double own_cost);
