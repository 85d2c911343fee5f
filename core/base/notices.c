#include "core/base/notices.h"

#include "core/base/clock.h"
#include "core/base/map.h"
#include "core/base/string_pool.h"
#include "core/base/thread.h"

/* The limits are for each id. Errors get more, since each is a request that failed. */
#define KEPT_MAX 8
#define ERRORS_KEPT_MAX 100

/* Bounds the memory of a long run. After this many, a repeat may be counted again. */
#define HASHES_MAX 65536

struct notice_kind {
	const char *id;
	size_t kept, last_position;
	uint64_t omitted;
};

struct notices {
	pthread_mutex_t lock;
	VEC(struct notice *) kept;
	VEC(struct notice_kind) kinds;
	struct map seen; /* the hash of each notice */
	struct string_pool texts;
	const struct wakeup *wakeup;
};

struct notices *notices_create(void)
{
	struct notices *notices = xnew(struct notices);

	pthread_mutex_init(&notices->lock, NULL);
	return notices;
}

void notices_destroy(struct notices *notices)
{
	if (!notices)
		return;
	vec_each(notice, &notices->kept)
		free(*notice);
	vec_free(&notices->kept);
	vec_free(&notices->kinds);
	map_free(&notices->seen);
	string_pool_free(&notices->texts);
	pthread_mutex_destroy(&notices->lock);
	free(notices);
}

static struct notice_kind *find_kind(struct notices *notices, const char *id)
{
	vec_each(kind, &notices->kinds)
		if (strcmp(kind->id, id) == 0)
			return kind;
	vec_push(&notices->kinds, (struct notice_kind){.id = id});
	return &vec_last(&notices->kinds);
}

static uint64_t notice_hash(const struct notice *notice)
{
	uint64_t hash = hash_text(0, notice->id);

	for (size_t i = 0; i < notice->argument_count; i++) {
		const struct notice_argument *argument = &notice->arguments[i];

		hash = hash_combine(hash_text(hash, argument->text), argument->number);
	}
	return hash;
}

static void keep(struct notices *notices, struct notice_kind *kind, const struct notice *notice)
{
	struct notice *copy = xmemdup(notice, sizeof(*notice));

	copy->time = clock_now();
	for (size_t i = 0; i < copy->argument_count; i++)
		if (copy->arguments[i].text)
			copy->arguments[i].text =
				string_pool_intern(&notices->texts, copy->arguments[i].text);
	kind->kept++;
	kind->last_position = notices->kept.count;
	vec_push(&notices->kept, copy);
}

void notices_add(struct notices *notices, const struct notice *notice)
{
	if (!notices)
		return;

	HOLD(&notices->lock);
	uint64_t hash = notice_hash(notice);
	struct notice_kind *kind = find_kind(notices, notice->id);
	bool has_room =
		kind->kept < (notice->severity == NOTICE_ERROR ? ERRORS_KEPT_MAX : KEPT_MAX);

	if (map_get(&notices->seen, hash))
		return;
	if (has_room || notices->seen.count < HASHES_MAX)
		map_put(&notices->seen, hash, 1);
	if (has_room)
		keep(notices, kind, notice);
	else
		kind->omitted++;
	if (notices->wakeup)
		wakeup_signal(notices->wakeup);
}

void notice_from_error(struct notices *notices, const char *id, struct error *error)
{
	if (error)
		notices_add(notices, &(struct notice){.id = id,
						      .severity = NOTICE_WARNING,
						      .argument_count = 1,
						      .arguments[0].text = error->message});
	error_destroy(error);
}

size_t notices_count(struct notices *notices)
{
	HOLD(&notices->lock);
	return notices->kept.count;
}

const struct notice *notices_get(struct notices *notices, size_t position)
{
	HOLD(&notices->lock);
	return notices->kept.items[position];
}

uint64_t notices_omitted_after(struct notices *notices, size_t position)
{
	HOLD(&notices->lock);
	const struct notice_kind *kind = find_kind(notices, notices->kept.items[position]->id);

	return kind->last_position == position ? kind->omitted : 0;
}

void notices_set_wakeup(struct notices *notices, const struct wakeup *wakeup)
{
	HOLD(&notices->lock);
	notices->wakeup = wakeup;
}
