/* The notices of tui itself. */
#include "tui/notices/wording.h"

const struct wording cli_wordings[] = {
	{0},
};
