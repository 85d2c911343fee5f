/* How each node's own weight in column 0 divides among the threads, and what follows from that. */
#pragma once

#include "core/profile/query/snapshot.h"

/* A node may have several for one thread. */
struct thread_weight {
	uint32_t node;
	uint32_t thread; /* a position in the snapshot's threads */
	uint32_t next;	 /* of the same node: a position plus one, or 0 */
	uint64_t weight;
};

struct thread_weights {
	VEC(struct thread_weight) all;
	VEC(uint32_t) first; /* by node, like `next` */
	struct map positions;
	bool has_several_processes, has_several_names; /* among the selected threads */
};

/* While the snapshot is built. The second follows the sorting of its threads. */
void thread_weights_add(struct snapshot *snapshot, uint32_t node, const struct thread_row *thread,
			uint64_t weight);
void thread_weights_finish(struct snapshot *snapshot);
void thread_weights_destroy(struct thread_weights *weights);

/* Whether it is worth saying which process a function's samples are from. */
bool snapshot_has_several_processes(const struct snapshot *snapshot);

/* The process that has more than half of a function's weight, or else the name that has. */
struct main_process {
	const char *name;   /* NULL if there is neither */
	uint32_t pid;	    /* 0 if it takes several processes, or if the profile has no ids */
	uint32_t processes; /* of that name; with no name, of any. 0 if there is no weight */
	double share;	    /* in percent */
};

/* Of its own weight. With `by_total`, or if it has none, of its total. */
struct main_process main_process_of(const struct snapshot *snapshot,
				    const struct function *function, bool by_total);

/*
 * Such as "postgres[812]", "cc1 x37 80%" or "12 processes". If it is longer than `width`, the share
 * and then the pid are left out. The caller frees it.
 */
never_null char *main_process_text(const struct main_process *process, size_t width);
