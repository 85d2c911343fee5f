/* Reads the maps that bpftrace prints. Each one whose keys have a stack becomes an event. */
#pragma once

#include "core/format/io/text_lines.h"
#include "core/profile/store/builder.h"

/* Whether a line, and the one before it, show this kind of text. */
bool bpftrace_recognise(const char *line, const char *previous);

/* The caller flushes the builder afterwards. */
must_check struct error *bpftrace_read(struct lines *lines, struct profile_builder *builder,
				       struct notices *notices);
