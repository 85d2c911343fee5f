/* Where in one function the samples are: by line of source and by instruction. */
#pragma once

#include "core/profile/query/query.h"
#include "core/profile/store/profile.h"
#include "symbols/code/disassembly.h"

/* A recursive stack counts once, at the function's innermost frame. */
struct spot_weight {
	uint64_t self;	       /* sampled in the code here, inlined code included */
	uint64_t total;	       /* self, plus what it calls */
	function_id callee;    /* the heaviest function that was sampled under it, or 0 */
	uint64_t callee_total; /* the weight under that callee */
};

/* That callee, or 0 if it is rare: it is then usually an interrupt. */
static inline function_id spot_callee(const struct spot_weight *weight)
{
	return weight->callee_total >= weight->total / 10 ? weight->callee : 0;
}

struct annotated_line {
	const char *file;
	uint32_t number;
	const char *text; /* NULL if the source could not be read */
	struct spot_weight weight;
};

typedef VEC(struct annotated_line) annotated_lines;

struct annotated_instruction {
	struct instruction code;
	const char *library;
	const char *target_name; /* of a call or jump that leaves the function, or NULL */
	const char *file;	 /* or NULL */
	uint32_t line;
	struct spot_weight weight;
};

/* Immutable, independent of the profile, and safe for a terminal. */
struct annotation {
	function_id function;
	const char *name;      /* NULL if it has no samples */
	uint64_t self, total;  /* as the query weighs samples */
	uint32_t exponent;     /* each weight is divided by ten to this power: see weighing.h */
	const char *warning;   /* what is missing or doubtful, and why; or NULL */
	bool provisional;      /* debug information is still loading: run it again later */
	annotated_lines lines; /* by file and number, with some context */
	VEC(struct annotated_instruction) instructions; /* by address, within each copy */
	struct arena arena;
};

void annotation_destroy(struct annotation *annotation);

/* An error with the reason, if it has neither lines nor instructions. */
must_check struct error *annotation_check(const struct annotation *annotation);

/* Whether the text of any line could be read. */
bool annotation_has_source(const struct annotation *annotation);

/* NULL if the instruction has no line. */
const struct annotated_line *annotation_line_of(const struct annotation *annotation,
						const struct annotated_instruction *instruction);

/* Caches disassembly between requests. One thread at a time may use it. */
struct annotator;

/* A saved profile's binaries are also looked for under `symfs`, which is borrowed or NULL. */
never_null struct annotator *annotator_create(const char *symfs);
void annotator_destroy(struct annotator *annotator);

/* On the profile's thread. */
never_null struct annotation *annotator_run(struct annotator *annotator, struct profile *profile,
					    const struct query *query, function_id function);
