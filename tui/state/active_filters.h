/* The labels of the filters in the header. Every filter that is in effect has one. */
#pragma once

#include "tui/state/filters.h"

enum active_filter {
	ACTIVE_ZOOM,
	ACTIVE_FILTER,
	ACTIVE_PIDS,
	ACTIVE_TIDS,
	ACTIVE_COMM,
	ACTIVE_DSO,
	ACTIVE_CAPTURE,
	ACTIVE_FOCUS,
	ACTIVE_IGNORED,
	ACTIVE_LONGER_THAN,
	ACTIVE_NO_IDLE,
	ACTIVE_SPAN,
	ACTIVE_HIDDEN,
	ACTIVE_FRAMES,
	ACTIVE_OWN_CODE,
	ACTIVE_NO_KERNEL,
	ACTIVE_NO_INLINE,
	ACTIVE_UNNAMED,
	ACTIVE_RECURSION,
	ACTIVE_WAKERS,
	ACTIVE_WAIT_FRAMES,
	ACTIVE_MASKED,
	ACTIVE_FILTER_COUNT,
};

/* Returns NULL if the filter is not in effect. The caller frees it. */
char *active_filter_label(struct ui *ui, enum active_filter filter);
void active_filter_remove(struct filters *filters, enum active_filter filter);
