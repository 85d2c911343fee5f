#include "core/profile/snapshot/snapshot_identities.h"

static struct identity *copy_identity(struct snapshot *snapshot, const struct identity *identity)
{
	struct identity *copy = arena_copy(&snapshot->arena, identity, sizeof(*identity));

	if (snapshot->query.no_cmdline)
		copy->cmdline = NULL;
	for (size_t i = 0; i < IDENTITY_TEXTS; i++) {
		const char **text = identity_text(copy, i);

		*text = arena_strdup(&snapshot->arena, *text);
	}
	return copy;
}

const struct identity *row_identity(struct snapshot_build *build, const struct labels *labels)
{
	const struct identity_table *table = &build->profile->tables.identities;
	const struct identity *at = latest_identity(table, labels->identity), *parent = NULL;
	autovec VEC(struct identity *) chain = {0};

	for (; at && !(parent = map_get_pointer(&build->identities, at->id));
	     at = parent_identity(table, at)) {
		vec_push(&chain, copy_identity(build->snapshot, at));
		map_put_pointer(&build->identities, at->id, vec_last(&chain));
	}
	vec_each(copy, &chain)
		if (*copy == parent)
			parent = NULL; /* a cycle */
	while (chain.count) {
		struct identity *copy = chain.items[--chain.count];

		copy->parent = parent;
		vec_push(&build->snapshot->identities, copy);
		parent = copy;
	}
	return parent;
}
