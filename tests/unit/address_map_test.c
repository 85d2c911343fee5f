#include "symbols/dso/address_map.h"

#include "tests/unit/unit.h"

#define SPACE 300
#define MAPS 4

/* A map beside the plainest model of one: the offset at each address, plus one. */
struct checked_map {
	struct address_map *map;
	uint64_t offsets[SPACE];
};

static void insert_random(struct checked_map *checked, struct dso *dso, uint64_t *seed)
{
	uint64_t start = random_below(seed, SPACE - 30), before = address_map_version(checked->map);
	struct mapping mapping = {start, start + random_below(seed, 30),
				  start + 1000 * random_below(seed, 3), dso};
	bool changed = false, was_mapped = false;
	bool overlaps = address_map_overlaps(checked->map, start, mapping.end);

	address_map_insert(checked->map, &mapping);
	for (uint64_t at = start; at < mapping.end; at++) {
		uint64_t offset = mapping.offset + at - start + 1;

		was_mapped |= checked->offsets[at];
		changed |= checked->offsets[at] && checked->offsets[at] != offset;
		checked->offsets[at] = offset;
	}
	assert_int_equal(address_map_version(checked->map) != before, changed);
	assert_true(overlaps == was_mapped || start == mapping.end);
}

static void compare(struct checked_map *checked)
{
	const struct mapping *mapping;
	uint64_t mapped = 0, end = 0;

	for (uint64_t at = 0; at < SPACE; at++) {
		mapping = address_map_find(checked->map, at);
		assert_int_equal(mapping ? mapping->offset + at - mapping->start + 1 : 0,
				 checked->offsets[at]);
		mapped += mapping != NULL;
	}
	for (size_t i = 0; (mapping = address_map_at(checked->map, i)); i++) {
		assert_true(mapping->start >= end && mapping->end > mapping->start);
		end = mapping->end;
		mapped -= mapping->end - mapping->start;
	}
	assert_int_equal(mapped, 0);
}

TEST(forked_maps_each_follow_their_model)
{
	struct dso_cache *cache = dso_cache_create(&(struct dso_cache_options){0}, NULL);
	struct checked_map maps[MAPS] = {0};
	uint64_t seed = 1;

	for (size_t i = 0; i < MAPS; i++)
		maps[i].map = address_map_create();
	for (int round = 0; round < 2000; round++) {
		struct checked_map *one = &maps[random_below(&seed, MAPS)];

		if (random_below(&seed, 10)) {
			insert_random(one, dso_cache_kernel(cache), &seed);
		} else {
			struct checked_map child = maps[random_below(&seed, MAPS)];

			child.map = address_map_copy(child.map);
			address_map_destroy(one->map);
			*one = child;
		}
		for (size_t i = 0; i < MAPS; i++)
			compare(&maps[i]);
	}
	for (size_t i = 0; i < MAPS; i++)
		address_map_destroy(maps[i].map);
	dso_cache_destroy(cache);
}

TEST(a_fork_shares_nearly_all_of_50000_mappings)
{
	struct dso_cache *cache = dso_cache_create(&(struct dso_cache_options){0}, NULL);
	struct dso *dso = dso_cache_kernel(cache);
	struct address_map *parent = address_map_create();
	size_t copied = 0;

	for (uint64_t page = 50000; page; page--)
		address_map_insert(parent, &(struct mapping){page << 12, (page + 1) << 12, 0, dso});

	struct address_map *child = address_map_copy(parent);

	address_map_insert(child, &(struct mapping){777 << 12, 778 << 12, 1, dso});
	for (size_t i = 0; i < 50000; i++)
		copied += address_map_at(parent, i) != address_map_at(child, i);
	assert_in_range(copied, 1, 200);
	address_map_destroy(parent);
	address_map_destroy(child);
	dso_cache_destroy(cache);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(forked_maps_each_follow_their_model),
		cmocka_unit_test(a_fork_shares_nearly_all_of_50000_mappings),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
