/*
 * Turns stacks of addresses into stacks of functions, with hidden ones folded into their callers.
 * The profile caches the tree, so a later query folds only the stacks that are new or renamed.
 */
#pragma once

#include "core/base/pattern.h"
#include "core/model/wait.h"
#include "core/profile/store/fold_unnamed.h"
#include "core/profile/store/internal.h"

struct folded_node {
	uint32_t parent;
	struct site site; /* its file and line are 0 unless the folding is by line */

	/* A node's children form a binary tree for searches: see sibling_sides. */
	uint32_t first_child, siblings[2];

	/* A cache for the snapshot being built: this node's position there, under `root`. */
	uint32_t root, position;
	uint32_t generation; /* the cache is valid if this equals the tree's */
};

/* What a stack has, anywhere in it. It decides which of its native frames are hidden. */
enum stack_content {
	STACK_NATIVE,
	STACK_WITH_SCRIPT,
	STACK_WITH_COMPILED_SCRIPT, /* a script frame directly inside generated code */
	STACK_CONTENTS,
};

struct folded_tree {
	struct profile *profile;
	struct folding folding;
	struct pattern *hide, *kept_library;
	VEC(struct folded_node) nodes; /* node 0 is the empty stack */
	VEC(uint32_t) of_stack;	 /* by stack: its node plus one, or 0 if it is not folded yet */
	VEC(uint8_t) visibility; /* by function and stack_content */
	VEC(uint8_t) contents;	 /* by stack; empty if the profile has no script frames */
	unnamed_frames unnamed;	 /* empty unless the folding asks for it */
	VEC(uint32_t) path;
	size_t refolded;     /* stacks, for changes of folding.hidden; their old nodes remain */
	uint32_t generation; /* incremented for each query */
};

/*
 * The profile owns the result, which is valid until the next call that takes the profile.
 * `chosen_library` is the query's pattern for that, or NULL: see `kept_library`.
 */
struct folded_tree *folded_tree_for(struct profile *profile, const struct folding *asked,
				    char *chosen_library);

static inline enum stack_content stack_content(const struct folded_tree *tree, uint32_t stack)
{
	return stack < tree->contents.count ? tree->contents.items[stack] : STACK_NATIVE;
}

/* The way to a site's node among its siblings: each bit picks a side, the lowest first. */
static inline uint64_t sibling_sides(const struct folded_tree *tree, const struct site *site)
{
	return hash_combine(site->function,
			    tree->folding.by_line ? pair_key(site->file, site->line) : 0);
}

/* Whether a frame of this name starts the waker's part of a stack. */
static inline bool starts_waker_part(const char *name)
{
	return starts_with(name, WOKEN_BY_PREFIX) || starts_with(name, NO_WAKER_PREFIX);
}

/* Whether it is the function of --around. */
bool is_timed_function(const struct profile *profile, const struct known_function *function);

/* Whether the folding hides a site. Collapsing recursion is left to fold_call. */
bool folds_away(struct folded_tree *tree, const struct site *site, enum stack_content content);

/*
 * The node for a call from `caller` to a site that is not hidden. With collapse_recursion, a
 * function that is called again replaces its earlier call and all below that, so the parent of the
 * result may be an ancestor of `caller`.
 */
uint32_t fold_call(struct folded_tree *tree, uint32_t caller, const struct site *site);

/* The node for a call from `node` to the innermost frame of `stack`. */
uint32_t fold_frame(struct folded_tree *tree, uint32_t node, uint32_t stack,
		    enum stack_content content);

/* The node of `prefix`, which is `stack` or its outer part. 0 if every frame folds away. */
uint32_t fold_prefix(struct folded_tree *tree, uint32_t prefix, uint32_t stack);

/*
 * The frame that stands for a stack whose frames are all hidden: the innermost script frame, or
 * else the innermost. FRAMES_NATIVE takes the innermost native frame, and 0 if there is none.
 */
uint32_t fold_last_frame(const struct folded_tree *tree, uint32_t stack);

/* As fold_prefix, but if every frame is hidden, fold_last_frame's non-inlined function is kept. */
uint32_t fold_stack(struct folded_tree *tree, uint32_t stack);
