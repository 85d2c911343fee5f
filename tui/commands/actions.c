#include "tui/commands/actions.h"

#include "tui/state/ui.h"

#define K(name) SPECIAL_KEY(KEY_##name)
#define F(number) SPECIAL_KEY(KEY_F(number))

/* clang-format off */
static const struct action_info actions[ACTION_COUNT] = {
	[ACTION_UP] = {{K(UP), 'k'}, list_move, "move up", .section = "Move"},
	[ACTION_DOWN] = {{K(DOWN), 'j'}, list_move, "move down"},
	[ACTION_PAGE_UP] = {{K(PPAGE)}, list_move, "move up a page"},
	[ACTION_PAGE_DOWN] = {{K(NPAGE)}, list_move, "move down a page"},
	[ACTION_FIRST] = {{K(HOME), 'g'}, list_move, "go to the first row"},
	[ACTION_LAST] = {{K(END), 'G'}, list_move, "go to the last row"},
	[ACTION_SEARCH] = {{F(3), '/'}, search_open, "search as you type: regex, smart case", "Search", "Find"},
	[ACTION_NEXT_MATCH] = {{'n'}, search_again, "go to the next match"},
	[ACTION_PREVIOUS_MATCH] = {{'N'}, search_again, "go to the previous match"},

	[ACTION_EXPAND] = {{K(RIGHT), 'l', '+'}, list_fold, "expand: who calls this function?", .section = "Look closer"},
	[ACTION_COLLAPSE] = {{K(LEFT), 'h', '-'}, list_fold, "collapse, or go to the row's parent"},
	[ACTION_EXPAND_HOTTEST] = {{'*'}, list_fold, "expand the hottest path"},
	[ACTION_EXPAND_ALL] = {{'E'}, list_fold, "expand all"},
	[ACTION_COLLAPSE_ALL] = {{'C'}, list_fold, "collapse all"},
	[ACTION_DIRECTION] = {{F(5), 'i'}, ui_explain_action, "callers or callees; in Annotate, source or assembly", "Callees"},
	[ACTION_ZOOM] = {{'\n'}, filters_zoom, "zoom into the row; in Annotate, follow the call"},
	[ACTION_UNDO] = {{ESCAPE_KEY, K(BACKSPACE)}, filters_undo, "undo the last zoom or filter"},
	[ACTION_ANNOTATE] = {{F(7), 'a'}, annotate_open, "annotate: which line or instruction is hot?", "Annotate", "Source"},
	[ACTION_SORT] = {{F(6), 's'}, pick_sort, "sort", "Sort"},

	[ACTION_NEXT_VIEW] = {{'\t'}, ui_switch_view, "next view", .section = "Views"},
	[ACTION_PREVIOUS_VIEW] = {{K(BTAB)}, ui_switch_view, "previous view"},
	[ACTION_FUNCTIONS] = {{'1'}, ui_switch_view, "Functions: the hottest first"},
	[ACTION_TREE] = {{'2'}, ui_switch_view, "Tree: calls from the top down"},
	[ACTION_FLAME] = {{'3'}, ui_switch_view, "Flame: the tree as boxes, as wide as their cost"},
	[ACTION_PROCESSES] = {{'4'}, ui_switch_view, "Processes and their threads"},
	[ACTION_LIBRARIES] = {{'5'}, ui_switch_view, "Libraries"},
	[ACTION_TIMELINE] = {{'6'}, ui_switch_view, "Timeline: a lane for each thread"},
	[ACTION_STACKS] = {{'7'}, ui_switch_view, "Stacks: the heaviest backtraces"},

	[ACTION_FILTER] = {{F(4), '\\'}, filter_open, "filter as you type: hide what does not match", "Filter", .section = "Choose samples"},
	[ACTION_PICK_PROCESS] = {{'p'}, pick_task, "pick a process"},
	[ACTION_PICK_THREAD] = {{'t'}, pick_task, "pick a thread"},
	[ACTION_PICK_LIBRARY] = {{'d'}, pick_library, "pick a DSO"},
	[ACTION_PICK_CAPTURE] = {{'c'}, pick_capture, "pick a captured text, such as a query"},
	[ACTION_PICK_EVENT] = {{F(2), 'e'}, pick_event, "switch to another event, or add one", "Event"},
	[ACTION_PICK_GROUPING] = {{'y'}, pick_grouping, "group by name, process, thread, CPU or capture"},

	[ACTION_OWN_CODE] = {{'o'}, filters_toggle, "own code only: fold libraries and the kernel into it", .section = "Simplify stacks"},
	[ACTION_KERNEL] = {{'K'}, filters_toggle, "kernel frames on or off"},
	[ACTION_HIDE] = {{'x'}, filters_hide, "hide this function: fold it into its callers"},
	[ACTION_RECURSION] = {{'R'}, filters_toggle, "collapse recursion, or show it"},
	[ACTION_INLINES] = {{'I'}, filters_toggle, "inlined frames on or off"},

	[ACTION_PAUSE] = {{F(8), ' '}, time_pause, "pause the screen; sampling goes on", "Pause", .section = "Time"},
	[ACTION_SHORTER_WINDOW] = {{'['}, time_resize, "shorter window"},
	[ACTION_LONGER_WINDOW] = {{']'}, time_resize, "longer window"},
	[ACTION_STEP_BACK] = {{'<', ','}, time_step, "step back through history"},
	[ACTION_STEP_FORWARD] = {{'>', '.'}, time_step, "step forward"},
	[ACTION_MARK] = {{'v'}, ui_explain_action, "in Timeline, start a span; move, then Enter shows it"},
	[ACTION_RESET] = {{'r'}, time_reset, "reset: forget the samples so far"},
	[ACTION_BASELINE] = {{'b'}, time_baseline, "take a baseline, and see what grows and shrinks"},
	[ACTION_COMPARE] = {{'B'}, time_compare, "comparison with the baseline on or off"},

	[ACTION_HELP] = {{F(1), '?'}, ui_toggle_pane, "this help", "Help", .section = "Other"},
	[ACTION_MESSAGES] = {{'m'}, ui_toggle_pane, "messages, and the command's output"},
	[ACTION_SAVE] = {{F(9), 'w'}, save_open, "save what is on screen, in any format", "Save"},
	[ACTION_THEME] = {{'T'}, ui_repaint, "colours for a light or a dark background"},
	[ACTION_REDRAW] = {{CONTROL_KEY('L')}, ui_repaint, "redraw"},
	[ACTION_QUIT] = {{F(10), 'q'}, ui_quit, "quit, or close the help or the messages", "Quit"},
};
/* clang-format on */

