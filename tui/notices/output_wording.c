/* The notices of core/format, the sinks and the session. */
#include "tui/notices/wording.h"

const struct wording output_wordings[] = {
	{0},
};
