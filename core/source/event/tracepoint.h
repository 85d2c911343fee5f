/* The kernel's tracepoints: finding them, and reading the fields of their samples. */
#pragma once

#include "core/base/vec.h"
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
	char *name;
	uint32_t offset, size;
	enum {
		FIELD_UNSIGNED,
		FIELD_SIGNED,
		FIELD_POINTER,
		FIELD_DEVICE,
		FIELD_TEXT,	     /* in place */
		FIELD_TEXT_AT,	     /* a length and an offset from the start of the sample */
		FIELD_TEXT_RELATIVE, /* a length and an offset from the end of the field */
	} form;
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
