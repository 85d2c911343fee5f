/* The notices of core/base, core/bpf and core/source. */
#include "tui/notices/wording.h"

const struct wording source_wordings[] = {
	{0},
};
