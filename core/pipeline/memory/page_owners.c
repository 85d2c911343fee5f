#include "core/pipeline/memory/page_owners.h"

#define GROUP_PAGES 64

/* The pages that one owner has in a group. */
struct share {
	struct share *next;
	struct page_owner owner;
	uint64_t bits;
};

static uint64_t bits_of(struct page_range range, uint64_t group)
{
	uint64_t base = group * GROUP_PAGES;
	uint64_t first = MAX(range.start, base) - base, end = MIN(range.end - base, GROUP_PAGES);

	return first < end ? UINT64_MAX >> (GROUP_PAGES - (end - first)) << first : 0;
}

static bool same_owner(struct page_owner a, struct page_owner b)
{
	return a.pointer == b.pointer && a.weight == b.weight;
}

/* Returns the list's new head. */
static struct share *clear_bits(struct share *head, uint64_t bits)
{
	for (struct share **link = &head, *share; (share = *link);) {
		share->bits &= ~bits;
		if (share->bits) {
			link = &share->next;
			continue;
		}
		*link = share->next;
		free(share);
	}
	return head;
}

void page_owners_put(struct page_owners *table, struct page_range range, struct page_owner owner)
{
	for (uint64_t group = range.start / GROUP_PAGES; group * GROUP_PAGES < range.end; group++) {
		uint64_t bits = bits_of(range, group);
		struct share *head = clear_bits(map_get_pointer(&table->groups, group), bits);
		struct share *share = head;

		while (share && !same_owner(share->owner, owner))
			share = share->next;
		if (!share)
			head = share = xmemdup(&(struct share){head, owner}, sizeof(*share));
		share->bits |= bits;
		map_put_pointer(&table->groups, group, head);
	}
}

uint64_t page_owners_count(const struct page_owners *table, struct page_range range)
{
	uint64_t count = 0;

	for (uint64_t group = range.start / GROUP_PAGES; group * GROUP_PAGES < range.end; group++)
		for (const struct share *share = map_get_pointer(&table->groups, group); share;
		     share = share->next)
			count +=
				(uint64_t)__builtin_popcountll(share->bits & bits_of(range, group));
	return count;
}

bool page_owners_have(const struct page_owners *table, uint64_t page)
{
	return page_owners_count(table, (struct page_range){page, page + 1});
}

static void append(owned_ranges *list, struct owned_range next)
{
	if (list->count && vec_last(list).range.end == next.range.start &&
	    same_owner(vec_last(list).owner, next.owner))
		vec_last(list).range.end = next.range.end;
	else
		vec_push(list, next);
}

static void take_group(struct page_owners *table, uint64_t group, uint64_t wanted,
		       owned_ranges *taken)
{
	struct share *head = map_get_pointer(&table->groups, group);
	const struct share *by_page[GROUP_PAGES] = {0};

	if (!head)
		return;
	for (const struct share *share = head; share; share = share->next)
		for (uint64_t bits = share->bits & wanted; bits; bits &= bits - 1)
			by_page[__builtin_ctzll(bits)] = share;
	for (uint64_t i = 0, page = group * GROUP_PAGES; i < GROUP_PAGES; i++, page++)
		if (by_page[i])
			append(taken, (struct owned_range){{page, page + 1}, by_page[i]->owner});
	head = clear_bits(head, wanted);
	if (head)
		map_put_pointer(&table->groups, group, head);
	else
		map_remove(&table->groups, group);
}

owned_ranges page_owners_take(struct page_owners *table, struct page_range range)
{
	owned_ranges taken = {0};

	for (uint64_t group = range.start / GROUP_PAGES; group * GROUP_PAGES < range.end; group++)
		take_group(table, group, bits_of(range, group), &taken);
	return taken;
}

owned_ranges page_owners_take_all(struct page_owners *table)
{
	autovec page_ranges groups = {0};
	owned_ranges taken = {0};

	map_each(slot, &table->groups)
		vec_push(&groups, (struct page_range){slot->key, slot->key + 1});
	ranges_sort(&groups);
	vec_each(range, &groups)
		for (uint64_t group = range->start; group < range->end; group++)
			take_group(table, group, UINT64_MAX, &taken);
	map_free(&table->groups);
	return taken;
}

void page_owners_free(struct page_owners *table)
{
	map_each(slot, &table->groups)
		clear_bits(slot->pointer, UINT64_MAX);
	map_free(&table->groups);
}
