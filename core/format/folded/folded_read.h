/*
 * Reads folded text: one "comm;outermost;...;leaf weight" a line, with the frame suffixes, such
 * as "_[k]", that stacktop and the flame graph tools write.
 */
#pragma once

#include "core/format/io/text_lines.h"
#include "core/profile/store/builder.h"

/* Each takes a line with no blanks at its end. An empty line counts as a comment. */
bool folded_is_comment(const char *line);
bool folded_has_weight(const char *line);

/* The caller flushes the builder afterwards. */
must_check struct error *folded_read(struct lines *lines, struct profile_builder *builder,
				     struct notices *notices);
