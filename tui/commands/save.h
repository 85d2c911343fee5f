/* Saves what is on screen: prompts for a format and a file name, then posts a profile job. */
#pragma once

#include "tui/state/ui.h"

action_handler save_open;

/* As save_open, but it offers this function's annotation, and not the selected one's; 0 is none. */
void save_open_with(struct ui *ui, function_id id);
