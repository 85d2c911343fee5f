/*
 * Reads the stacks that bcc's profile, offcputime, offwaketime, wakeuptime and stackcount print: a
 * frame a line, then the task, and then a number.
 */
#pragma once

#include "core/format/io/text_lines.h"
#include "core/profile/store/builder.h"

/* Whether a line, and the one before it, show this kind of text. */
bool bcc_recognise(const char *line, const char *previous);

/* The caller flushes the builder afterwards. */
must_check struct error *bcc_read(struct lines *lines, struct profile_builder *builder,
				  struct notices *notices);
