/*
 * Turns stacks of addresses into stacks of functions, with hidden ones folded into their callers.
 * The tree outlives the query, so a refresh or another filter pays only for new or renamed stacks.
 */
#pragma once

#include "core/base/pattern.h"
#include "core/profile/store/internal.h"

struct folded_node {
	uint32_t parent;
	struct site site; /* its file and line are 0 unless the folding is by line */

	/* For the snapshot being built: this node's place there, if `stamp` is that of the tree. */
	uint32_t stamp, root, place;
};

struct folded_tree {
	struct profile *profile;
	struct folding folding;
	struct pattern *hide;
	VEC(struct folded_node) nodes; /* node 0 is the empty stack */
	struct index index;
	VEC(uint32_t) of_stack;	 /* the node plus one */
	VEC(uint8_t) visibility; /* by function */
	VEC(uint32_t) path;
	uint32_t stamp;
};

/* It belongs to the profile, and is valid until the next call into that. */
struct folded_tree *folded_tree_for(struct profile *profile, const struct folding *folding);

/* Whether the folding removes a site, recursion aside. */
bool folds_away(struct folded_tree *tree, const struct site *site);

/* The node of a stack. 0 if every frame folds away. */
uint32_t fold_prefix(struct folded_tree *tree, uint32_t stack);

/* The same for a whole stack, which then keeps its innermost real function. */
uint32_t fold_stack(struct folded_tree *tree, uint32_t stack);

/* Starts the one cache miss that folding a new stack costs, where it branches off known ones. */
void fold_prefetch(const struct folded_tree *tree, uint32_t stack);
