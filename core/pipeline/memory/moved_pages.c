#include "core/pipeline/memory/moved_pages.h"

/* Allocators copy smaller blocks. */
#define SMALLEST_MOVE 8

/* The part of a destination that vanished pages must account for. */
#define EXPLAINED_SHARE 0.75

static int compare_sizes(const void *a, const void *b)
{
	const struct page_range *first = a, *second = b;

	return COMPARE(range_size(*second), range_size(*first))
		       ?: COMPARE(first->start, second->start);
}

/* Neighbouring blocks may both have moved, so a run ends where a mapping began. */
static page_ranges list_sources(const struct page_scan *before, const page_ranges *vanished)
{
	page_ranges sources = {0};

	vec_each(run, vanished) {
		struct page_range left = *run;
		const struct page_range *mapping;

		while (left.start < left.end &&
		       (mapping = ranges_find(&before->movable, left.start)) &&
		       ranges_find(&before->movable, mapping->end) && mapping->end < left.end) {
			vec_push(&sources, (struct page_range){left.start, mapping->end});
			left.start = mapping->end;
		}
		if (!ranges_find(&before->file, left.start))
			vec_push(&sources, left);
	}
	vec_sort(&sources, compare_sizes);
	return sources;
}

static bool can_explain(const page_ranges *sources, uint64_t room, uint64_t wanted)
{
	uint64_t found = 0;

	vec_each(source, sources)
		found += range_size(*source) <= room ? range_size(*source) : 0;
	return wanted >= SMALLEST_MOVE && (double)found >= EXPLAINED_SHARE * (double)wanted;
}

/* Consumes the sources from their starts, and the range likewise. */
static void fill(struct page_range *range, uint64_t room, page_ranges *sources, size_t *next,
		 page_moves *moves)
{
	while (range_size(*range) && *next < sources->count) {
		struct page_range *source = &sources->items[*next];
		uint64_t size = range_size(*source) <= room
					? MIN(range_size(*source), range_size(*range))
					: 0;

		if (size)
			vec_push(moves, (struct page_move){{source->start, source->start + size},
							   range->start});
		else
			++*next;
		source->start += size;
		range->start += size;
	}
}

static void move_into(struct page_range mapping, page_ranges *sources,
		      struct page_owners *unexplained, page_moves *moves)
{
	autovec owned_ranges destinations = page_owners_take(unexplained, mapping);
	size_t next = 0;

	vec_each(each, &destinations) {
		fill(&each->range, range_size(mapping), sources, &next, moves);
		if (range_size(each->range))
			page_owners_put(unexplained, each->range, each->owner);
	}
}

static bool is_new(const struct page_scan *before, struct page_range mapping)
{
	const struct page_range *old = ranges_find(&before->mappings, mapping.start);

	return !old || old->start != mapping.start || old->end != mapping.end;
}

page_moves find_moves(const struct page_scan *before, const struct page_scan *scan,
		      const page_ranges *vanished, struct page_owners *unexplained)
{
	autovec page_ranges destinations = {0};
	page_moves moves = {0};

	vec_each(mapping, &scan->movable)
		if (page_owners_have(unexplained, mapping->start) && is_new(before, *mapping))
			vec_push(&destinations, *mapping);
	if (!destinations.count)
		return moves;

	autovec page_ranges sources = list_sources(before, vanished);

	vec_sort(&destinations, compare_sizes);
	vec_each(mapping, &destinations)
		if (can_explain(&sources, range_size(*mapping),
				page_owners_count(unexplained, *mapping)))
			move_into(*mapping, &sources, unexplained, &moves);
	return moves;
}
