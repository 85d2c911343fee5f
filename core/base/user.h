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

/* By name or number. A number that has no account is also its own group. */
must_check struct error *user_find(const char *name, struct user *user);
void user_from_uid(uid_t uid, struct user *user);
void user_free(struct user *user);

/* All the groups that a login would give the user. */
void user_groups(const struct user *user, group_list *groups);

/* False unless we are root, and sudo made us so for another user. */
bool sudo_caller(uid_t *uid, gid_t *gid);

/* What ~ means to the person at the keyboard: sudo sets HOME to root's. NULL, or to be freed. */
char *caller_home(void);
