#include "unwind/join/caller_cache.h"

#include "core/base/clock.h"
#include "core/base/index.h"
#include "core/base/vec.h"

/* After their last observation, callers stay valid for twice as long as they were observed. */
#define VALIDITY_MIN (50 * MILLISECOND)
#define VALIDITY_MAX (2 * SECOND)

/* They are also valid this long before their first observation, since live reads lag samples. */
#define BACKDATE_MAX (500 * MILLISECOND)

/* A sample this soon after the last observation is taken to precede a change further out. */
#define OUTER_CHANGE_TOLERANCE (3 * MILLISECOND)

/*
 * A chain seen under 3 times marks the join point unstable: other chains could have come and gone
 * unobserved. Nothing is joined there until 40 consistent observations follow, for each such chain.
 */
#define STABLE_OBSERVATIONS 3
#define INSTABILITY_PENALTY 40
#define INSTABILITY_MAX 400
#define ESTABLISHED_AFTER (12 * MILLISECOND)

/* A node in the tree of call chains: it stands for a frame and all its callers. Ids start at 1. */
struct chain_node {
	struct trace_frame frame;
	uint32_t caller;
	uint32_t point;
	uint32_t length;
};

/* A time span in which every observation of a join point had the same callers. */
struct period {
	uint64_t first, last;
	uint32_t chain; /* a node, or 0 if there is no period */
	uint32_t observations;
};

struct join_point {
	uint64_t cfa, function;
	struct period latest, earlier;
	uint32_t instability; /* the consistent observations still needed before a join */
};

struct caller_cache {
	VEC(struct chain_node) nodes;
	VEC(struct join_point) points;
	struct index node_index, point_index;
	VEC(uint32_t) path; /* the last chain added, root first */
};

void caller_cache_clear(struct caller_cache *cache)
{
	cache->nodes.count = cache->points.count = cache->path.count = 0;
	vec_extend(&cache->nodes, 1);
	vec_extend(&cache->points, 1);
	index_clear(&cache->node_index);
	index_clear(&cache->point_index);
}

struct caller_cache *caller_cache_create(void)
{
	struct caller_cache *cache = xnew(struct caller_cache);

	caller_cache_clear(cache);
	return cache;
}

void caller_cache_destroy(struct caller_cache *cache)
{
	vec_free(&cache->nodes);
	vec_free(&cache->points);
	vec_free(&cache->path);
	index_free(&cache->node_index);
	index_free(&cache->point_index);
	free(cache);
}

void caller_cache_trim(struct caller_cache *cache, size_t limit)
{
	if (cache->nodes.count > limit + 4 * cache->path.capacity)
		caller_cache_clear(cache);
}

static uint64_t point_hash(const struct trace_frame *frame)
{
	return hash_combine(frame->cfa, frame_function(frame));
}

static uint32_t find_point(const struct caller_cache *cache, const struct trace_frame *frame)
{
	struct index_search search = index_search(&cache->point_index, point_hash(frame));

	for (uint32_t id; (id = index_next(&search));) {
		const struct join_point *point = &cache->points.items[id];

		if (point->cfa == frame->cfa && point->function == frame_function(frame))
			return id;
	}
	return 0;
}

static uint32_t intern_point(struct caller_cache *cache, const struct trace_frame *frame)
{
	uint32_t id = find_point(cache, frame);

	if (id)
		return id;
	id = (uint32_t)cache->points.count;
	vec_push(&cache->points,
		 (struct join_point){.cfa = frame->cfa, .function = frame_function(frame)});
	index_add(&cache->point_index, point_hash(frame), id);
	return id;
}

static bool node_matches(const struct chain_node *node, uint32_t caller,
			 const struct trace_frame *frame)
{
	return node->caller == caller && node->frame.pc == frame->pc &&
	       node->frame.cfa == frame->cfa && node->frame.offset == frame->offset &&
	       node->frame.scope == frame->scope;
}

static uint32_t intern_node(struct caller_cache *cache, uint32_t caller,
			    const struct trace_frame *frame)
{
	uint64_t hash = hash_combine(frame->cfa + caller, frame->pc);
	struct index_search search =
		index_search_child(&cache->node_index, hash, caller, cache->nodes.count);
	uint32_t id;

	while ((id = index_next(&search)))
		if (node_matches(&cache->nodes.items[id], caller, frame))
			return id;
	id = (uint32_t)cache->nodes.count;
	vec_push(&cache->nodes,
		 (struct chain_node){.frame = *frame,
				     .caller = caller,
				     .point = intern_point(cache, frame),
				     .length = cache->nodes.items[caller].length + 1});
	index_add_child(&cache->node_index, hash, caller, id);
	return id;
}

static void extend(struct period *period, uint32_t chain, uint64_t time)
{
	if (!period->chain)
		*period = (struct period){.first = time, .last = time, .chain = chain};
	period->first = MIN(period->first, time);
	period->last = MAX(period->last, time);
	period->observations += period->observations < STABLE_OBSERVATIONS;
}

