/* Who a process is. A value never changes: a new title or an exec makes another identity. */
#pragma once

#include "core/base/hash.h"

/* The keys of an identity's texts, for --by and in saved profiles. */
#define LABEL_KEY_CMDLINE "cmdline"
#define LABEL_KEY_USER "user"
#define LABEL_KEY_CGROUP "cgroup"
#define LABEL_KEY_CONTAINER "container"
#define LABEL_KEY_UNIT "unit"

/* A hash of an identity's contents. 0 means none. */
typedef uint64_t identity_id;

/* Each text is NULL if it is not known: it was missed, left out, or is not in the file. */
struct identity {
	identity_id id; /* set by builder_identity */
	uint32_t pid;
	uint32_t parent_pid; /* 0 if unknown */

	/* The fork's time from time zero, or 0 if it came earlier. It tells reused pids apart. */
	uint64_t started, parent_started;
	uint64_t ended; /* when its last thread exited; 0 while it runs, or if that is unknown */

	const char *name;      /* as the kernel has it, such as "cc1" */
	const char *cmdline;   /* the arguments, with spaces between. "" for a kernel thread */
	const char *user;      /* the effective user's name, or else number */
	const char *cgroup;    /* its path */
	const char *container; /* such as "docker:1f2e3d4c5b6a" */
	const char *unit;      /* of systemd, such as "postgresql.service" */

	/* Only in a snapshot, where following it always ends. NULL if the parent is not known. */
	const struct identity *parent;
};

#define IDENTITY_TEXTS 6

/* The address of each text in turn, for code that treats them all alike. */
const char **identity_text(struct identity *identity, size_t position);

/* The key of each text. The name, at position 0, has none. */
extern const char *const identity_keys[IDENTITY_TEXTS];

/* The position of the text with this key, or 0. */
size_t identity_key_position(const char *key);

/* NULL if `identity` is, or has no text with this key. */
const char *identity_value(const struct identity *identity, const char *key);

/* Servers mark a title that they have set: "postgres: checkpointer", "nginx: worker process". */
bool is_title(const char *cmdline);

identity_id identity_hash(const struct identity *identity);

/* The same for every identity of one process, across exec. */
static inline uint64_t identity_key(const struct identity *identity)
{
	return hash_combine(hash_word(identity->pid), identity->started);
}

static inline uint64_t identity_parent_key(const struct identity *identity)
{
	return hash_combine(hash_word(identity->parent_pid), identity->parent_started);
}

/* Its container, or else its unit. NULL if it has neither, or if `identity` is NULL. */
static inline const char *identity_service(const struct identity *identity)
{
	return identity ? identity->container ?: identity->unit : NULL;
}
