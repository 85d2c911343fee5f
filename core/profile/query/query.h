/* A question put to a profile. All zero asks for everything, of the first event. */
#pragma once

#include "core/base/vec.h"
#include "core/model/model.h"

/* Events side by side, and a baseline. */
#define EVENT_COLUMNS_MAX 6
#define COLUMNS_MAX (EVENT_COLUMNS_MAX + 1)

/*
 * A function's id is a hash of its name and its library's name, so it is the same in every
 * snapshot, run and build. Never 0.
 */
typedef uint64_t function_id;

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

/* How frames are folded into their callers. A stack never loses its last frame. */
struct folding {
	char *hide;		 /* a pattern */
	VEC(function_id) hidden; /* more functions to hide */
	bool own_code;
	bool no_kernel;
	bool no_inline;
	bool collapse_recursion;
	bool collapse_self_calls; /* only a function's calls to itself, so that none is lost */
	bool by_line;		  /* calls from different lines of a function are different nodes */
};

void folding_copy(const struct folding *folding, struct folding *copy);
void folding_free(struct folding *folding);
bool folding_equal(const struct folding *a, const struct folding *b);

/* It owns its strings and vectors. The patterns are those of core/base/pattern.h, or NULL. */
struct query {
	uint32_t event;	      /* column 0, by its number in the profile */
	bool other_events;    /* the others too, as further columns, as many as fit */
	VEC(uint32_t) events; /* if any, the only others that count */
	bool compare;	      /* the baseline too, if there is one, as the last column */

	/* Nanoseconds. The window is the end of [from, to); a `to` or `window` of 0 is no limit. */
	uint64_t from, to, window;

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
