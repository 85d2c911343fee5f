/* The keys, handler and help text of each action. */
#pragma once

#include "tui/state/view.h"

#define ACTION_KEYS_MAX 3

struct action_info {
	uint32_t keys[ACTION_KEYS_MAX]; /* unused ones are 0 */
	action_handler *run;
	const char *help;
	const char *label, *short_label; /* in the function bar, if the first key is an F key */
	const char *section;		 /* of the help, if this action starts one */
};

const struct action_info *action_info(enum action action);
enum action action_for_key(uint32_t key);

/* As the help and the manual write it: "F5", "PgUp", "Right", "x". */
struct figure key_label(uint32_t key);
