/* V8's .cpuprofile, from node --cpu-prof or Chrome. Frames are named as those of a live Node. */
#pragma once

#include "core/format/json/json_tree.h"
#include "core/format/json/span_log.h"

/* An error begins with the JSON path. `name` is the file's, for notices. */
must_check struct error *cpuprofile_read(const json_t *root, const char *name, struct span_log *log,
					 struct notices *notices);
