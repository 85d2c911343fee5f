#include "core/model/identity.h"

const char *const identity_keys[IDENTITY_TEXTS] = {
	NULL,	       LABEL_KEY_CMDLINE, LABEL_KEY_USER, LABEL_KEY_CGROUP, LABEL_KEY_CONTAINER,
	LABEL_KEY_UNIT};

const char **identity_text(struct identity *identity, size_t position)
{
	const char **texts[IDENTITY_TEXTS] = {&identity->name,	    &identity->cmdline,
					      &identity->user,	    &identity->cgroup,
					      &identity->container, &identity->unit};

	return texts[position];
}

size_t identity_key_position(const char *key)
{
	for (size_t i = 1; i < IDENTITY_TEXTS; i++)
		if (same_text(key, identity_keys[i]))
			return i;
	return 0;
}

const char *identity_value(const struct identity *identity, const char *key)
{
	size_t position = identity ? identity_key_position(key) : 0;

	return position ? *identity_text((struct identity *)identity, position) : NULL;
}

bool is_title(const char *cmdline)
{
	size_t length = strcspn(cmdline, " ");

	return length && cmdline[length - 1] == ':';
}

identity_id identity_hash(const struct identity *identity)
{
	struct identity copy = *identity;
	uint64_t hash = hash_combine(identity_key(identity), identity_parent_key(identity));

	hash = hash_combine(hash, identity->ended);
	for (size_t i = 0; i < IDENTITY_TEXTS; i++)
		hash = hash_text(hash, *identity_text(&copy, i));
	return hash ?: 1;
}
