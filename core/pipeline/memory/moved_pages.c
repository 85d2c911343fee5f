#include "core/pipeline/memory/moved_pages.h"

/* Allocators copy smaller blocks. */
#define SMALLEST_MOVE 8

/* The part of a destination's unexplained pages that must be accounted for. */
#define EXPLAINED_SHARE 0.75

struct source {
	struct page_range span;
	uint64_t pages; /* 0 once it is used */
};

typedef VEC(struct source) source_list;

static bool has_mapping(const struct page_scan *scan, struct page_range mapping)
{
	const struct page_range *found = ranges_find(&scan->mappings, mapping.start);

	return found && found->start == mapping.start && found->end == mapping.end;
}

static uint64_t count_within(const page_ranges *set, struct page_range limits)
{
	autovec page_ranges found = ranges_within(set, limits);

	return ranges_size(&found);
}

/* The kernel merges neighbouring blocks until they move, so a source may be part of a mapping. */
static source_list list_sources(const struct page_changes *changes)
{
	source_list sources = {0};

	vec_each(mapping, &changes->before->movable) {
		autovec page_ranges gone = ranges_within(&changes->gone, *mapping);
		uint64_t pages = ranges_size(&gone);

		if (pages < SMALLEST_MOVE || has_mapping(changes->after, *mapping))
			continue;

		bool is_whole = pages == count_within(&changes->before->resident, *mapping);

		vec_push(&sources, (struct source){{is_whole ? mapping->start : gone.items[0].start,
						    vec_last(&gone).end},
						   pages});
	}
	return sources;
}

/* The largest that would end on a resident page. */
static struct source *choose_source(const struct page_changes *changes, source_list *sources,
				    struct page_range mapping)
{
	struct source *best = NULL;

	vec_each(source, sources)
		if (source->pages > (best ? best->pages : 0) &&
		    range_size(source->span) <= range_size(mapping) &&
		    ranges_find(&changes->after->resident,
				mapping.start + range_size(source->span) - 1))
			best = source;
	return best;
}

static uint64_t end_of_unexplained(const struct page_changes *changes, struct page_range mapping)
{
	uint64_t end = mapping.start;

	for (uint64_t last = mapping.end; end < last;) {
		uint64_t middle = end + (last - end) / 2;

		if (page_owners_count(&changes->unexplained, (struct page_range){middle, last}))
			end = middle + 1;
		else
			last = middle;
	}
	return end;
}

static bool find_move(const struct page_changes *changes, source_list *sources,
		      struct page_range mapping, struct page_move *move)
{
	/* Another block was here since the last scan, so these faults may be its own. */
	bool was_used = count_within(&changes->missing, mapping);

	if (has_mapping(changes->before, mapping) ||
	    !(was_used || page_owners_have(&changes->unexplained, mapping.start) ||
	      ranges_find(&changes->before->resident, mapping.start)))
		return false;

	uint64_t wanted = page_owners_count(&changes->unexplained, mapping);
	struct source *source =
		wanted >= SMALLEST_MOVE ? choose_source(changes, sources, mapping) : NULL;

	if (!source || (double)(source->pages + ranges_size(&changes->missing)) <
			       EXPLAINED_SHARE * (double)wanted)
		return false;

	uint64_t end = mapping.start + range_size(source->span);
	uint64_t grown_end = was_used ? mapping.end : end_of_unexplained(changes, mapping);

	*move = (struct page_move){source->span, mapping.start, {end, MAX(end, grown_end)}};
	source->pages = 0;
	return true;
}

page_moves find_moves(const struct page_changes *changes)
{
	autovec source_list sources = list_sources(changes);
	page_moves moves = {0};
	struct page_move move;

	vec_each(mapping, &changes->after->movable)
		if (sources.count && find_move(changes, &sources, *mapping, &move))
			vec_push(&moves, move);
	return moves;
}
