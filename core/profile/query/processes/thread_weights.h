/* How each node's own weight in column 0 divides among the threads, and what follows from that. */
#pragma once

#include "core/profile/query/snapshot.h"

/* A node may have several for one thread. */
struct thread_weight {
	uint32_t thread; /* a position in the snapshot's threads */
	uint32_t next;	 /* of the same node: a position in `shared` plus one, or 0 */
	uint64_t weight;
};

/* Most nodes have one thread, which has all of their weight and needs no list. */
struct node_threads {
	uint32_t position : 31; /* plus one: of that thread, or in `shared`. 0 with no samples */
	uint32_t is_shared : 1;
};

struct thread_weights {
	VEC(struct node_threads) of_node;
	VEC(struct thread_weight) shared;
	struct map positions;
	bool has_several_processes, has_several_names; /* among the selected threads */
};

/*
 * While the snapshot is built. The first follows the adding of `weight` to the node's own, and the
 * second the sorting of the threads.
 */
void thread_weights_add(struct snapshot *snapshot, uint32_t node, const struct thread_row *thread,
			uint64_t weight);
void thread_weights_finish(struct snapshot *snapshot);
void thread_weights_destroy(struct thread_weights *weights);

/* Each returns a weight of 0 after the last. The snapshot must have thread weights. */
struct thread_weight first_thread_weight(const struct snapshot *snapshot, uint32_t node);
struct thread_weight next_thread_weight(const struct snapshot *snapshot, struct thread_weight part);

#define each_thread_weight(part, snapshot, node)                                                   \
	for (struct thread_weight part = first_thread_weight(snapshot, node); (part).weight;       \
	     (part) = next_thread_weight(snapshot, part))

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
