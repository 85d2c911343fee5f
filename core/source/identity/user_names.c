#include "core/source/identity/user_names.h"

#include "core/base/clock.h"
#include "core/base/map.h"
#include "core/base/thread.h"
#include "core/base/user.h"

#define LONGEST_WAIT (10 * MILLISECOND)
#define LOOKUPS_MAX 4
#define NAMES_MAX 65536

struct known_user {
	uid_t uid;
	char *name; /* NULL if it has none, or none yet */
	bool is_answered;
};

/* A lookup cannot be cancelled, so what it writes to must outlive any run. */
static struct {
	pthread_mutex_t lock;
	pthread_cond_t answered;
	struct map users;
	unsigned lookups;
} cache = {PTHREAD_MUTEX_INITIALIZER};

static void *look_up(void *argument)
{
	struct known_user *known = argument;
	cleanup(user_free) struct user user = {0};

	user_from_uid(known->uid, &user);

	HOLD(&cache.lock);
	known->name = take(user.name);
	known->is_answered = true;
	cache.lookups--;
	pthread_cond_broadcast(&cache.answered);
	return NULL;
}

static struct known_user *start_lookup(uid_t uid)
{
	uint64_t deadline = clock_now() + LONGEST_WAIT;
	struct known_user *known = xnew(struct known_user);

	if (!cache.users.count)
		condition_init(&cache.answered);
	known->uid = uid;
	map_put_pointer(&cache.users, uid, known);

	struct error *error = thread_start_detached("user-name", look_up, known);

	cache.lookups += !error;
	while (!error && !known->is_answered && clock_now() < deadline)
		condition_wait_until(&cache.answered, &cache.lock, deadline);
	error_destroy(error);
	return known;
}

char *user_name_or_number(uid_t uid)
{
	HOLD(&cache.lock);
	const struct known_user *known = map_get_pointer(&cache.users, uid);

	if (!known && cache.lookups < LOOKUPS_MAX && cache.users.count < NAMES_MAX)
		known = start_lookup(uid);
	return known && known->name ? xstrdup(known->name) : xasprintf("%u", uid);
}
