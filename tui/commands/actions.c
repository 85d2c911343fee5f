#include "tui/commands/actions.h"

#include "tui/commands/navigation.h"
#include "tui/commands/pickers.h"
#include "tui/commands/save.h"
#include "tui/commands/search_filter.h"
#include "tui/commands/wait_commands.h"

#define K(name) SPECIAL_KEY(KEY_##name)
#define F(number) SPECIAL_KEY(KEY_F(number))

static const struct action_info actions[ACTION_COUNT] = {
#define ACTION(id, ...) [id] = {__VA_ARGS__},
#include "tui/state/action_list.h"
};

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
