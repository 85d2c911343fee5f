#include "core/pipeline/sum/sum_place.h"

#include "core/base/map.h"

static int earlier_first(const void *left, const void *right)
{
	const struct part *a = *(struct part *const *)left, *b = *(struct part *const *)right;

	if (!a->facts.started || !b->facts.started)
		return COMPARE(!a->facts.started, !b->facts.started)
			       ?: COMPARE(a->position, b->position);
	return COMPARE(a->facts.started, b->facts.started)
		       ?: COMPARE(a->facts.duration, b->facts.duration)
				  ?: COMPARE(a->position, b->position);
}

/* A rotated file begins with the slice in which the one before it ends. */
static bool overlaps(const struct part *earlier, const struct part *later)
{
	uint64_t distance = later->facts.started - earlier->facts.started;

	return earlier->facts.duration - MIN(earlier->facts.duration, distance) > SLICE_LENGTH;
}

/*
 * No file names its run. But those of one run have one title, and start a whole number of slices
 * apart, to the nanosecond. Starts in whole milliseconds do that by chance, so they must also
 * follow one another.
 */
static bool continues_run(const struct part *earlier, const struct part *later)
{
	return later->facts.started % MILLISECOND ||
	       (earlier->facts.duration && !overlaps(earlier, later));
}

static uint32_t find_runs(const part_list *parts, struct notices *notices)
{
	cleanup(map_free) struct map latest = {0};
	uint32_t count = 0;

	vec_each(each, parts) {
		struct part *part = *each;
		uint64_t key = hash_text(part->facts.started % SLICE_LENGTH, part->facts.title);
		const struct part *earlier = map_get_pointer(&latest, key);
		bool continues = part->facts.started && earlier && continues_run(earlier, part);

		part->run = continues ? earlier->run : count++;
		if (continues && overlaps(earlier, part) && !same_text(earlier->name, part->name))
			notice_warning(notices, "sum-overlap", earlier->name, part->name);
		if (part->facts.started)
			map_put_pointer(&latest, key, part);
	}
	return count;
}

/* Samples with no time would raise the rate of whatever time they were put in. */
static bool all_have_time(const part_list *parts, struct notices *notices)
{
	const struct part *untimed = NULL;
	uint64_t total = 0;

	vec_each(part, parts) {
		total = add_saturating(total, (*part)->facts.duration);
		if (!(*part)->facts.duration && (*part)->has_samples && !untimed)
			untimed = *part;
	}
	if (untimed && total)
		notice_warning(notices, "sum-has-no-time", untimed->name);
	else if (total > PROFILE_TIME_MAX)
		notice_warning(notices, "sum-too-long");
	return !untimed && total && total <= PROFILE_TIME_MAX;
}

static uint64_t set_offsets(const part_list *parts, struct notices *notices)
{
	uint64_t first = parts->items[0]->facts.started, end = 0, gaps = 0;
	size_t unplaced = 0;

	vec_each(each, parts) {
		struct part *part = *each;

		part->offset = part->facts.started ? part->facts.started - first - gaps : end;
		if (part->offset > end) {
			gaps += part->offset - end;
			part->offset = end;
		}
		unplaced += !part->facts.started && part->facts.duration;
		end = MAX(end, part->offset + part->facts.duration);
	}
	if (gaps >= SLICE_LENGTH)
		notice_info(notices, "sum-gaps", figure_duration(gaps).text);
	if (unplaced)
		notice_info(notices, "sum-end-to-end", unplaced, parts->count);

	/* The clock would be wrong after a gap. */
	return gaps >= SLICE_LENGTH || unplaced ? 0 : first;
}

struct placement sum_place(part_list *parts, struct notices *notices)
{
	struct placement placement = {.has_time = all_have_time(parts, notices)};

	vec_sort(parts, earlier_first);
	placement.run_count = find_runs(parts, notices);
	if (placement.has_time)
		placement.started = set_offsets(parts, notices);
	return placement;
}
