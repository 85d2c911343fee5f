/*
 * The samples of one stretch of time, summed by series and stack. It copies all names, so once
 * they are settled it no longer needs the profile, and any one thread may have it.
 */
#pragma once

#include "core/base/map.h"
#include "core/format/pprof/pprof_tally.h"
#include "core/pipeline/sinks/push/push_queue.h"
#include "core/pipeline/sinks/push/push_types.h"
#include "core/profile/query/visit.h"

/* The server would cut off the leaf of a deeper stack. */
#define PUSH_DEPTH_MAX 1000

enum {
	ROW_SAMPLES,
	ROW_WEIGHT,
	ROW_SUMS
};

/* One service's profile of one event. */
struct push_series {
	const char *service;
	struct push_type type; /* borrows its names */
	struct tally
		rows; /* a key is uint32_t positions in `frames`, outermost first; never empty */
};

struct push_frame {
	struct location_info location; /* valid UTF-8, with no address */
	uint64_t key;		       /* equal for equal names */
};

struct unsettled_frame {
	uint32_t position;
	struct dso *dso; /* a reference */
	uint64_t offset;
};

/* Zero is empty. */
struct push_interval {
	uint64_t time; /* of its start, in nanoseconds since 1970 */
	uint64_t duration;
	VEC(struct push_series) series;
	VEC(struct push_frame) frames;
	struct push_count count;

	struct map series_positions, frame_positions; /* from a hash to a position plus one */
	VEC(struct unsettled_frame) unsettled;	      /* those whose names are provisional */
	struct string_pool strings;
	struct arena arena;
	struct buffer row;
};

/* The texts that may be secret, and are left out unless asked for. */
struct push_texts {
	bool cmdline, capture;
};

void push_interval_free(struct push_interval *interval);
size_t push_interval_bytes(const struct push_interval *interval);

/* The result is valid until the next call. `type` must be the same for each call with `event`. */
never_null struct push_series *push_interval_series(struct push_interval *interval,
						    const char *service, uint32_t event,
						    const struct push_type *type);

/*
 * Adds the stack under roots for its process, its captured text and its cut: as labels, they would
 * each split the series. Returns false if frames had to be left out of its middle.
 */
bool push_interval_add(struct push_interval *interval, struct push_series *series,
		       struct profile *profile, const struct sample_group *group,
		       struct push_texts texts);

/* Takes the names that have become final, or with `all` the best so far. True if none is left. */
bool push_interval_settle_names(struct push_interval *interval, struct profile *profile, bool all);

/* A frame that stands for no code. It borrows the site. */
struct push_frame push_mark(const struct site_info *site);
