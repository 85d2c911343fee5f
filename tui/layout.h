/* Draws the whole screen: the header, the view, the detail line and the function bar. */
#pragma once

#include "tui/state/ui.h"

void layout_draw(struct ui *ui, double own_cost);
