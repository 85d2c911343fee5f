/* Everything that the user can do. One table feeds the keys, the help and the function bar. */
#pragma once

#include "core/base/text.h"

enum action {
	ACTION_NONE,

	ACTION_UP,
	ACTION_DOWN,
	ACTION_PAGE_UP,
	ACTION_PAGE_DOWN,
	ACTION_FIRST,
	ACTION_LAST,
	ACTION_SEARCH,
	ACTION_NEXT_MATCH,
	ACTION_PREVIOUS_MATCH,

	ACTION_EXPAND,
	ACTION_COLLAPSE,
	ACTION_EXPAND_HOTTEST,
	ACTION_EXPAND_ALL,
	ACTION_COLLAPSE_ALL,
	ACTION_DIRECTION,
	ACTION_ZOOM,
	ACTION_UNDO,
	ACTION_ANNOTATE,
	ACTION_SORT,

	ACTION_NEXT_VIEW,
	ACTION_PREVIOUS_VIEW,
	ACTION_FUNCTIONS,
	ACTION_TREE,
	ACTION_FLAME,
	ACTION_PROCESSES,
	ACTION_LIBRARIES,
	ACTION_TIMELINE,
	ACTION_STACKS,

	ACTION_FILTER,
	ACTION_PICK_PROCESS,
	ACTION_PICK_THREAD,
	ACTION_PICK_LIBRARY,
	ACTION_PICK_CAPTURE,
	ACTION_PICK_EVENT,
	ACTION_PICK_GROUPING,

	ACTION_OWN_CODE,
	ACTION_KERNEL,
	ACTION_HIDE,
	ACTION_RECURSION,
	ACTION_INLINES,

	ACTION_PAUSE,
	ACTION_SHORTER_WINDOW,
	ACTION_LONGER_WINDOW,
	ACTION_STEP_BACK,
	ACTION_STEP_FORWARD,
	ACTION_MARK,
	ACTION_RESET,
	ACTION_BASELINE,
	ACTION_COMPARE,

	ACTION_HELP,
	ACTION_MESSAGES,
	ACTION_SAVE,
	ACTION_THEME,
	ACTION_REDRAW,
	ACTION_QUIT,
	ACTION_COUNT,
};

#define ACTION_KEYS_MAX 3

struct ui;

/* What an action does, unless the view takes it first. */
typedef void action_handler(struct ui *ui, enum action action);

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
