/* The words for each notice id. */
#pragma once

#include "core/base/notices.h"

/*
 * Each placeholder in `text` takes the next argument: {} as it is, {count} as 14,190, {bytes} as
 * 3.5 MiB, and {seconds} turns nanoseconds into 1.5. A table ends with a NULL id.
 */
struct wording {
	const char *id, *text;
};

extern const struct wording source_wordings[], symbols_wordings[], profile_wordings[],
	output_wordings[], cli_wordings[], screen_wordings[];

/* A kept notice as one line that is safe for a terminal. The caller frees it. */
never_null char *notice_text(struct notices *notices, size_t position);

/* As notice_text, for the notices that were only counted after this one; NULL if none were. */
char *notice_omitted_text(struct notices *notices, size_t position);
