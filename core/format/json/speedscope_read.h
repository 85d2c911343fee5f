/* speedscope's file format, sampled or evented. Each of a file's profiles becomes a thread. */
#pragma once

#include "core/format/json/json_tree.h"
#include "core/format/json/span_log.h"

/* An error begins with the JSON path. `name` is the file's, for notices. */
must_check struct error *speedscope_read(const json_t *root, const char *name, struct span_log *log,
					 struct notices *notices);
