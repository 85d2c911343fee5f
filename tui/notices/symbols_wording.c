/* The notices of symbols and unwind. */
#include "tui/notices/wording.h"

const struct wording symbols_wordings[] = {
	{0},
};
