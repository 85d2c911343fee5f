/* Dialogs that choose a process, thread, library, capture, event, grouping or sort order. */
#pragma once

#include "tui/state/ui.h"

action_handler pick_task, pick_library, pick_capture, pick_event, pick_grouping, pick_sort;
