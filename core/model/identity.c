#include "core/model/identity.h"

const char **identity_text(struct identity *identity, size_t position)
{
	const char **texts[IDENTITY_TEXTS] = {&identity->name,	    &identity->cmdline,
					      &identity->user,	    &identity->cgroup,
					      &identity->container, &identity->unit};

	return texts[position];
}

identity_id identity_hash(const struct identity *identity)
{
	struct identity copy = *identity;
	uint64_t hash = hash_combine(identity_key(identity), identity_parent_key(identity));

	for (size_t i = 0; i < IDENTITY_TEXTS; i++)
		hash = hash_text(hash, *identity_text(&copy, i));
	return hash ?: 1;
}
