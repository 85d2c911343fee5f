/* Explains why a view has no rows. */
#pragma once

#include "tui/state/ui.h"

void empty_draw(struct ui *ui);
