/* The words, figures and rows of a comparison, for the reports and the screen. */
#pragma once

#include "core/format/report/writers.h"

/* "totals", "rates" or "levels". */
const char *basis_name(enum comparison_basis basis);

/* Why that was chosen: "both are whole runs of a command". */
const char *basis_reason_text(enum basis_reason reason);

/* One of the comparison's amounts: "1.42 s", or between rates "520 ms/s". */
struct figure figure_compared(const struct snapshot *snapshot, double amount);

/* Now less before: "+3.50 MiB", "-12/s", or "=". */
struct figure figure_growth(const struct snapshot *snapshot, struct change change);

/* "+25.0%", "+1900%", "new", "gone" or "=". */
struct figure figure_percent_change(struct change change);

/* Adds "1.20 s -> 1.50 s: +300 ms (+25.0%)", and the noise if the snapshot judges that. */
void describe_change(const struct snapshot *snapshot, struct change change, struct buffer *line);

struct changed_function {
	const struct function *function;
	const uint64_t *weights; /* its self or its total, by column */
	double growth;		 /* as an amount, or in points of a share if those are compared */
};

typedef VEC(struct changed_function) changed_functions;

/* Every listed function that changed, the largest change first. */
changed_functions find_changes(const struct snapshot *snapshot, bool by_total);

/* The text reports of --base and of diff. */
void write_base(const struct snapshot *snapshot, FILE *out);
void write_diff(const struct snapshot *snapshot, FILE *out);