static void mark_unstable(struct join_point *point)
{
	point->instability = MIN(point->instability + INSTABILITY_PENALTY, INSTABILITY_MAX);
}

/* Samples lag live reads, so observations come out of order. Returns true for new callers. */
static bool observe(struct join_point *point, uint32_t chain, uint64_t time)
{
	struct period *latest = &point->latest, *earlier = &point->earlier;

	if (!latest->chain || (chain == latest->chain && time >= earlier->last)) {
		extend(latest, chain, time);
		point->instability -= point->instability > 0;
		return false;
	}
	if (time >= latest->last) {
		/* The very first period may have begun long before it was observed. */
		if (earlier->chain && latest->observations < STABLE_OBSERVATIONS)
			mark_unstable(point);
		*earlier = *latest;
		*latest = (struct period){0};
		extend(latest, chain, time);
		return true;
	}
	if (time < latest->first && (!earlier->chain || chain == earlier->chain))
		extend(earlier, chain, time);
	else if (time >= earlier->first) /* other callers, inside a period */
		mark_unstable(point);
	return false;
}

bool caller_cache_add(struct caller_cache *cache, const struct trace_frame *frames, uint32_t count,
		      uint32_t seen, uint64_t time)
{
	uint32_t caller = 0;
	bool changed = false;

	vec_extend(&cache->path, count);
	for (uint32_t depth = 0; depth < count; depth++) {
		const struct trace_frame *frame = &frames[count - 1 - depth];
		uint32_t id = cache->path.items[depth], point;

		if (frame == frames && !frame->is_return) {
			point = intern_point(cache, frame); /* a leaf needs no chain node */
		} else {
			if (!id || !node_matches(&cache->nodes.items[id], caller, frame))
				id = cache->path.items[depth] = intern_node(cache, caller, frame);
			point = cache->nodes.items[id].point;
		}
		if (caller && frame < frames + seen)
			changed |= observe(&cache->points.items[point], caller, time);
		caller = id;
	}
	return changed;
}

/* Whether some frame further out has been seen with new callers since `time`. */
static bool changed_since(const struct caller_cache *cache, uint32_t chain, uint64_t time)
{
	for (; chain; chain = cache->nodes.items[chain].caller) {
		const struct chain_node *node = &cache->nodes.items[chain];
		const struct join_point *point = &cache->points.items[node->point];

		if (point->earlier.chain && point->latest.first > time)
			return true;
	}
	return false;
}

/* Live reads start at the latest cut, so a point below it misses the changes that they find. */
static bool has_unstable_caller(const struct caller_cache *cache, uint32_t chain)
{
	for (; chain; chain = cache->nodes.items[chain].caller)
		if (cache->points.items[cache->nodes.items[chain].point].instability)
			return true;
	return false;
}

static bool covers(const struct period *period, uint64_t time)
{
	return period->chain && time >= period->first && time <= period->last;
}

static enum caller_confidence confidence_at(const struct caller_cache *cache,
					    const struct join_point *point,
					    const struct period *period, uint64_t time)
{
	bool changed_recently = point->earlier.chain && point->earlier.last + VALIDITY_MAX > time;

	if (!period->chain)
		return CALLERS_UNKNOWN;
	if (point->instability || has_unstable_caller(cache, period->chain))
		return CALLERS_AMBIGUOUS;
	if (covers(period, time))
		return changed_recently && period->observations < STABLE_OBSERVATIONS
			       ? CALLERS_AMBIGUOUS
			       : CALLERS_CONFIRMED;
	if (changed_recently)
		return CALLERS_AMBIGUOUS;
	if (time < period->first)
		return period->first - time <= BACKDATE_MAX ? CALLERS_LIKELY : CALLERS_UNKNOWN;

	uint64_t age = time - period->last;

	if (age > CLAMP(2 * (period->last - period->first), VALIDITY_MIN, VALIDITY_MAX))
		return CALLERS_UNKNOWN;
	return age > OUTER_CHANGE_TOLERANCE && changed_since(cache, period->chain, period->last)
		       ? CALLERS_AMBIGUOUS
		       : CALLERS_LIKELY;
}

struct cached_callers caller_cache_lookup(const struct caller_cache *cache,
					  const struct trace_frame *frame, uint64_t time)
{
	const struct join_point *point = &cache->points.items[find_point(cache, frame)];
	const struct period *period =
		covers(&point->earlier, time) ? &point->earlier : &point->latest;

	return (struct cached_callers){confidence_at(cache, point, period, time), period->chain,
				       period->observations >= STABLE_OBSERVATIONS &&
					       period->last - period->first >= ESTABLISHED_AFTER};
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

const struct trace_frame *caller_cache_find_conflict(const struct caller_cache *cache,
						     const struct trace_frame *frames,
						     uint32_t count, struct trace_frame *old_caller)
{
	for (uint32_t i = count - 1; i--;) {
		uint32_t chain = cache->points.items[find_point(cache, &frames[i])].latest.chain;

		*old_caller = cache->nodes.items[chain].frame;
		if (chain && old_caller->pc != frames[i + 1].pc)
			return &frames[i];
	}
	return NULL;
}
