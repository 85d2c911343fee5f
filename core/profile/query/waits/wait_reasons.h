/* Why the waits at each node of a snapshot's tree happened, and for which lock. */
#pragma once

#include "core/model/wait.h"
#include "core/profile/query/branch.h"

/* What a set of labels says of a wait. */
struct labelled_reason {
	enum wait_reason reason; /* REASON_COUNT if it has none, or is no wait */
	const char *lock;	 /* or NULL */
	uint64_t key;		 /* of those two */
};

/* The snapshot owns the lock's name. */
struct labelled_reason labelled_reason_of(struct snapshot *snapshot, const struct labels *labels);

/* Counts a weight of the snapshot's wait column that ends at a node. */
void wait_reasons_count(struct snapshot *snapshot, uint32_t node, const struct labelled_reason *why,
			uint64_t weight);
void wait_reasons_destroy(struct wait_reasons *reasons);

/*
 * Each describes the waits that end at some nodes: "sleep", "lock queue", or with the heaviest of
 * several, "mixed: 71% lock queue". It is NULL if none has a reason. The caller frees it.
 */
char *reason_of_nodes(const struct snapshot *snapshot, const uint32_t *nodes, size_t count);
char *reason_of_function(const struct snapshot *snapshot, const struct function *function);
char *reason_of_branch(const struct snapshot *snapshot, const struct branch *branch);

#define MIXED_REASONS "mixed: "
