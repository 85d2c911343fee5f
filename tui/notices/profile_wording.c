/* The notices of core/profile and the analyser. */
#include "tui/notices/wording.h"

const struct wording profile_wordings[] = {
	{0},
};
