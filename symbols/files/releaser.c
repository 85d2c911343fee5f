#include "symbols/files/releaser.h"

#include "core/base/thread.h"
#include "core/base/vec.h"
#include "symbols/files/image.h"

#define ROUND (200 * MILLISECOND)

/* While every file is in use. Each wake-up is a large part of what an idle target costs us. */
#define QUIET_ROUND (600 * MILLISECOND)

/* The least time between checks of a file in use, for each file that is mapped. */
#define CHECK_INTERVAL_PER_FILE (8 * MILLISECOND)

/*
 * The time that naming gets. The rest of each limit is for noticing that the file is unused or
 * deleted, and for the wait until the next round.
 */
#define WAIT_IF_DELETED (150 * MILLISECOND)
#define WAIT_OTHERWISE (6 * SECOND)

struct pinned_root {
	struct process_fs *fs;
	uint64_t until;
};

struct releaser {
	size_t max_copied;
	struct notices *notices;
	struct thread thread;

	/* These belong to the thread, and describe the current round. */
	uint64_t now, check_interval;
	size_t copied, mapped_count, overdue_count;
	bool is_quiet;

	pthread_mutex_t lock; /* guards the rest */
	pthread_cond_t wake;
	VEC(struct pinned_root) roots;
	bool quit;
};

/* This asks nothing of the file's own file system, which might not answer. */
static bool is_deleted(const struct watched_image *image)
{
	char link[64], path[PATH_MAX + 16];
	const void *end = image->data + ALIGN_UP(image->size, (size_t)getpagesize());

	snprintf(link, sizeof(link), "/proc/self/map_files/%lx-%lx", (unsigned long)image->data,
		 (unsigned long)end);

	ssize_t length = readlink(link, path, sizeof(path) - 1);

	path[MAX(length, 0)] = '\0';
	return ends_with(path, DELETED_SUFFIX);
}

static bool is_overdue(const struct watched_image *image, uint64_t now)
{
	uint64_t unused = image->use->unused_since, deleted = image->deleted_since;

	if (image->is_copy)
		return false;

	/* No process maps a debug file. */
	if (deleted && (unused || image->is_debug_file))
		return now >= MAX(unused, deleted) + WAIT_IF_DELETED;
	return unused && now >= unused + WAIT_OTHERWISE;
}

static void examine(void *context, struct watched_image *image)
{
	struct releaser *releaser = context;
	uint64_t now = releaser->now;

	if (image->is_copy) {
		releaser->copied += image->size;
		return;
	}
	if (!image->deleted_since && (image->use->unused_since || now >= image->next_check)) {
		image->deleted_since = is_deleted(image) ? now : 0;
		image->next_check = now + releaser->check_interval;
	}
	releaser->is_quiet &= !image->deleted_since && !image->use->unused_since;
	releaser->mapped_count++;
	releaser->overdue_count += is_overdue(image, now);
}

static void copy_if_overdue(void *context, struct watched_image *image)
{
	struct releaser *releaser = context;

	if (!is_overdue(image, releaser->now))
		return;
	if (releaser->copied + image->size <= releaser->max_copied && image_copy_to_memory(image)) {
		releaser->copied += image->size;
	} else if (!image->reported) {
		image->reported = true;
		notice_warning(releaser->notices, "file-not-released", image->path);
	}
}

static void check_images(struct releaser *releaser)
{
	releaser->now = clock_now();
	releaser->check_interval = releaser->mapped_count * CHECK_INTERVAL_PER_FILE;
	releaser->is_quiet = true;
	releaser->copied = releaser->mapped_count = releaser->overdue_count = 0;
	image_each_watched(examine, releaser);
	if (releaser->overdue_count)
		image_each_watched(copy_if_overdue, releaser);
}

static void unpin_roots(struct releaser *releaser, uint64_t now)
{
	size_t kept = 0;

	vec_each(root, &releaser->roots) {
		if (now < root->until) {
			releaser->roots.items[kept++] = *root;
		} else {
			process_fs_unpin(root->fs);
			process_fs_unref(root->fs);
		}
	}
	releaser->roots.count = kept;
}

/* False when the thread should end. */
static bool wait_for_round(struct releaser *releaser)
{
	HOLD(&releaser->lock);
	unpin_roots(releaser, releaser->now);

	uint64_t next = releaser->now +
			(releaser->is_quiet && !releaser->roots.count ? QUIET_ROUND : ROUND);

	while (!releaser->quit && clock_now() < next)
		condition_wait_until(&releaser->wake, &releaser->lock, next);
	return !releaser->quit;
}

static void *run(void *argument)
{
	struct releaser *releaser = argument;

	releaser->now = clock_now();
	while (wait_for_round(releaser))
		check_images(releaser);
	return NULL;
}

struct error *releaser_create(size_t max_copied, struct notices *notices,
			      struct releaser **releaser)
{
	struct releaser *created = *releaser = xnew(struct releaser);

	created->max_copied = max_copied;
	created->notices = notices;
	pthread_mutex_init(&created->lock, NULL);
	condition_init(&created->wake);
	return thread_start("releaser", run, created, &created->thread);
}

static void ask_to_quit(struct releaser *releaser)
{
	HOLD(&releaser->lock);
	releaser->quit = true;
	pthread_cond_signal(&releaser->wake);
}

void releaser_destroy(struct releaser *releaser)
{
	if (!releaser)
		return;
	ask_to_quit(releaser);
	thread_join(&releaser->thread);
	unpin_roots(releaser, UINT64_MAX);
	vec_free(&releaser->roots);
	pthread_cond_destroy(&releaser->wake);
	pthread_mutex_destroy(&releaser->lock);
	free(releaser);
}

void releaser_unpin_at(struct releaser *releaser, struct process_fs *fs, uint64_t time)
{
	HOLD(&releaser->lock);
	vec_push(&releaser->roots, (struct pinned_root){process_fs_ref(fs), time});
}
