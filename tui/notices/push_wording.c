/* Notices about sending profiles to a server. */
#include "tui/notices/wordings.h"

const struct wording push_wordings[] = {
	{0},
};
