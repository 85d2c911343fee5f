#include "unwind/join/caller_cache.h"

#include "core/base/index.h"
#include "core/base/map.h"
#include "core/base/vec.h"

#define SEVERAL_CHAINS UINT32_MAX

/* A node in the tree of call chains: it stands for a frame and all its callers. Ids start at 1. */
struct chain_node {
	struct trace_frame frame;
	uint32_t caller; /* always a lower id */
	uint32_t length;
	bool is_certain; /* see caller_cache_add_possible */
};

struct caller_cache {
	VEC(struct chain_node) nodes;
	struct index node_index;
	struct map callers; /* by frame_key: a node, or SEVERAL_CHAINS */
	VEC(uint32_t) path; /* the last chain added, root first */

	/* The functions under one chain, among the nodes that `is_under` covers. */
	uint32_t listed_chain;
	struct map functions;
	VEC(bool) is_under;
};

struct caller_cache *caller_cache_create(void)
{
	struct caller_cache *cache = xnew(struct caller_cache);

	vec_extend(&cache->nodes, 1);
	return cache;
}

void caller_cache_destroy(struct caller_cache *cache)
{
	vec_free(&cache->nodes);
	vec_free(&cache->path);
	vec_free(&cache->is_under);
	index_free(&cache->node_index);
	map_free(&cache->callers);
	map_free(&cache->functions);
	free(cache);
}

void caller_cache_trim(struct caller_cache *cache, size_t limit)
{
	if (cache->nodes.count <= limit + 4 * cache->path.capacity)
		return;
	cache->nodes.count = 1;
	cache->path.count = cache->listed_chain = 0;
	index_clear(&cache->node_index);
	map_free(&cache->callers);
}

static uint64_t frame_key(const struct trace_frame *frame)
{
	return hash_combine(hash_word(frame->cfa), frame_function(frame));
}

/* A leaf is never joined to, so one node serves for all of its instructions. */
static bool node_matches(const struct chain_node *node, uint32_t caller,
			 const struct trace_frame *frame, bool is_leaf)
{
	if (node->caller != caller || node->frame.cfa != frame->cfa)
		return false;
	if (is_leaf)
		return frame_function(&node->frame) == frame_function(frame);
	return node->frame.pc == frame->pc && node->frame.offset == frame->offset &&
	       node->frame.scope == frame->scope;
}

static uint32_t intern_node(struct caller_cache *cache, uint32_t caller,
			    const struct trace_frame *frame, bool is_leaf)
{
	uint64_t hash =
		hash_combine(frame->cfa + caller, is_leaf ? frame_function(frame) : frame->pc);
	struct index_search search =
		index_search_child(&cache->node_index, hash, caller, cache->nodes.count);
	uint32_t id;

	while ((id = index_next(&search)))
		if (node_matches(&cache->nodes.items[id], caller, frame, is_leaf))
			return id;
	id = (uint32_t)cache->nodes.count;
	vec_push(&cache->nodes,
		 (struct chain_node){*frame, caller, cache->nodes.items[caller].length + 1});
	index_add_child(&cache->node_index, hash, caller, id);

	uint64_t key = frame_key(frame), known = map_get(&cache->callers, key);

	if (caller && known != caller)
		map_put(&cache->callers, key, known ? SEVERAL_CHAINS : caller);
	return id;
}

static void add_chain(struct caller_cache *cache, const struct trace_frame *frames, uint32_t count,
		      bool is_certain)
{
	uint32_t caller = 0;

	vec_extend(&cache->path, count);
	for (uint32_t depth = 0; depth < count; depth++) {
		const struct trace_frame *frame = &frames[count - 1 - depth];
		uint32_t *id = &cache->path.items[depth];

		if (!*id || !node_matches(&cache->nodes.items[*id], caller, frame, frame == frames))
			*id = intern_node(cache, caller, frame, frame == frames);
		caller = *id;
		if (is_certain && !cache->nodes.items[caller].is_certain) {
			cache->nodes.items[caller].is_certain = true;
			if (caller < cache->is_under.count)
				cache->listed_chain = 0;
		}
	}
}

void caller_cache_add(struct caller_cache *cache, const struct trace_frame *frames, uint32_t count)
{
	add_chain(cache, frames, count, true);
}

void caller_cache_add_possible(struct caller_cache *cache, const struct trace_frame *frames,
			       uint32_t count)
{
	add_chain(cache, frames, count, false);
}

static void list_functions_under(struct caller_cache *cache, uint32_t chain)
{
	if (cache->listed_chain != chain) {
		map_free(&cache->functions);
		cache->is_under.count = 0;
		vec_extend(&cache->is_under, chain + 1);
		cache->is_under.items[chain] = true;
		cache->listed_chain = chain;
	}

	size_t first = cache->is_under.count;

	vec_extend(&cache->is_under, cache->nodes.count);
	for (size_t id = first; id < cache->nodes.count; id++) {
		const struct chain_node *node = &cache->nodes.items[id];

		cache->is_under.items[id] = cache->is_under.items[node->caller];
		if (cache->is_under.items[id] && node->is_certain)
			map_put(&cache->functions, frame_function(&node->frame), true);
	}
}

uint32_t caller_cache_lookup(struct caller_cache *cache, const struct trace_frame *frames,
			     uint32_t count)
{
	uint32_t chain = (uint32_t)map_get(&cache->callers, frame_key(&frames[count - 1]));

	if (!chain || chain == SEVERAL_CHAINS)
		return 0;
	list_functions_under(cache, chain);
	for (uint32_t i = 0; i < count; i++)
		if (!map_get(&cache->functions, frame_function(&frames[i])))
			return 0;
	return chain;
}

uint32_t caller_cache_copy(const struct caller_cache *cache, uint32_t chain, uint32_t room,
			   struct trace_frame *frames)
{
	uint32_t length = cache->nodes.items[chain].length;

	for (uint32_t i = 0; i < MIN(length, room); i++) {
		frames[i] = cache->nodes.items[chain].frame;
		chain = cache->nodes.items[chain].caller;
	}
	return length;
}
