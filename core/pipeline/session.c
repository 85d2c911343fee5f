/* The profile's thread, and the inbox through which the feed and the main thread reach it. */
#include "core/pipeline/session.h"

#include <malloc.h>

#include "core/base/thread.h"
#include "core/base/wakeup.h"
#include "core/pipeline/feed.h"
#include "core/pipeline/file_sum.h"
#include "core/pipeline/sinks/io_thread.h"

/* With this many batches queued the feed blocks. A live run's sampler then drops and counts. */
#define FILE_BATCHES_MAX 4
#define LIVE_BATCHES_MAX 128

/* Refreshing the snapshot takes at most 1/REFRESH_SHARE of the thread's time. */
#define REFRESH_SHARE 4

#define SMALL_MEMORY_CAP (1024 * MIB)

#define JOB_POLL_INTERVAL (5 * MILLISECOND)

/* The work that other threads have queued for the profile's thread. */
struct inbox {
	VEC(struct batch *) batches;
	VEC(struct profile_job *) jobs;
	bool has_query;
	struct query query;
	uint64_t refresh;
	bool names_improved, feed_ended, quit;
};

/* The query whose snapshot is kept up to date. */
struct current_query {
	bool is_set;
	struct query query;
	uint64_t refresh;
	bool stale;
	uint64_t due; /* the earliest time for the next refresh */
};

struct session {
	const struct session_config *config;
	struct notices *notices;
	struct symbolizer *symbolizer;
	struct profile *profile;
	struct feed *feed, *base_feed;
	struct file_sum *sum; /* in place of `feed`, for several files */
	struct thread feed_thread, profile_thread;
	struct wakeup has_work, has_update;

	/* These belong to the profile's thread. */
	struct current_query current;
	VEC(struct profile_job *) jobs; /* not run yet */
	struct io_thread *io;

	pthread_mutex_t lock; /* guards the rest */
	pthread_cond_t has_room;
	struct inbox inbox;
	struct snapshot *snapshot;
	bool finished;
	struct error *failure;
};

static void deliver_batch(void *context, struct batch *batch)
{
	struct session *session = context;
	size_t limit = session->config->input ? FILE_BATCHES_MAX : LIVE_BATCHES_MAX;

	{
		HOLD(&session->lock);
		while (session->inbox.batches.count >= limit)
			pthread_cond_wait(&session->has_room, &session->lock);
		vec_push(&session->inbox.batches, batch);
	}
	wakeup_signal(&session->has_work);
}

static void absorb_baseline(void *context, struct batch *batch)
{
	profile_absorb_baseline(((struct session *)context)->profile, batch);
}

static void set_flag(struct session *session, bool *flag)
{
	pthread_mutex_lock(&session->lock);
	*flag = true;
	pthread_mutex_unlock(&session->lock);
	wakeup_signal(&session->has_work);
}

static void on_names_improved(void *context)
{
	struct session *session = context;

	set_flag(session, &session->inbox.names_improved);
}

static void fail(struct session *session, struct error *error)
{
	HOLD(&session->lock);
	session->failure = error_first(session->failure, error);
}

static void *run_feed(void *argument)
{
	struct session *session = argument;

	fail(session, session->sum ? file_sum_run(session->sum) : feed_run(session->feed));
	set_flag(session, &session->inbox.feed_ended);
	if (session_live(session))
		live_end_command_unless_stopped(session_live(session));
	return NULL;
}

static struct inbox take_inbox(struct session *session)
{
	HOLD(&session->lock);
	struct inbox inbox = session->inbox;

	session->inbox = (struct inbox){0};
	pthread_cond_signal(&session->has_room);
	return inbox;
}

static void absorb(struct session *session, struct batch *batch)
{
	profile_absorb(session->profile, batch);
	for (struct sink *const *sink = session->config->sinks; sink && *sink; sink++)
		if (!(*sink)->on_batch(*sink, session->profile))
			session_stop(session);
	if (alloc_exhausted()) {
		fail(session,
		     error_new("memory ran out, so the run ended early; raise ulimit -v, or "
			       "lower --max-memory"));
		session_stop(session);
	}
}

static void end_sinks(struct session *session)
{
	struct session_status status;

	session_get_status(session, &status);
	for (struct sink *const *sink = session->config->sinks; sink && *sink; sink++)
		(*sink)->on_end(*sink, session->profile, status.failure);
}

