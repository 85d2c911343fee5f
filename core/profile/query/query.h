/* What to select from a profile, and how to group it. Zero selects all of the first event. */
#pragma once

#include "core/model/model.h"
#include "core/profile/store/folding.h"

/* One column for each event, and one for the baseline. */
#define EVENT_COLUMNS_MAX 6
#define COLUMNS_MAX (EVENT_COLUMNS_MAX + 1)

/* What the root of each stack is. */
enum grouping {
	BY_COMM,
	BY_PID,
	BY_TID,
	BY_CPU,
	BY_LABEL,
	BY_NOTHING,
};

enum weighting {
	WEIGH_DEFAULT, /* the event's unit; but folded text counts CPU time in samples */
	WEIGH_SAMPLES,
	WEIGH_PERIOD,
	WEIGH_LABEL,
};

/* It owns its strings and vectors. The patterns are those of core/base/pattern.h, or NULL. */
struct query {
	uint32_t event;	      /* column 0, by its number in the profile */
	bool other_events;    /* the others too, as further columns, as many as fit */
	VEC(uint32_t) events; /* if not empty, limits other_events to these */
	bool compare;	      /* the baseline too, if there is one, as the last column */

	struct time_window window;

	VEC(uint32_t) pids, tids;
	char *comm;   /* the thread's name or the process's matches */
	char *dso;    /* the stack passes through a library that matches: see query_dso_subject */
	char *focus;  /* the stack passes through a function whose name or an alias matches */
	char *filter; /* as `focus`, typed on the screen; both must match */
	function_id through; /* the stack passes through this function, unless 0 */

	const char *label; /* a key, not owned: the snapshot lists its values. Or NULL */
	char *label_value; /* that label's value matches */

	struct folding folding;
	enum grouping by;
	char *by_label; /* a key */
	enum weighting weight;
	char *weight_label; /* a key */

	/* Optional parts of the snapshot. */
	uint32_t timeline_bins; /* each thread's lane has this many bins; 0 for no lanes */
	uint64_t timeline_from, timeline_to; /* what lanes cover; with `to` 0, the whole history */
	bool durations;			     /* see durations.h */
	bool call_costs;		     /* see call_costs.h */
	size_t backtraces; /* this many of the heaviest stacks; SIZE_MAX for all */
};

void query_copy(const struct query *query, struct query *copy);
void query_free(struct query *query);

/* Whether the query includes this event, in any column. */
bool query_has_event(const struct query *query, uint32_t event);

/* Whether it has any filter other than the time window. */
bool query_filters(const struct query *query);

/* What `dso` is matched against: a library's name, or its identity if the pattern has a slash. */
static inline const char *query_dso_subject(const struct query *query, const char *name,
					    const char *identity)
{
	return query->dso && strchr(query->dso, '/') ? identity : name;
}

static inline bool query_is_by_capture(const struct query *query)
{
	return query->by == BY_LABEL && same_text(query->by_label, LABEL_KEY_CAPTURE);
}
