/* Builds a snapshot's tree and its list of functions, and sums the weights in them. */
#pragma once

#include "core/profile/query/snapshot.h"
#include "core/profile/store/fold.h"

struct call_tree {
	struct snapshot *snapshot;
	struct folded_tree *folded;
	const struct pattern *listed_libraries; /* NULL for all */

	VEC(uint32_t)
	function_positions;	     /* from an id in the tables to a position in the snapshot */
	VEC(uint32_t) function_rows; /* by position: its row of `libraries` plus one, or 0 */
	struct map root_functions, library_rows, files; /* positions plus one */
	struct map shared_nodes; /* (root, folded node), for those under more than one root */
	struct map root_nodes;	 /* (parent, function) */
	VEC(uint32_t) path;

	/* Filled in by call_tree_match_by_name. */
	struct map functions_by_name, libraries_by_name, nodes_by_call;
};

void call_tree_init(struct call_tree *tree, struct snapshot *snapshot, struct folded_tree *folded,
		    const struct pattern *listed_libraries);
void call_tree_free(struct call_tree *tree);

/* The node for a group or a cut. */
uint32_t call_tree_root(struct call_tree *tree, uint32_t parent, const char *name);

/* The node under `root` for a node of the folded tree. */
uint32_t call_tree_node(struct call_tree *tree, uint32_t root, uint32_t folded);

/*
 * From now on, a function whose library is not in the tree is matched by name alone. A baseline
 * then matches even if the binary was renamed, or if it is folded text, which has no libraries.
 * A script's function needs the same file name, and enough equal folders to leave one candidate.
 */
void call_tree_match_by_name(struct call_tree *tree);

/* Sets the labels of the libraries and their functions, once the tree has them all. */
void call_tree_label_libraries(struct call_tree *tree);

/* Computes every total from the nodes' self weights. */
void call_tree_sum(struct call_tree *tree);