static void refresh_snapshot(struct session *session)
{
	struct current_query *current = &session->current;
	uint64_t start = clock_now();
	struct snapshot *fresh = profile_snapshot(session->profile, &current->query), *unread;

	current->stale = false;
	current->due = start + MAX(current->refresh, (clock_now() - start) * REFRESH_SHARE);
	{
		HOLD(&session->lock);
		unread = session->snapshot;
		session->snapshot = fresh;
	}
	snapshot_destroy(unread);
	wakeup_signal(&session->has_update);
}

/* Runs the jobs at the front of the list that are ready, and returns how many. */
static size_t run_ready_jobs(struct session *session, bool quitting)
{
	size_t count = 0;

	for (; count < session->jobs.count; count++) {
		const struct profile_job *job = session->jobs.items[count];

		if (job->is_ready && !job->is_ready(session->profile, job->context) && !quitting)
			break;
		if (job->run)
			job->run(session->profile, job->context);
	}
	return count;
}

/* An io_task. */
static bool finish_job(void *context)
{
	struct profile_job *job = context;
	struct session *session = job->session;

	if (job->write)
		job->write(job->context);
	job->done = true;
	wakeup_signal(&session->has_update);
	return true;
}

static void process_inbox(struct session *session, struct inbox *inbox)
{
	struct current_query *current = &session->current;

	vec_each(batch, &inbox->batches)
		absorb(session, *batch);
	if (inbox->feed_ended)
		end_sinks(session);
	vec_each(job, &inbox->jobs)
		vec_push(&session->jobs, *job);

	size_t jobs_run = run_ready_jobs(session, inbox->quit);

	if (inbox->has_query) {
		query_free(&current->query);
		*current = (struct current_query){true, inbox->query, inbox->refresh};
	}
	current->stale |= current->refresh && (inbox->batches.count || inbox->names_improved);
	if (!inbox->quit &&
	    (inbox->has_query || (current->is_set && jobs_run) ||
	     (current->stale && (inbox->feed_ended || clock_now() >= current->due))))
		refresh_snapshot(session);

	/* Report jobs and the end only now, when the snapshot shows their effect. */
	while (jobs_run--) {
		struct profile_job *job = session->jobs.items[0];

		vec_remove_first(&session->jobs);
		if (job->write)
			io_thread_post(session->io, finish_job, job, 0);
		else
			finish_job(job);
	}
	if (inbox->feed_ended) {
		pthread_mutex_lock(&session->lock);
		session->finished = true;
		pthread_mutex_unlock(&session->lock);
		wakeup_signal(&session->has_update);
	}
}

/* 0 if nothing is due. */
static uint64_t time_until_due(const struct session *session)
{
	uint64_t now = clock_now(), due = session->current.due;

	if (session->jobs.count)
		return JOB_POLL_INTERVAL;
	return session->current.stale ? MAX(due - MIN(now, due), MILLISECOND) : 0;
}

static void *run_profile(void *argument)
{
	struct session *session = argument;

	for (bool quit = false; !quit;) {
		wakeup_wait(&session->has_work, time_until_due(session));

		struct inbox inbox = take_inbox(session);

		process_inbox(session, &inbox);
		quit = inbox.quit;
		vec_free(&inbox.batches);
		vec_free(&inbox.jobs);
	}
	return NULL;
}

/* glibc otherwise raises this threshold as tables grow, and then keeps their freed copies. */
static void release_freed_tables(void)
{
#ifdef M_MMAP_THRESHOLD
	mallopt(M_MMAP_THRESHOLD, 128 * KIB);
#endif
}

static struct error *start(struct session *session)
{
	const struct session_config *config = session->config;
	struct symbolizer_options naming = {config->no_inline, on_names_improved, session};

