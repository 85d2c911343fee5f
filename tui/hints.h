/* The lines in the header that say what the view leaves out, and which key to press next. */
#pragma once

#include "tui/state/ui.h"

/* Draws them from line `y`, and returns the first line after them. */
int hints_draw(struct ui *ui, int y);
