/*
 * The result of a query: immutable, and independent of the profile, so it can pass to another
 * thread. All of its text is valid UTF-8 and safe for a terminal.
 *
 * Every weight comes in `column_count` columns. Column 0 is the query's event; a figure that is
 * not by column, such as a count of samples, refers to column 0. After those, an array of weights
 * may have the two parts of `wall`: see wait_summary.
 */
#pragma once

#include "core/base/arena.h"
#include "core/base/map.h"
#include "core/base/notices.h"
#include "core/model/usage.h"
#include "core/profile/query/comparison.h"
#include "core/profile/query/query.h"
#include "core/profile/store/profile.h"

#define TREND_BINS 8
#define ACTIVITY_BINS 20
#define ROOT_NODE 0

struct column {
	struct event_info event;
	enum event_unit unit; /* of the weights: UNIT_EVENTS where they are samples or a field */
	bool is_baseline;
	bool is_other_run;	  /* a baseline from a file: its weights are in no thread's row */
	uint64_t samples, weight; /* the sums over all that passed the filters */
	uint32_t exponent;	  /* each weight is divided by ten to this power: see weighing.h */
	uint64_t from;		  /* the snapshot's, or later if the event was opened later */
};

struct function {
	function_id id;
	const char *name;
	const char *signature;	   /* the full name, or `name` */
	const char *aliases;	   /* one a line, or NULL */
	const char *library;	   /* "" if it has none */
	const char *library_label; /* the label of its library's row, or "" */
	const char *file;	   /* or NULL */
	enum code_kind kind;
	bool is_root;		 /* a pseudo-function for a group of samples or a cut */
	bool listed;		 /* shown in lists: not a root, and its library matches query.dso */
	bool always_inlined;	 /* in every node */
	uint32_t first_node;	 /* the rest follow by node.next_of_function */
	float trend[TREND_BINS]; /* self weight over the open time, oldest first */
	uint64_t self[COLUMNS_MAX];
	uint64_t total[COLUMNS_MAX]; /* a stack counts once, however often it recurs */
};

/*
 * The call tree, from the top. Under ROOT_NODE come the groups of query.by (none for BY_NOTHING,
 * or for samples with no such label), under a group "[cut: reason]" for its cut stacks, and then
 * the frames. A parent comes before its children; 0 ends each list; siblings are in no order.
 */
struct node {
	uint32_t parent, first_child, next_sibling;
	uint32_t function; /* its position in `functions` */
	uint32_t next_of_function;
	uint32_t recurs_from; /* the nearest node above with the same function, or 0 */
	uint32_t file;	      /* with by_line: its position in `files`, where 0 is NULL */
	uint32_t line : 31; /* with by_line: where it called its children, or was itself sampled */
	uint32_t inlined : 1;
};

/*
 * A thread under one name. These rows, the lanes and the label rows ignore the query's pids, tids,
 * comm and label_value, so that the pickers can offer them all; `selected` says which pass.
 */
struct thread_row {
	uint32_t pid, tid;
	uint32_t number; /* its position before the rows were sorted */
	const char *comm, *process;
	const struct identity *identity; /* the latest of its process; NULL if it has none */
	bool selected;
	uint64_t samples;
	uint64_t weight[COLUMNS_MAX];
	struct lane *lane; /* see lanes.h; NULL unless the query wants it */
};

/* One value of the query's label. */
struct label_row {
	const char *text;
	uint64_t weight;
};

struct library_row {
	struct library_info library;
	const char *identity; /* unique: the name, or a script's path */
	const char *label;    /* to show: the name, after enough folders to tell scripts apart */
	uint64_t self[COLUMNS_MAX], total[COLUMNS_MAX];
};

/* The shortest text that selects only this row, when query.dso matches it exactly. */
static inline const char *library_filter_text(const struct library_row *row)
{
	return same_text(row->label, row->library.name) ? row->library.name : row->identity;
}

struct backtrace {
	uint32_t leaf;	 /* a node; its parents are the rest */
	uint32_t joined; /* the node of the innermost joined frame, or 0 */
	enum stack_status status;
	uint64_t samples, weight;
};

#define NO_COLUMN UINT32_MAX

/* What is known of the waits, unless the query has them as recorded. */
struct wait_summary {
	uint32_t column; /* the first of off-cpu or wall, or NO_COLUMN */

	/* For `wall`: where an array of weights has these parts of that column's; or 0. */
	uint32_t running, waiting;

	uint32_t idle_threads; /* that pass the other filters, whether or not no_idle drops them */
	uint64_t of_idle, on_locks; /* parts of that column's weight */

	/* The query needs them, and the profile has none. */
	bool lacks_durations, lacks_reasons, lacks_wakers;

	struct wait_reasons *reasons; /* see wait_reasons.h; NULL if no wait has one */
	struct waker_list *wakers;    /* see waker_list.h; NULL unless the query lists them */
};

/* See missing_fields.h. */
struct missing_fields {
	uint64_t without_cmdline; /* samples, if the query groups by that */
	bool by, weight;
	const char *others; /* if either is missing, the fields that samples do have */
};

/* A size in bytes over the window. `peak` is 0 if it is not known. */
struct size_trend {
	uint64_t first, last, peak;
	uint64_t bins[TREND_BINS]; /* at the end of each, oldest first */
	uint32_t processes;	   /* how many `last` is the sum of */
	bool has_exited;	   /* `last` is then from before the exit, or 0 if none was read */
};

struct usage_summary {
	struct size_trend resident; /* the target's; or if the query has one pid, that process's */

	/* The machine's, unless `memory_total` is 0. */
	struct size_trend memory;
	uint64_t memory_total;
	bool has_cpu;
	double cpu[CPU_PART_COUNT]; /* in percent of all CPUs */
};