	if (config->input && config->max_memory && config->max_memory < SMALL_MEMORY_CAP)
		release_freed_tables();
	TRY(wakeup_open(&session->has_work));
	TRY(wakeup_open(&session->has_update));
	session->symbolizer = symbolizer_create(&naming, session->notices);
	session->profile =
		profile_create(&(struct profile_options){config->max_memory, session->symbolizer,
							 config->no_history, config->input != NULL,
							 config->base_has_times},
			       session->notices);
	if (config->base) {
		TRY(feed_create(config, config->base, absorb_baseline, session, session->notices,
				&session->base_feed));
		TRY(feed_run(session->base_feed));
	}
	if (config->files.count > 1)
		TRY(file_sum_create(config, deliver_batch, session, session->notices,
				    &session->sum));
	else
		TRY(feed_create(config, config->input, deliver_batch, session, session->notices,
				&session->feed));
	TRY(thread_start("profile", run_profile, session, &session->profile_thread));
	return thread_start("analyser", run_feed, session, &session->feed_thread);
}

struct error *session_create(const struct session_config *config, struct notices *notices,
			     struct session **session)
{
	struct session *created = xnew(struct session);

	*created = (struct session){config, notices, .has_work.fd = -1, .has_update.fd = -1,
				    .io = io_thread_create(notices)};
	pthread_mutex_init(&created->lock, NULL);
	pthread_cond_init(&created->has_room, NULL);

	struct error *error = start(created);

	if (error)
		session_destroy(take(created));
	*session = created;
	return error;
}

static void join_threads(struct session *session)
{
	thread_join(&session->feed_thread);
	if (session->profile_thread.running)
		set_flag(session, &session->inbox.quit);
	thread_join(&session->profile_thread);
	io_thread_destroy(take(session->io));
}

void session_destroy(struct session *session)
{
	if (!session)
		return;
	session_stop(session);
	join_threads(session);
	if (session->symbolizer)
		symbolizer_destroy(session->symbolizer);
	profile_destroy(session->profile);
	feed_destroy(session->feed);
	feed_destroy(session->base_feed);
	file_sum_destroy(session->sum);
	snapshot_destroy(session->snapshot);
	query_free(&session->inbox.query);
	query_free(&session->current.query);
	vec_free(&session->jobs);
	error_destroy(session->failure);
	wakeup_close(&session->has_work);
	wakeup_close(&session->has_update);
	pthread_cond_destroy(&session->has_room);
	pthread_mutex_destroy(&session->lock);
	free(session);
}

int session_fd(const struct session *session)
{
	return session->has_update.fd;
}

void session_get_status(struct session *session, struct session_status *status)
{
	*status = (struct session_status){0};
	{
		HOLD(&session->lock);
		status->finished = session->finished;
		status->failure = session->failure ? session->failure->message : NULL;
	}
	if (session->sum)
		file_sum_get_status(session->sum, status);
	else
		feed_get_status(session->feed, status);
	status->download = symbolizer_download_progress(session->symbolizer);
}

void session_ask(struct session *session, const struct query *query, uint64_t refresh)
{
	pthread_mutex_lock(&session->lock);
	query_free(&session->inbox.query);
	query_copy(query, &session->inbox.query);
	session->inbox.has_query = true;
	session->inbox.refresh = refresh;
	pthread_mutex_unlock(&session->lock);
	wakeup_signal(&session->has_work);
}

struct snapshot *session_take_snapshot(struct session *session)
{
	wakeup_clear(&session->has_update);

	HOLD(&session->lock);
	return take(session->snapshot);
}

void session_post(struct session *session, struct profile_job *job)
{
	pthread_mutex_lock(&session->lock);
	job->session = session;
	vec_push(&session->inbox.jobs, job);
	pthread_mutex_unlock(&session->lock);
	wakeup_signal(&session->has_work);
}

struct live *session_live(struct session *session)
{
	return session->sum ? NULL : feed_live(session->feed);
}

void session_stop(struct session *session)
{
	if (session->sum)
		file_sum_stop(session->sum);
	else if (session->feed)
		feed_stop(session->feed);
}

void session_end_command(struct session *session, struct interrupt interrupt)
{
	if (!session_live(session))
		return;
	session_stop(session);
	thread_join(&session->feed_thread);
	live_end_command(session_live(session), interrupt);
}

void session_skip_downloads(struct session *session)
{
	symbolizer_skip_downloads(session->symbolizer);
}

void session_skip_slow_names(struct session *session)
{
	symbolizer_skip_slow_work(session->symbolizer);
}

struct error *session_finish(struct session *session, struct profile **profile)
{
	join_threads(session);
	*profile = session->profile;
	return session->failure ? error_new("%s", session->failure->message) : NULL;
}
