/* Each thread's weight and state over time, and what is needed to find spikes, for the Timeline. */
#pragma once

#include "core/model/wait.h"
#include "core/profile/query/concurrency.h"
#include "core/profile/query/time_bins.h"

#define LONGEST_KEPT 30

/* States and wait reasons, in groups that are few enough to tell apart by colour. */
enum lane_state {
	LANE_RUNNING,
	LANE_PREEMPTED,
	LANE_LOCK,
	LANE_DISK,
	LANE_NETWORK,
	LANE_OTHER_WAIT,
	LANE_LOST,
	LANE_IDLE,
	LANE_NO_STATE, /* the event is neither off-cpu nor wall */
	LANE_STATE_COUNT,
};

/* A wait or an --around call that has ended. */
struct long_wait {
	const struct lane *lane;
	uint64_t duration;
	uint64_t from, to; /* the slices that it lies in */
	uint32_t event;
	enum wait_reason reason; /* REASON_COUNT if it has none */
	bool is_call;
};

struct long_waits {
	size_t count;
	struct long_wait items[LONGEST_KEPT]; /* the longest first */
};

struct lane {
	/* Column 0, in query.timeline_bins bins. NULL for a state that is in none of them. */
	float *weights[LANE_STATE_COUNT];

	double earlier; /* the weight before the first bin */

	/* The rest is of the whole history. */
	const struct process_life *life; /* of its process */
	uint64_t first_slice;		 /* the end of the first that has its samples */
	double busy;			 /* the weight that is not in voluntary waits */
	uint64_t tracked;		 /* the time in any state */

	/* Waits that the thread asked for, such as a sleep or a read: they may be mere idleness. */
	struct {
		uint64_t time;
		double ended, ended_time;   /* of those that have a duration */
		struct long_waits *longest; /* or NULL */
	} voluntary;

	/* For lane_add. */
	size_t last_load; /* a position in `loads`, plus one */
	double last_busy; /* the part of `busy` that is in that slice */
};

/* The weight in one slice that is not in voluntary waits, of the selected threads. */
struct slice_load {
	uint64_t from, to;
	double weight;
	const struct lane *riser; /* the lane that is furthest above its own mean so far */
	double rise;

	/* For lanes_finish: the waits whose earlier parts are spread over several slices. */
	double spread_change; /* how many more of them are in this slice than in the one before */
	struct spread_wait {
		const struct lane *lane;
		size_t end; /* the position of its last slice */
	} spread;	    /* of those that start here, the last to end */
};

/* What the lanes share. Like them, it lives in the snapshot's arena. */
struct lanes {
	uint64_t from, to; /* what the bins cover */
	unsigned states;   /* a bit for each that is in any bin */
	double highest;	   /* the greatest weight in one bin of one lane */

	struct concurrency concurrency;

	struct slice_load *loads; /* oldest first */
	size_t load_count;
	struct long_waits longest; /* calls, and waits that are not voluntary */

	/* For lane_add: the current slice, and the part of its weight that is within the bins. */
	struct time_bins bins;
	double visible;
	double earlier; /* the part that is before them */
};

/* What one set of labels means to a lane. It is found once, since that compares strings. */
struct lane_labels {
	enum lane_state state;
	enum wait_reason reason;
	uint64_t duration;
	uint32_t column, event;
	bool selected, is_call, is_continued;
};

/*
 * The time that the query's bins cover. A range that goes beyond the history moves back by whole
 * bins until it ends there, so one that starts far in the future follows the present.
 */
struct time_window lanes_range(const struct snapshot *snapshot, uint64_t from, uint64_t to,
			       uint32_t bins);

/* Sets snapshot->lanes. At most `slices` calls of lanes_enter_slice may follow, oldest first. */
void lanes_create(struct snapshot *snapshot, size_t slices);
void lanes_enter_slice(struct snapshot *snapshot, const struct slice *slice);
void lanes_finish(struct snapshot *snapshot);

never_null struct lane *lane_create(struct snapshot *snapshot, const struct process_life *life);
struct lane_labels lane_labels_of(const struct snapshot *snapshot, const struct labels *labels,
				  uint32_t column, bool selected);

/* Adds an entry of the current slice. `weight` is its weight under the query. */
void lane_add(struct snapshot *snapshot, struct lane *lane, const struct lane_labels *labels,
	      const struct entry *entry, double weight);

static inline double lane_weight(const struct lane *lane, enum lane_state state, size_t bin)
{
	return lane->weights[state] ? lane->weights[state][bin] : 0;
}

static inline bool lanes_have_states(const struct lanes *lanes)
{
	return lanes->states & ~(1U << LANE_NO_STATE);
}
