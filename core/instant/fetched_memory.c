#include "core/instant/fetched_memory.h"

#include "core/base/hash.h"
#include "core/base/remote_memory.h"

#define SMALLEST_PAGE 4096

/* Of the last eight reads. A range costs about a third as much as a system call of its own. */
#define USES_WORTH_FETCHING 3

static uint16_t *position_of(struct fetched_memory *memory, uint64_t address)
{
	return &memory->positions[hash_word(address / SMALLEST_PAGE) %
				  ARRAY_SIZE(memory->positions)];
}

static struct used_range *range_at(struct fetched_memory *memory, uint64_t address)
{
	size_t position = *position_of(memory, address);

	if (position >= memory->ranges->count)
		return NULL;

	struct used_range *range = &memory->ranges->items[position];

	return range->start / SMALLEST_PAGE == address / SMALLEST_PAGE ? range : NULL;
}

static bool is_worth_fetching(const struct used_range *range)
{
	return range->history & 1 || __builtin_popcount(range->history) >= USES_WORTH_FETCHING;
}

/* Forgets the ranges that have gone out of use. Returns how many of the others are wanted. */
static size_t list_wanted(struct fetched_memory *memory)
{
	size_t kept = 0, count = 0, offset = 0;

	vec_each(each, memory->ranges) {
		struct used_range range = *each;
		size_t size = range.end - range.start;

		if (!range.history)
			continue;
		range.fetched = is_worth_fetching(&range) && offset + size <= FETCHED_BYTES_MAX
					? (uint32_t)size
					: 0;
		range.fetched_start = range.start;
		range.offset = (uint32_t)offset;
		range.history <<= 1;
		offset += range.fetched;
		if (range.fetched)
			memory->wanted[count++] =
				(struct iovec){(void *)(uintptr_t)range.start, size};
		*position_of(memory, range.start) = (uint16_t)kept;
		memory->ranges->items[kept++] = range;
	}
	memory->ranges->count = kept;
	return count;
}

void fetched_memory_begin(struct fetched_memory *memory, uint32_t tid, used_ranges *ranges)
{
	memory->ranges = ranges;

	size_t count = list_wanted(memory);
	ssize_t size = remote_read_ranges(tid, memory->wanted, count, memory->bytes,
					  sizeof(memory->bytes));

	/* The call ends at a range that is no longer mapped, so that one must not be kept. */
	vec_each(range, ranges) {
		if (!range->fetched || (ssize_t)range->offset + range->fetched <= size)
			continue;
		if ((ssize_t)range->offset <= MAX(size, 0))
			*range = (struct used_range){0};
		range->fetched = 0;
	}
}

const void *fetched_memory_find(struct fetched_memory *memory, uint64_t address, size_t size)
{
	const struct used_range *range = range_at(memory, address);

	if (!range || address < range->fetched_start ||
	    address - range->fetched_start + size > range->fetched)
		return NULL;
	return memory->bytes + range->offset + (address - range->fetched_start);
}

void fetched_memory_use(struct fetched_memory *memory, uint64_t address, size_t size)
{
	struct used_range *range = range_at(memory, address);

	if (size > SMALLEST_PAGE || (!range && memory->ranges->count == USED_RANGES_MAX))
		return;
	if (!range) {
		*position_of(memory, address) = (uint16_t)memory->ranges->count;
		vec_push(memory->ranges, (struct used_range){address, address});
		range = &vec_last(memory->ranges);
	}
	range->start = MIN(range->start, address);
	range->end = MAX(range->end, address + size);
	range->history |= 1;
}
