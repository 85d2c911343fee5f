#include "symbols/dso/jit_watcher.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/inotify.h>

#include "core/base/clock.h"
#include "symbols/jit/jit.h"

/*
 * Reads are limited to one per READ_PAUSE on average. Code that is replaced during a pause keeps
 * its old name in the samples analysed meanwhile, so a burst of reads needs no pause. Files that
 * inotify cannot watch are polled at the same interval.
 */
#define READ_PAUSE (10 * MILLISECOND)
#define READ_BURST 10

/* How often to check for a file that is new or has been replaced. */
#define RECHECK_INTERVAL SECOND

struct watched_jit {
	struct dso *dso;
	struct jit_watches watches;
	uint64_t next_read;
};

struct jit_watcher {
	struct thread thread;
	int requests[2]; /* a pipe of DSO references; closing it ends the thread */
	int inotify;
	VEC(struct watched_jit) jits;
};

static void add_request(struct jit_watcher *watcher, struct dso *dso)
{
	vec_each(jit, &watcher->jits) {
		if (jit->dso == dso) {
			jit->next_read = 0;
			dso_unref(dso);
			return;
		}
	}
	vec_push(&watcher->jits, (struct watched_jit){dso, {watcher->inotify}});
}

/* Returns the time of the next read that is due without an event. */
static uint64_t read_due_files(struct jit_watcher *watcher)
{
	uint64_t now = clock_now(), next = now + RECHECK_INTERVAL;

	for (struct inotify_event event; read(watcher->inotify, &event, sizeof(event)) > 0;)
		vec_each(jit, &watcher->jits)
			if (jit->watches.ids[0] == event.wd || jit->watches.ids[1] == event.wd)
				jit->next_read = 0;
	for (size_t i = watcher->jits.count; i--;) {
		struct watched_jit *jit = &watcher->jits.items[i];
		const int *ids = jit->watches.ids;

		if (jit->next_read <= now) {
			jit_read_files(jit->dso->jit, &jit->watches);
			jit->next_read =
				now + (MIN(ids[0], ids[1]) < 0 ? READ_PAUSE : RECHECK_INTERVAL);
		}
		next = MIN(next, jit->next_read);
		if (jit_finished(jit->dso->jit)) {
			inotify_rm_watch(watcher->inotify, ids[0]);
			inotify_rm_watch(watcher->inotify, ids[1]);
			dso_unref(jit->dso);
			*jit = watcher->jits.items[--watcher->jits.count];
		}
	}
	return next;
}

static void *run(void *argument)
{
	struct jit_watcher *watcher = argument;
	struct pollfd sources[] = {{watcher->requests[0], POLLIN}, {watcher->inotify, POLLIN}};

	for (uint64_t next = clock_now() + RECHECK_INTERVAL, budget_used_until = 0;;) {
		uint64_t now = clock_now();
		ssize_t size;

		poll(sources, 2, (int)howmany(MAX(next, now) - now, MILLISECOND));
		for (void *dso; (size = read(watcher->requests[0], &dso, sizeof(dso))) > 0;)
			add_request(watcher, dso);
		if (!size)
			return NULL;
		next = read_due_files(watcher);
		now = clock_now();
		budget_used_until = MAX(budget_used_until, now) + READ_PAUSE;
		if (budget_used_until > now + READ_BURST * READ_PAUSE)
			clock_sleep(READ_PAUSE);
	}
}

struct error *jit_watcher_create(struct jit_watcher **watcher)
{
	autofree struct jit_watcher *created = xnew(struct jit_watcher);

	if (pipe2(created->requests, O_NONBLOCK | O_CLOEXEC) < 0)
		return error_errno(errno, "cannot create a pipe");
	created->inotify = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
	*watcher = take(created);
	return thread_start("jit", run, *watcher, &(*watcher)->thread);
}

void jit_watcher_destroy(struct jit_watcher *watcher)
{
	if (!watcher)
		return;
	close(watcher->requests[1]);
	thread_join(&watcher->thread);
	close(watcher->requests[0]);
	close_descriptor(&watcher->inotify);
	vec_each(jit, &watcher->jits)
		dso_unref(jit->dso);
	vec_free(&watcher->jits);
	free(watcher);
}

void jit_watch(struct dso *dso)
{
	if (!dso->jit_watcher || !dso->jit_watcher->thread.running)
		return;

	/* If the pipe is full, the next sample tries again. */
	void *request = dso_ref(dso);

	if (write(dso->jit_watcher->requests[1], &request, sizeof(request)) > 0)
		dso->is_watched = true;
	else
		dso_unref(dso);
}
