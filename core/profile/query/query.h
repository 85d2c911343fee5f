/* What to select from a profile, and how to group it. Zero selects all of the first event. */
#pragma once

#include "core/model/model.h"
#include "core/profile/store/folding.h"

/* One column for each event, one for the baseline, and two for the parts of `wall`. */
#define EVENT_COLUMNS_MAX 6
#define COLUMNS_MAX (EVENT_COLUMNS_MAX + 3)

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

/* How the screen or a format presents waits: see wait_stacks.h. */
enum wait_style {
	WAITS_AS_RECORDED, /* every frame, and the waker's part if there is one */
	WAITS_IN_TREE,	   /* with `wakers`, a stack goes on with its waker's part */
	WAITS_IN_LIST,	   /* with `wakers`, those parts are listed beside the tree */
};

/* What the amounts of a comparison are. */
enum comparison_basis {
	BASIS_NONE,
	BASIS_TOTALS,
	BASIS_RATES,
	BASIS_LEVELS, /* of a gauge */
};

/* It owns its strings and vectors. The patterns are those of core/base/pattern.h, or NULL. */
struct query {
	uint32_t event;	      /* column 0, by its number in the profile */
	bool other_events;    /* the others too, as further columns, as many as fit */
	VEC(uint32_t) events; /* if not empty, limits other_events to these */
	bool compare;	      /* the baseline too, if there is one, as the last column */
	bool by_amount;	      /* changes are judged by amounts, not by shares: see comparison.h */
	enum comparison_basis basis; /* totals or rates; BASIS_NONE lets the profiles decide */

	struct time_window window;

	VEC(uint32_t) pids, tids;
	char *comm;	      /* the thread's name or the process's matches */
	bool comm_or_cmdline; /* or else the process's latest command line does */
	char *dso;    /* the stack passes through a library that matches: see query_dso_subject */
	char *focus;  /* the stack passes through a function whose name or an alias matches */
	char *filter; /* as `focus`, typed on the screen; both must match */
	function_id through;	  /* the stack passes through this function, unless 0 */
	char *ignore;		  /* the stack passes through no function that matches */
	VEC(function_id) ignored; /* nor through any of these */
	bool no_idle;		  /* see idle_threads.h */
	uint64_t longer_than;	  /* nanoseconds, or 0: see longer_than.h */

	const char *label;   /* a key, not owned: the snapshot lists its values. Or NULL */
	char *label_value;   /* that label's value matches */
	bool no_cmdline;     /* for saving: no command line, and no title, is in the result */
	bool masks_literals; /* in captured text */

	struct folding folding;
	enum wait_style wait_style;
	bool wakers;
	bool wait_frames; /* a wait keeps its frames below the call that blocked */
	enum grouping by;
	char *by_label; /* a key */
	enum weighting weight;
	char *weight_label; /* a key */

	/* Optional parts of the snapshot. */
	uint32_t timeline_bins; /* each thread's lane has this many bins; 0 for no lanes */
	uint64_t timeline_from, timeline_to; /* what lanes cover; with `to` 0, the whole history */
	bool durations;			     /* see durations.h */
	bool call_costs;		     /* see call_costs.h */
	bool processes;			     /* see process_status */
	bool thread_weights;		     /* see thread_weights.h */
	bool source_lines;		     /* see hot_lines.h */
	uint32_t row_limit; /* for each table of a text report, or 0 for the usual number */
	size_t backtraces;  /* this many of the heaviest stacks; SIZE_MAX for all */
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

static inline bool query_stacks_have_wakers(const struct query *query)
{
	return query->wait_style == WAITS_AS_RECORDED ||
	       (query->wakers && query->wait_style == WAITS_IN_TREE);
}

/* Whether it is off-cpu or wall. */
static inline bool is_wait_event(const struct event_info *event)
{
	return event->unit == UNIT_WAIT_TIME && !starts_with(event->name, AROUND_PREFIX);
}

static inline bool query_is_by_cmdline(const struct query *query)
{
	return query->by == BY_LABEL && same_text(query->by_label, LABEL_KEY_CMDLINE);
}

static inline bool query_is_by_capture(const struct query *query)
{
	return query->by == BY_LABEL && same_text(query->by_label, LABEL_KEY_CAPTURE);
}
