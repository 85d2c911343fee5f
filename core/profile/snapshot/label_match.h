/* What a query makes of one set of labels. It is computed once for each set. */
#pragma once

#include "core/profile/query/call_costs.h"
#include "core/profile/query/lanes.h"
#include "core/profile/query/wait_stacks.h"
#include "core/profile/query/waits/wait_reasons.h"
#include "core/profile/query/weighing.h"

struct label_match {
	const struct labels *labels;
	uint32_t column;
	bool is_kept; /* see judge_sample */
	bool is_in_lanes;
	struct length_verdict length;
	bool selected;
	bool through_root;
	struct weigher weigher;
	enum call_role call_role;
	enum wait_kind wait_kind;
	bool is_blocked, is_idle;
	struct labelled_reason why; /* in the column of waits */
	uint32_t part;		    /* of `wall`: see wait_summary. Or 0 */
	struct lane_labels lane;    /* if the query wants lanes */
	struct process_life *life;  /* see match_life */

	/* Positions plus one. Each is made at first use, so that no row or root is empty. */
	uint32_t root, thread, label_row;
	bool lacks_label; /* it has no label row */
};

struct snapshot_build;

/* The pointer is valid until the next call. */
struct label_match *match_labels(struct snapshot_build *build, uint32_t id);

/* The node of the samples' group, or of their cut. */
uint32_t match_root(struct snapshot_build *build, struct label_match *match);

/* Only if the query wants lanes. */
struct process_life *match_life(struct snapshot_build *build, struct label_match *match);

struct thread_row *match_thread(struct snapshot_build *build, struct label_match *match);

/* The row of the value that the samples have for query.label, or NULL. */
struct label_row *match_label_row(struct snapshot_build *build, struct label_match *match);