/* A process of the target as of the window's end, whether or not it has samples. */
struct process_status {
	uint32_t pid;
	char state; /* STATE_EXITED if it did so in the window */
	bool selected;
	const char *name;
	uint64_t resident;
	const struct identity *identity; /* as in thread_row */
};

struct snapshot {
	struct query query;
	struct run_facts facts;
	uint64_t from, to;     /* the time covered; for a rate, see snapshot_open_time */
	uint64_t history_from; /* the history of column 0 is [history_from, facts.duration) */

	VEC(struct event_info) events; /* all that the profile has */
	VEC(uint64_t) event_samples;   /* for each, over the whole history and with no filter */

	uint32_t column_count;
	uint32_t weight_count; /* the columns, and the parts of `wall` */
	struct column columns[COLUMNS_MAX];
	uint64_t unfiltered_samples; /* in the window: distinguishes "no match" from "idle" */
	uint64_t statuses[STACK_STATUS_COUNT]; /* samples */
	uint64_t status_weights[STACK_STATUS_COUNT];
	struct script_coverage scripts;	       /* all zero with FRAMES_NATIVE, which wants none */
	struct script_coverage script_weights; /* the same by weight */
	float activity[ACTIVITY_BINS];	       /* weight over the open time, oldest first */

	VEC(struct function) functions; /* in no order; functions[0] is ROOT_NODE's */
	VEC(struct node) nodes;
	VEC(uint64_t) selves, totals; /* see node_self and node_total */
	VEC(const char *) files;
	struct map call_costs;	      /* by node, if the query wants them */
	struct durations *durations;  /* see durations.h; NULL if there are none */
	struct lanes *lanes;	      /* see lanes.h; NULL unless the query wants them */
	struct comparison comparison; /* all zero without a baseline */
	struct wait_summary waits;
	struct missing_fields missing_fields;
	struct usage_summary usage;
	struct thread_weights *thread_weights; /* see thread_weights.h; NULL if there are none */
	VEC(struct process_status) processes;  /* in no order; if the query wants them */

	/* The latest of each process with a row, and of its ancestors. Parents come first. */
	VEC(const struct identity *) identities;

	/* Heaviest first. */
	VEC(struct thread_row) threads;
	VEC(struct label_row) label_rows;
	VEC(struct library_row) libraries;
	VEC(struct backtrace) backtraces;

	struct arena arena;
};

/* Runs the query, in one pass over the samples in its window. */
never_null struct snapshot *profile_snapshot(struct profile *profile, const struct query *query);
void snapshot_destroy(struct snapshot *snapshot);

static inline uint64_t node_self(const struct snapshot *snapshot, uint32_t node, uint32_t column)
{
	return snapshot->selves.items[(size_t)node * snapshot->weight_count + column];
}

static inline uint64_t node_total(const struct snapshot *snapshot, uint32_t node, uint32_t column)
{
	return snapshot->totals.items[(size_t)node * snapshot->weight_count + column];
}

/* By column. */
static inline const uint64_t *node_totals(const struct snapshot *snapshot, uint32_t node)
{
	return &snapshot->totals.items[(size_t)node * snapshot->weight_count];
}

static inline const struct function *node_function(const struct snapshot *snapshot, uint32_t node)
{
	return &snapshot->functions.items[snapshot->nodes.items[node].function];
}

/* NULL if no sample has it. It searches the whole list. */
const struct function *snapshot_find(const struct snapshot *snapshot, function_id id);

/* Whether it has waits of a Go program, whose goroutines wait without blocking a thread. */
bool snapshot_has_go_waits(const struct snapshot *snapshot);

/* The baseline's column, or 0 if there is none. */
static inline uint32_t snapshot_baseline(const struct snapshot *snapshot)
{
	uint32_t last = snapshot->column_count - 1;

	return snapshot->columns[last].is_baseline ? last : 0;
}

/* Whether column 0 is a level. Its trends and lanes then have what is still held of all so far. */
static inline bool snapshot_is_gauge(const struct snapshot *snapshot)
{
	return snapshot->columns[0].event.is_gauge;
}

/* The nanoseconds of the window in which a column's event was open: what a rate divides by. */
static inline uint64_t snapshot_open_time(const struct snapshot *snapshot, uint32_t column)
{
	return snapshot->to - snapshot->columns[column].from;
}

/* A weight of the column, in the column's unit. */
double column_value(const struct column *column, uint64_t weight);

/* Column 0 by status, for shares: its weights, or its samples if nothing has any weight. */
static inline const uint64_t *snapshot_status_parts(const struct snapshot *snapshot)
{
	return snapshot->columns[0].weight ? snapshot->status_weights : snapshot->statuses;
}

static inline const struct script_coverage *snapshot_script_parts(const struct snapshot *snapshot)
{
	return script_samples(&snapshot->script_weights) ? &snapshot->script_weights
							 : &snapshot->scripts;
}

static inline double percent_of(uint64_t part, uint64_t all)
{
	return all ? 100.0 * (double)part / (double)all : 0;
}

/* A weight as a percentage of its column. */
static inline double snapshot_share(const struct snapshot *snapshot, uint32_t column,
				    uint64_t weight)
{
	return percent_of(weight, snapshot->columns[column].weight);
}

/* Column 0's share less the baseline's, in percentage points. `weights` is by column. */
static inline double snapshot_share_change(const struct snapshot *snapshot, const uint64_t *weights)
{
	uint32_t baseline = snapshot_baseline(snapshot);

	return snapshot_share(snapshot, 0, weights[0]) -
	       snapshot_share(snapshot, baseline, weights[baseline]);
}
