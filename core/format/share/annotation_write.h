/* One function's hot lines or instructions, as plain text. */
#pragma once

#include "core/profile/annotate/annotation.h"
#include "core/profile/query/snapshot.h"

/*
 * The snapshot is of the annotation's query. Instructions are shown with `assembly` or where no
 * source could be read, if there are any. The caller checks the stream.
 */
void write_annotation(const struct snapshot *snapshot, const struct annotation *annotation,
		      bool assembly, FILE *out);

/* "name (library)", which tells namesakes apart, or the name alone. The caller frees it. */
never_null char *qualified_function_name(const struct function *function);
