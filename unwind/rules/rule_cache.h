/* From a process's code address to its DSO, offset and rule, in one cache line. */
#pragma once

#include "symbols/dso/address_map.h"
#include "unwind/rules/rule.h"

#define RULE_CACHE_SLOTS 8192

struct cached_rule {
	_Alignas(64) uint64_t key;
	uint64_t version; /* of the address map; while it is current, the DSO is alive */
	struct dso *dso;
	uint64_t offset;
	struct rule rule;
	bool is_jit; /* the offset is a plain address, to be passed to dso_jit_offset */
};

/* A direct-mapped cache in front of each DSO's rules. A zeroed struct is empty. */
struct rule_cache {
	struct cached_rule slots[RULE_CACHE_SLOTS];
};

const struct cached_rule *rule_cache_fill(struct cached_rule *slot, struct address_map *map,
					  uint64_t pc, bool is_return);

/* NULL if `pc` is not in code. Valid until the next call. */
static inline const struct cached_rule *rule_cache_find(struct rule_cache *rules,
							struct address_map *map, uint64_t version,
							uint64_t pc, bool is_return)
{
	struct cached_rule *slot =
		&rules->slots[(pc ^ version * 0x9e5 ^ pc >> 12) % RULE_CACHE_SLOTS];

	/* No instruction is at an address with the top bit set, so the negative keys are free. */
	if (likely(slot->key == (is_return ? pc : ~pc) && slot->version == version))
		return slot;
	return rule_cache_fill(slot, map, pc, is_return);
}
