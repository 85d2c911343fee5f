/* User accounts, and the user who ran stacktop through sudo. */
#pragma once

#include <sys/types.h>

#include "core/base/error.h"
#include "core/base/vec.h"

struct user {
	uid_t uid;
	gid_t gid;
	char *name, *home; /* NULL for a number that has no account */
};

typedef VEC(gid_t) group_list;

/* Looks up a name or a uid. For a uid with no account, the gid is the same number. */
must_check struct error *user_find(const char *name, struct user *user);
void user_from_uid(uid_t uid, struct user *user);
void user_free(struct user *user);

/* Fills `groups` with the user's primary and supplementary groups. */
void user_groups(const struct user *user, group_list *groups);

/* Returns false unless this process is root, and another user started it with sudo. */
bool sudo_caller(uid_t *uid, gid_t *gid);

/* Returns the invoking user's home, even under sudo, or NULL. The caller frees it. */
char *caller_home(void);
