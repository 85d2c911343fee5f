/* Reads the last report of bcc's memleak: the stacks that hold the most memory. */
#pragma once

#include "core/format/io/text_lines.h"
#include "core/profile/store/builder.h"

/* Whether a line, and the one before it, show this kind of text. */
bool memleak_recognise(const char *line, const char *previous);

/* The caller flushes the builder afterwards. */
must_check struct error *memleak_read(struct lines *lines, struct profile_builder *builder,
				      struct notices *notices);
