/* The notices of the screen. */
#include "tui/notices/wording.h"

const struct wording screen_wordings[] = {
	{"screen-saved", "Saved {}{}"},
	{"screen-save-failed", "Not saved: {}"},
	{"screen-downloads-skipped",
	 "the remaining downloads were skipped, so names may be missing"},
	{0},
};
