/* Notices about JSON profiles, and about several files. */
#include "tui/notices/wordings.h"

const struct wording file_wordings[] = {
	{0},
};
