/* What bcc's tools add to folded text: delimiters, missed stacks and a closing warning. */
#pragma once

#include "core/format/io/text_lines.h"

/* Starts the frame that stands for a stack that did not fit in bcc's table. */
#define BCC_MISSED_PREFIX "[Missed "

/* A zeroed struct is ready for use. */
struct folded_bcc {
	struct buffer rewritten;
	bool has_delimiters;
	uint64_t missed_stacks;
};

void folded_bcc_free(struct folded_bcc *bcc);

/*
 * Returns the frames as stacktop writes them: the kernel's, which follow "-", get their suffix, and
 * the waker's, which follow "--" innermost first, are turned round. Until a line shows that the
 * file is bcc's, these are functions. It may overwrite `frames`.
 */
char *folded_bcc_rewrite(struct folded_bcc *bcc, char *frames);

void folded_bcc_report(const struct folded_bcc *bcc, const char *file, struct notices *notices);

/* If the current line is bcc's warning of lost stacks, passes it on and returns true. */
bool bcc_report_warning(const struct lines *lines, struct notices *notices);
