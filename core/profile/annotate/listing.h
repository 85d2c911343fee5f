/* For annotation: the instructions of one copy of a function, and the text of its source. */
#pragma once

#include "core/base/text.h"
#include "core/profile/annotate/annotation.h"
#include "core/profile/annotate/script_source.h"

static inline const char *copy_sanitized(struct arena *arena, const char *text)
{
	return text ? text_sanitize(arena_strdup(arena, text)) : NULL;
}

/* One symbol's code: the annotated function, a part or clone of it, or one that inlines it. */
struct listing {
	struct dso *dso;
	uint64_t start, end;
	bool provisional;
	const char *problem;				/* or NULL */
	VEC(struct annotated_instruction) instructions; /* with no weights */
	struct arena arena;
};

/* Keeps only the instructions that belong to the function called `name`. */
never_null struct listing *listing_create(struct symbolizer *symbolizer, struct dso *dso,
					  uint64_t start, uint64_t end, const char *name);
void listing_destroy(struct listing *listing);

/* The order of an annotation's lines. */
int listing_earlier_line(const void *left, const void *right);

/*
 * Sorts the annotation's lines, fills in their text, and adds the lines around them. It processes
 * every file, and returns an error for the first that is unreadable or newer than its code. The
 * code is that of `dso`, unless `script` is given.
 */
must_check struct error *listing_add_source(const struct dso *dso,
					    const struct script_origin *script,
					    struct annotation *annotation);