const struct action_info *action_info(enum action action)
{
	return &actions[action];
}

enum action action_for_key(uint32_t key)
{
	for (enum action action = 1; key && action < ACTION_COUNT; action++)
		for (size_t i = 0; i < ACTION_KEYS_MAX; i++)
			if (actions[action].keys[i] == key)
				return action;
	return ACTION_NONE;
}

struct figure key_label(uint32_t key)
{
	static const struct {
		uint32_t key;
		struct figure name;
	} names[] = {
		{K(UP), {"Up"}},	  {K(DOWN), {"Down"}},	{K(LEFT), {"Left"}},
		{K(RIGHT), {"Right"}},	  {K(PPAGE), {"PgUp"}}, {K(NPAGE), {"PgDn"}},
		{K(HOME), {"Home"}},	  {K(END), {"End"}},	{K(BACKSPACE), {"Backspace"}},
		{K(BTAB), {"Shift-Tab"}}, {'\t', {"Tab"}},	{'\n', {"Enter"}},
		{ESCAPE_KEY, {"Esc"}},	  {' ', {"Space"}},
	};
	struct figure name;

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (names[i].key == key)
			return names[i].name;
	if (key > F(0))
		snprintf(name.text, sizeof(name.text), "F%u", key - F(0));
	else if (key < ' ')
		snprintf(name.text, sizeof(name.text), "Ctrl-%c", (char)(key + '@'));
	else
		snprintf(name.text, sizeof(name.text), "%c", (char)key);
	return name;
}
