/* Parses perf's event syntax. It does not look up any name. */
#pragma once

#include "core/base/error.h"
#include "core/base/vec.h"

#define PRECISE_MAX 3

struct event_modifiers {
	bool user, kernel, hypervisor; /* u, k, h; none of them means all */
	bool guest, host;	       /* G, H */
	bool not_idle;		       /* I */
	bool pinned;		       /* D */
	bool most_precise;	       /* P */
	uint8_t precise;	       /* the number of p */
};

/* A term that is for the PMU: "umask=0x2", or just "edge" or "mem-loads". */
struct event_term {
	char *name;
	uint64_t value; /* 1 if none was written */
	bool has_value;
};

struct event_spec {
	char *text;  /* as written */
	char *name;  /* with no terms or modifiers; in "cpu/event=1/", the PMU's */
	char *label; /* the displayed name: name=, or the text without its rate */
	VEC(struct event_term) terms;
	struct event_modifiers modifiers;
	uint64_t period; /* these two are 0 unless written */
	uint32_t frequency;
};

typedef VEC(struct event_spec) event_specs;

/* Appends each event of a list. Free `specs` even after an error, which is a usage error. */
must_check struct error *event_specs_parse(const char *list, event_specs *specs);
void event_specs_free(event_specs *specs);

/* Appends the terms in "a=1,b" to the spec's, as for a PMU's own definition of an event. */
must_check struct error *event_spec_add_terms(struct event_spec *spec, const char *terms);
void event_spec_free(struct event_spec *spec);

/* Decimal, or hexadecimal after 0x, and nothing else. */
bool event_parse_number(const char *text, uint64_t *number);
