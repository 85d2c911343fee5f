#include "core/base/user.h"

#include <grp.h>
#include <pthread.h>
#include <pwd.h>

#include "core/base/linkage.h"

#ifdef __GLIBC__
#include <nss.h>
#endif

#define ENTRY_SIZE (16 * KIB)

/* glibc would otherwise load the host's name service modules into a static program. */
static void use_files_if_static(void)
{
#ifdef __GLIBC__
	if (!is_statically_linked())
		return;
	__nss_configure_lookup("passwd", "files");
	__nss_configure_lookup("group", "files");
	__nss_configure_lookup("initgroups", "files");
#endif
}

/* Looks up `name`, or `uid` if the name is NULL. */
static bool find_account(const char *name, uid_t uid, struct user *user)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	autofree char *text = xmalloc(ENTRY_SIZE);
	struct passwd entry, *found = NULL;

	pthread_once(&once, use_files_if_static);
	if (name)
		getpwnam_r(name, &entry, text, ENTRY_SIZE, &found);
	else
		getpwuid_r(uid, &entry, text, ENTRY_SIZE, &found);
	if (found)
		*user = (struct user){entry.pw_uid, entry.pw_gid, xstrdup(entry.pw_name),
				      xstrdup(entry.pw_dir)};
	return found;
}

/* UINT32_MAX is rejected: to setresuid it means "leave the id unchanged". */
static bool parse_id(const char *text, uint32_t *id)
{
	if (!text || !consists_of(text, DIGITS))
		return false;
	*id = (uint32_t)MIN(strtoull(text, NULL, 10), UINT32_MAX);
	return *id != UINT32_MAX;
}

void user_from_uid(uid_t uid, struct user *user)
{
	if (!find_account(NULL, uid, user))
		*user = (struct user){.uid = uid, .gid = uid};
}

struct error *user_find(const char *name, struct user *user)
{
	uid_t uid;

	if (find_account(name, 0, user))
		return NULL;
	if (!parse_id(name, &uid))
		return error_new("no such user: %s%s", name,
				 is_statically_linked()
					 ? "; a static build knows only /etc/passwd, "
					   "so give the number from 'id -u'"
					 : "");
	user_from_uid(uid, user);
	return NULL;
}

void user_free(struct user *user)
{
	free(take(user->name));
	free(take(user->home));
}

void user_groups(const struct user *user, group_list *groups)
{
	int count = 1;

	vec_push(groups, user->gid);
	while (user->name && getgrouplist(user->name, user->gid, groups->items, &count) < 0 &&
	       (size_t)count > groups->count)
		vec_extend(groups, (size_t)count);
	groups->count = MIN(groups->count, (size_t)count);
}

bool sudo_caller(uid_t *uid, gid_t *gid)
{
	return geteuid() == 0 && parse_id(getenv("SUDO_UID"), uid) && *uid != 0 &&
	       parse_id(getenv("SUDO_GID"), gid);
}

char *caller_home(void)
{
	cleanup(user_free) struct user caller = {0};

	if (sudo_caller(&caller.uid, &caller.gid))
		user_from_uid(caller.uid, &caller);
	return take(caller.home) ?: xstrdup_or_null(getenv("HOME"));
}
