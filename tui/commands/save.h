/* Saves what is on screen: prompts for a format and a file name, then posts a profile job. */
#pragma once

#include "tui/state/ui.h"

action_handler save_open;
