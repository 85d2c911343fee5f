/* Who ended the waits of a snapshot, for a query that lists wakers beside the tree. */
#pragma once

#include "core/profile/query/snapshot.h"
#include "core/profile/store/fold.h"

struct waker_frame {
	function_id id;
	const char *name, *library;
	enum code_kind kind;
};

/* A waker's stack, innermost frame first. */
struct waker_path {
	const struct waker_frame *own; /* the innermost of the program's own code, or NULL */
	size_t count;
	struct waker_frame frames[];
};

/* The wakers of one name, in one function of their own and with one captured text. */
struct waker_row {
	uint64_t key;		       /* the same in every snapshot */
	const char *mark;	       /* NULL for the waits that have none */
	const char *capture;	       /* the whole mark, or NULL */
	const char *thread;	       /* the heaviest, as "COMM-TID"; or NULL */
	uint32_t tid;		       /* that thread's, or 0 */
	uint32_t thread_count;	       /* that are known */
	const struct waker_path *path; /* the heaviest */
	uint64_t *path_weights;	       /* by frame: of the stacks that share the path that far */
	uint64_t weight;	       /* in the snapshot's wait column */
};

typedef VEC(struct waker_row) waker_rows;

struct selection;

/* Counts a blocked stack whose waiter's part ends at `node`. */
void waker_list_count(struct snapshot *snapshot, struct folded_tree *tree,
		      const struct selection *selection, uint32_t node, const struct entry *entry);
void waker_list_destroy(struct waker_list *list);

/* Whether any of the snapshot's waits has a waker's mark. */
bool snapshot_has_wakers(const struct snapshot *snapshot);

/*
 * The wakers of the waits that end at the chosen nodes: heaviest first, but the row with no mark
 * last. `chosen` is by node. The caller frees the vector, and the rest is in `arena`.
 */
waker_rows wakers_of_nodes(const struct snapshot *snapshot, const bool *chosen,
			   struct arena *arena);

/* The same for the waits in a function and in all that it calls. */
waker_rows wakers_of_function(const struct snapshot *snapshot, const struct function *function,
			      struct arena *arena);

/* "woken by writer-1234 in flush", or why no waker is known. The caller frees it. */
never_null char *waker_title(const struct waker_row *row);
