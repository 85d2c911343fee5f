/* Routes each key and mouse event to the dialog, the view or the default handler. */
#pragma once

#include "tui/state/ui.h"

void ui_input(struct ui *ui, const struct keystroke *stroke);
