/* A question put to a profile. All zero asks for everything, of the first event. */
#pragma once

#include "core/model/model.h"
#include "core/profile/store/folding.h"

/* Events side by side, and a baseline. */
#define EVENT_COLUMNS_MAX 6
#define COLUMNS_MAX (EVENT_COLUMNS_MAX + 1)

/* What the root of each stack is. */
enum grouping {
	BY_COMM,
	BY_PID,
	BY_TID,
	BY_CPU,
	BY_CAPTURE,
	BY_FIELD,
	BY_NOTHING,
};

enum weighting {
	WEIGH_DEFAULT, /* the event's own weight, except that folded text counts a timer's samples
			*/
	WEIGH_SAMPLES,
	WEIGH_PERIOD,
	WEIGH_FIELD,
};

/* It owns its strings and vectors. The patterns are those of core/base/pattern.h, or NULL. */
struct query {
	uint32_t event;	      /* column 0, by its number in the profile */
	bool other_events;    /* the others too, as further columns, as many as fit */
	VEC(uint32_t) events; /* if any, the only others that count */
	bool compare;	      /* the baseline too, if there is one, as the last column */

	struct time_window window;

	VEC(uint32_t) pids, tids;
	char *comm;    /* the thread's name or the process's matches */
	char *capture; /* the captured text matches */
	char *dso;     /* the stack passes through a library whose name matches */
	char *focus;   /* the stack passes through a function whose name or an alias matches */
	char *filter;  /* likewise, and besides: the screen's own */
	function_id through; /* the stack passes through this function, unless 0 */

	struct folding folding;
	enum grouping by;
	char *by_field;
	enum weighting weight;
	char *weight_field;

	/* Optional parts of the answer. */
	uint32_t timeline_bins; /* lanes with this many bins */
	size_t backtraces;	/* this many of the heaviest stacks; SIZE_MAX for all */
};

void query_copy(const struct query *query, struct query *copy);
void query_free(struct query *query);

/* Whether it asks for this event, as its own or as one of the others. */
bool query_has_event(const struct query *query, uint32_t event);

/* Whether anything but time narrows the samples. */
bool query_filters(const struct query *query);
