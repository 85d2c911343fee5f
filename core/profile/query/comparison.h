/* Compares column 0 with the baseline in amounts, and says how much sampling alone explains. */
#pragma once

#include <math.h>

#include "core/base/notices.h"
#include "core/profile/query/query.h"

/* A change is noise unless it exceeds this many standard deviations of the sampling error. */
#define NOISE_DEVIATIONS 3

struct snapshot;

/* What a side's sampling error is computed from. Weights are in its column's own unit. */
struct sampling_error {
	bool is_unknown;
	bool is_timed;	   /* `unfiltered` is exact, and samples only divide it, as with wall */
	double variance;   /* of the column's weight, if each sample were independent */
	double estimated;  /* the part of that weight which is not exact */
	double unfiltered; /* the weight in the window, with no filter */
	double samples;	   /* behind that weight */
	double of_total;   /* the error of that, if the kernel's own count shows it; or 0 */
};

struct compared_side {
	struct run_facts facts;
	uint64_t length;      /* of the time compared; 0 if its file has none */
	double scale;	      /* turns a weight into the comparison's amount */
	uint64_t cut_samples; /* their outer functions' totals are too low */
	struct sampling_error error;
};

enum basis_reason {
	SINCE_ASKED,
	SINCE_GAUGE,
	SINCE_TWO_RUNS,
	SINCE_TWO_STRETCHES,
	SINCE_ONE_STRETCH, /* the other does not say */
	SINCE_RUN_AND_STRETCH,
	SINCE_PART_OF_TIME,
	SINCE_NOT_SAID,
	SINCE_NO_TIME,
};

struct comparison {
	enum comparison_basis basis; /* BASIS_NONE if the two have no amounts in common */
	enum basis_reason reason;
	enum event_unit unit;
	bool assumes_period; /* one side has only counts, and each weighs as the other's samples */
	struct compared_side before, now;
};

/* Totals, levels, or amounts each second. */
struct change {
	double before, now;
	double noise; /* how far apart sampling alone could put them; NAN if that is not known */
};

/* `weights` is by column. All zero for BASIS_NONE. */
struct change snapshot_change(const struct snapshot *snapshot, const uint64_t *weights);

/* The same for all that passed the filters. */
struct change snapshot_total_change(const struct snapshot *snapshot);

static inline double change_growth(struct change change)
{
	return change.now - change.before;
}

/* INFINITY for growth from nothing. */
static inline double change_percent(struct change change)
{
	return change.now == change.before ? 0 : 100 * change_growth(change) / change.before;
}

static inline bool change_exceeds_noise(struct change change)
{
	return fabs(change_growth(change)) > (isnan(change.noise) ? 0 : change.noise);
}

/* Whether changes are ranked and coloured by amounts, and not by shares. */
bool snapshot_compares_amounts(const struct snapshot *snapshot);

/* Whether a change within the noise is marked or left out. */
bool snapshot_judges_noise(const struct snapshot *snapshot);

/* Adds a notice if the baseline is empty or not comparable, or if something is assumed. */
void snapshot_explain_baseline(const struct snapshot *snapshot, struct notices *notices);
