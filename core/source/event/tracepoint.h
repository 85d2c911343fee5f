/* The kernel's tracepoints: finding them, and reading the fields of their samples. */
#pragma once

#include "core/base/vec.h"
#include "core/model/label.h"
#include "core/model/sampling.h"
#include "core/source/event/generic.h"

/*
 * Opens the root of tracefs, unless `*tracefs` is open already. If tracefs is not mounted, this
 * makes a private mount, which lasts as long as the descriptor.
 */
must_check struct error *tracefs_open(int *tracefs);

/* Visits the "group:name" that match a pattern of that form, in order. */
void tracefs_each(int tracefs, const char *pattern, event_name_visitor *visit, void *context);

struct tracepoint_field {
	char *key; /* of its label */
	uint32_t offset, size;
	enum label_type type;
	enum {
		FIELD_IN_PLACE,
		FIELD_AT_OFFSET, /* it holds a length and an offset from the start of the sample */
		FIELD_AT_RELATIVE, /* it holds a length and an offset from its own end */
	} place;
};

struct tracepoint {
	uint64_t id;
	int flags_offset; /* of common_flags, which marks interrupts; -1 if there is none */
	VEC(struct tracepoint_field) fields; /* those that are numbers or text */
};

must_check struct error *tracepoint_load(int tracefs, const char *name,
					 struct tracepoint **tracepoint);

/* From the text of its "format" file. */
must_check struct error *tracepoint_parse(const char *format, struct tracepoint **tracepoint);
void tracepoint_destroy(struct tracepoint *tracepoint);

/* Each field that samples carry splits them into more groups, so only wanted ones are kept. */
void tracepoint_drop_unwanted_fields(const struct sampling *sampling,
				     struct tracepoint *tracepoint);
