#include "unwind/join/caller_cache.h"

#include "core/base/clock.h"
#include "core/base/index.h"
#include "core/base/vec.h"

/* Callers are believed for twice as long as they were seen to last, within these bounds. */
#define MEMORY_MIN (50 * MILLISECOND)
#define MEMORY_MAX (2 * SECOND)

/* How long before they were first seen, if there were no others. A live read lags this much. */
#define HINDSIGHT (500 * MILLISECOND)

/* A change further out is taken to have come after a sample this close to the last sighting. */
#define GRACE (3 * MILLISECOND)

/*
 * Callers that were seen fewer times than this could as well have come and gone unseen. Each such
 * glimpse is a debt, which steady sightings pay off; until then the point joins nothing.
 */
#define STEADY_SIGHTINGS 3
#define GLIMPSE_DEBT 40
#define DEBT_MAX 400

/* A frame together with all its callers. Ids start at 1. */
struct link {
	struct trace_frame frame;
	uint32_t caller;
	uint32_t point;
	uint32_t length;
};

/* A time through which a point was only ever seen with one chain of callers. */
struct stay {
	uint64_t first, last;
	uint32_t chain; /* a link, or 0 for no stay */
	uint32_t sightings;
};

struct point {
	uint64_t cfa, function;
	struct stay latest, earlier;
	uint32_t debt;
};

struct caller_cache {
	VEC(struct link) links;
	VEC(struct point) points;
	struct index link_index, point_index;
	VEC(uint32_t)
	path; /* the last chain added, root first: most of the next one */
};

void caller_cache_clear(struct caller_cache *cache)
{
	cache->links.count = cache->points.count = cache->path.count = 0;
	vec_extend(&cache->links, 1);
	vec_extend(&cache->points, 1);
	index_clear(&cache->link_index);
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
	vec_free(&cache->links);
	vec_free(&cache->points);
	vec_free(&cache->path);
	index_free(&cache->link_index);
	index_free(&cache->point_index);
	free(cache);
}

void caller_cache_trim(struct caller_cache *cache, size_t limit)
{
	if (cache->links.count > limit + 4 * cache->path.capacity)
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
		const struct point *point = &cache->points.items[id];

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
		 (struct point){.cfa = frame->cfa, .function = frame_function(frame)});
	index_add(&cache->point_index, point_hash(frame), id);
	return id;
}

static bool is_link(const struct link *link, uint32_t caller, const struct trace_frame *frame)
{
	return link->caller == caller && link->frame.pc == frame->pc &&
	       link->frame.cfa == frame->cfa && link->frame.offset == frame->offset;
}

static uint32_t intern_link(struct caller_cache *cache, uint32_t caller,
			    const struct trace_frame *frame)
{
	uint64_t hash = hash_combine(frame->cfa + caller, frame->pc);
	struct index_search search =
		index_search_child(&cache->link_index, hash, caller, cache->links.count);
	uint32_t id;

	while ((id = index_next(&search)))
		if (is_link(&cache->links.items[id], caller, frame))
			return id;
	id = (uint32_t)cache->links.count;
	vec_push(&cache->links, (struct link){.frame = *frame,
					      .caller = caller,
					      .point = intern_point(cache, frame),
					      .length = cache->links.items[caller].length + 1});
	index_add_child(&cache->link_index, hash, caller, id);
	return id;
}

static void extend(struct stay *stay, uint32_t chain, uint64_t time)
{
	if (!stay->chain)
		*stay = (struct stay){.first = time, .last = time, .chain = chain};
	stay->first = MIN(stay->first, time);
	stay->last = MAX(stay->last, time);
	stay->sightings += stay->sightings < STEADY_SIGHTINGS;
}

static void add_debt(struct point *point)
{
	point->debt = MIN(point->debt + GLIMPSE_DEBT, DEBT_MAX);
}

