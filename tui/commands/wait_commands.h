/* The keys for waits: their event, their wakers, idle threads and slow ones. */
#pragma once

#include "tui/state/ui.h"

action_handler waits_switch_event, waits_toggle_idle, waits_toggle_wakers, waits_ask_length;

/*
 * Switches the wakers on, and starts them and off-cpu if they are not running. Returns false, with
 * a message, if there can be no waits to show.
 */
bool waits_show_wakers(struct ui *ui);
