/* Turns a notice into text, with the tables of wordings.h. */
#pragma once

#include "core/base/notices.h"

/* Returns a notice as one line that is safe for a terminal. The caller frees it. */
never_null char *notice_text(struct notices *notices, size_t position);

/* As notice_text, for the notices that were only counted after this one; NULL if none were. */
char *notice_omitted_text(struct notices *notices, size_t position);