/* Sightings come out of order, since samples lag the live reads. True for a change of callers. */
static bool sight(struct point *point, uint32_t chain, uint64_t time)
{
	struct stay *latest = &point->latest, *earlier = &point->earlier;

	if (!latest->chain || (chain == latest->chain && time >= earlier->last)) {
		extend(latest, chain, time);
		point->debt -= point->debt > 0;
		return false;
	}
	if (time >= latest->last) {
		/* The first stay of all may have begun long before anyone looked. */
		if (earlier->chain && latest->sightings < STEADY_SIGHTINGS)
			add_debt(point);
		*earlier = *latest;
		*latest = (struct stay){0};
		extend(latest, chain, time);
		return true;
	}
	if (time < latest->first && (!earlier->chain || chain == earlier->chain))
		extend(earlier, chain, time);
	else if (time >= earlier->first) /* in the midst of what looked like a stay */
		add_debt(point);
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
			point = intern_point(cache, frame); /* a leaf is nobody's caller */
		} else {
			if (!id || !is_link(&cache->links.items[id], caller, frame))
				id = cache->path.items[depth] = intern_link(cache, caller, frame);
			point = cache->links.items[id].point;
		}
		if (caller && frame < frames + seen)
			changed |= sight(&cache->points.items[point], caller, time);
		caller = id;
	}
	return changed;
}

/* Whether some frame further out has been seen with new callers since `time`. */
static bool changed_since(const struct caller_cache *cache, uint32_t chain, uint64_t time)
{
	for (; chain; chain = cache->links.items[chain].caller) {
		const struct link *link = &cache->links.items[chain];
		const struct point *point = &cache->points.items[link->point];

		if (point->earlier.chain && point->latest.first > time)
			return true;
	}
	return false;
}

static bool covers(const struct stay *stay, uint64_t time)
{
	return stay->chain && time >= stay->first && time <= stay->last;
}

enum recall caller_cache_recall(const struct caller_cache *cache, const struct trace_frame *frame,
				uint64_t time, uint32_t *chain)
{
	const struct point *point = &cache->points.items[find_point(cache, frame)];
	const struct stay *stay = covers(&point->earlier, time) ? &point->earlier : &point->latest;
	bool has_rival = point->earlier.chain && point->earlier.last + MEMORY_MAX > time;

	*chain = stay->chain;
	if (!stay->chain)
		return RECALL_UNKNOWN;
	if (point->debt)
		return RECALL_DOUBTFUL;
	if (covers(stay, time))
		return has_rival && stay->sightings < STEADY_SIGHTINGS ? RECALL_DOUBTFUL
								       : RECALL_SURE;
	if (has_rival)
		return RECALL_DOUBTFUL;
	if (time < stay->first)
		return stay->first - time <= HINDSIGHT ? RECALL_LIKELY : RECALL_UNKNOWN;

	uint64_t age = time - stay->last;

	if (age > CLAMP(2 * (stay->last - stay->first), MEMORY_MIN, MEMORY_MAX))
		return RECALL_UNKNOWN;
	return age > GRACE && changed_since(cache, stay->chain, stay->last) ? RECALL_DOUBTFUL
									    : RECALL_LIKELY;
}

uint32_t caller_cache_copy(const struct caller_cache *cache, uint32_t chain, uint32_t room,
			   struct trace_frame *frames)
{
	uint32_t length = cache->links.items[chain].length;

	for (uint32_t i = 0; i < MIN(length, room); i++) {
		frames[i] = cache->links.items[chain].frame;
		chain = cache->links.items[chain].caller;
	}
	return length;
}

const struct trace_frame *caller_cache_find_dispute(const struct caller_cache *cache,
						    const struct trace_frame *frames,
						    uint32_t count, struct trace_frame *old_caller)
{
	for (uint32_t i = count - 1; i--;) {
		uint32_t chain = cache->points.items[find_point(cache, &frames[i])].latest.chain;

		*old_caller = cache->links.items[chain].frame;
		if (chain && old_caller->pc != frames[i + 1].pc)
			return &frames[i];
	}
	return NULL;
}
