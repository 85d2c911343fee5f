/* Script frames in folded text: "Class.method (file.py)", or py-spy's "method (dir/file.py:12)". */
#pragma once

#include "core/base/map.h"
#include "core/base/text.h"
#include "core/model/model.h"

/*
 * A native name may end in brackets too, so the file must look like a script's. One with no
 * extension is recognised once it has had a "<module>" frame: `programs` is the set of those.
 */
bool folded_is_script(const char *frame, const struct map *programs);

/* Splits a frame that folded_is_script accepts, in place. The result points to `site`. */
struct location_info folded_split_script(char *frame, struct map *programs, struct site_info *site);

/*
 * Appends " (file)" to the name of a script's function, for viewers that go by name alone. It adds
 * nothing if `file` is empty, or if `path`, which may be NULL, is a package that the name has too.
 */
void folded_add_script_file(struct buffer *name, const char *file, const char *path);
