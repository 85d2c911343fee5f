/*
 * What a script's text says and V8 does not keep: where its lines start, and which class each of
 * its methods is in. A position is an index in the text's UTF-16 units.
 */
#pragma once

#include "core/base/arena.h"
#include "core/runtime/v8/v8_objects.h"

struct class_member {
	uint32_t position; /* of its list of parameters */
	const char *class;
};

/* A zeroed struct is a text that could not be read. */
struct source_index {
	const uint32_t *line_starts;
	const struct class_member *members;
	uint32_t line_count, member_count;
};

struct source_index source_index_create(const utf16_text *text, struct arena *arena);

/* Counts from 1; 0 if unknown. */
uint32_t source_line(const struct source_index *index, int32_t position);

/* The class of the function that starts there, or NULL. */
const char *source_class(const struct source_index *index, int32_t position);
