#include "unwind/rules/rule_cache.h"

const struct cached_rule *rule_cache_fill(struct cached_rule *slot, struct address_map *map,
					  uint64_t pc, bool is_return)
{
	/* A call that never returns may be the last instruction of its function. */
	uint64_t address = pc - is_return;
	const struct mapping *mapping = address_map_find(map, address);

	if (!mapping)
		return NULL;
	*slot = (struct cached_rule){.key = is_return ? pc : ~pc,
				     .version = address_map_version(map),
				     .dso = mapping->dso,
				     .offset = address - mapping->start + mapping->offset,
				     .rule = {.form = RULE_NONE, .after_call = true},
				     .is_jit = dso_identity(mapping->dso)->kind == DSO_JIT};
	if (!slot->is_jit)
		slot->rule = rule_find(slot->dso, slot->offset, is_return);

	/* These return addresses follow no call, so name them by the code that they point at. */
	if (is_return && (slot->rule.form == RULE_SIGNAL || slot->rule.form == RULE_FIBER_END))
		slot->offset++;
	return slot;
}
