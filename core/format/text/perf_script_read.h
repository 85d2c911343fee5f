/* Reads the text of perf script: for each sample a head, and then its call chain or nothing. */
#pragma once

#include "core/format/io/text_lines.h"
#include "core/profile/store/builder.h"

/* Whether a line, and the one before it, show this kind of text. */
bool perf_script_recognise(const char *line, const char *previous);

/* The caller flushes the builder afterwards. */
must_check struct error *perf_script_read(struct lines *lines, struct profile_builder *builder,
					  struct notices *notices);
