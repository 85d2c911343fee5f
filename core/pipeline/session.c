/* The profile's thread, and the mailbox through which the feed and the main thread reach it. */
#include "core/pipeline/session.h"

#include "core/base/thread.h"
#include "core/base/wakeup.h"
#include "core/pipeline/feed.h"

/* Past this the feed waits: a file's reader simply, a live run by dropping and counting. */
#define MOST_FILE_BATCHES 4
#define MOST_LIVE_BATCHES 128

/* A refresh may take this fraction of the time, at most. */
#define REFRESH_SHARE 4

struct job {
	profile_job *run;
	void *context;
};

/* What has come for the profile's thread. */
struct inbox {
	VEC(struct batch *) batches;
	VEC(struct job) jobs;
	bool has_question;
	struct query question;
	uint64_t refresh;
	bool names_improved, feed_ended, quit;
};

/* The question that is kept answered. */
struct standing {
	bool asked;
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
	struct thread feed_thread, profile_thread;
	struct wakeup has_work, has_news;

	pthread_mutex_t lock; /* for all that follows */
	pthread_cond_t has_room;
	struct inbox inbox;
	struct snapshot *answer;
	uint64_t jobs_posted, jobs_done;
	bool finished;
	struct error *failure;
};

static void deliver_batch(void *context, struct batch *batch)
{
	struct session *session = context;
	size_t most = session->config->input ? MOST_FILE_BATCHES : MOST_LIVE_BATCHES;

	{
		HOLD(&session->lock);
		while (session->inbox.batches.count >= most)
			pthread_cond_wait(&session->has_room, &session->lock);
		vec_push(&session->inbox.batches, batch);
	}
	wakeup_signal(&session->has_work);
}

static void absorb_baseline(void *context, struct batch *batch)
{
	profile_absorb_baseline(((struct session *)context)->profile, batch);
}

static void raise_flag(struct session *session, bool *flag)
{
	HOLD(&session->lock);
	*flag = true;
	wakeup_signal(&session->has_work);
}

static void on_names_improved(void *context)
{
	struct session *session = context;

	raise_flag(session, &session->inbox.names_improved);
}

static void fail(struct session *session, struct error *error)
{
	HOLD(&session->lock);
	session->failure = error_first(session->failure, error);
}

static void *run_feed(void *argument)
{
	struct session *session = argument;

	fail(session, feed_run(session->feed));
	raise_flag(session, &session->inbox.feed_ended);
	return NULL;
}

static struct inbox empty_inbox(struct session *session)
{
	HOLD(&session->lock);
	struct inbox inbox = session->inbox;

	session->inbox = (struct inbox){0};
	pthread_cond_signal(&session->has_room);
	return inbox;
}

static void absorb(struct session *session, struct batch *batch)
{
	const struct session_config *config = session->config;

	profile_absorb(session->profile, batch);
	if (config->after_batch)
		config->after_batch(session->profile, config->after_batch_context);
	if (alloc_exhausted()) {
		fail(session,
		     error_new("memory ran out, so the run ended early; raise ulimit -v, or "
			       "lower --max-memory"));
		feed_stop(session->feed);
	}
}

static void answer(struct session *session, struct standing *standing)
{
	uint64_t start = clock_now();
	struct snapshot *fresh = profile_snapshot(session->profile, &standing->query), *unread;

	standing->stale = false;
	standing->due = start + MAX(standing->refresh, (clock_now() - start) * REFRESH_SHARE);
	{
		HOLD(&session->lock);
		unread = session->answer;
		session->answer = fresh;
	}
	snapshot_destroy(unread);
}

/* Deals with one inbox, and says whether the main thread has something to see. */
static bool serve(struct session *session, struct inbox *inbox, struct standing *standing)
{
	vec_each(batch, &inbox->batches)
		absorb(session, *batch);
	vec_each(job, &inbox->jobs)
		job->run(session->profile, job->context);
	if (inbox->has_question) {
		query_free(&standing->query);
		*standing = (struct standing){true, inbox->question, inbox->refresh};
	}
	standing->stale |= standing->refresh && (inbox->batches.count || inbox->names_improved);

	bool answers = inbox->has_question || (standing->asked && inbox->jobs.count) ||
		       (standing->stale && (inbox->feed_ended || clock_now() >= standing->due));

	if (answers && !inbox->quit)
		answer(session, standing);

	HOLD(&session->lock);
	session->jobs_done += inbox->jobs.count;
	session->finished |= inbox->feed_ended;
	return answers || inbox->jobs.count || inbox->feed_ended;
}

static int milliseconds_until_due(const struct standing *standing)
{
	uint64_t now = clock_now();

	if (!standing->stale)
		return -1;
	return (int)((standing->due - MIN(now, standing->due)) / MILLISECOND) + 1;
}

static void *run_profile(void *argument)
{
	struct session *session = argument;
	struct standing standing = {0};

	for (bool quit = false; !quit;) {
		wakeup_wait(&session->has_work, milliseconds_until_due(&standing));

		struct inbox inbox = empty_inbox(session);

		if (serve(session, &inbox, &standing))
			wakeup_signal(&session->has_news);
		quit = inbox.quit;
		vec_free(&inbox.batches);
		vec_free(&inbox.jobs);
	}
	query_free(&standing.query);
	return NULL;
}

static struct error *start(struct session *session)
{
	const struct session_config *config = session->config;
	struct symbolizer_options naming = {config->no_inline, on_names_improved, session};

	TRY(wakeup_open(&session->has_work));
	TRY(wakeup_open(&session->has_news));
	session->symbolizer = symbolizer_create(&naming, session->notices);
	session->profile =
		profile_create(&(struct profile_options){config->max_memory, session->symbolizer},
			       session->notices);
	if (config->base) {
		TRY(feed_create(config, config->base, absorb_baseline, session, session->notices,
				&session->base_feed));
		TRY(feed_run(session->base_feed));
	}
	TRY(feed_create(config, config->input, deliver_batch, session, session->notices,
			&session->feed));
	TRY(thread_start("profile", run_profile, session, &session->profile_thread));
	return thread_start("analyser", run_feed, session, &session->feed_thread);
}

struct error *session_create(const struct session_config *config, struct notices *notices,
			     struct session **session)
{
	struct session *created = xnew(struct session);

	created->config = config;
	created->notices = notices;
	created->has_work.fd = created->has_news.fd = -1;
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
		raise_flag(session, &session->inbox.quit);
	thread_join(&session->profile_thread);
}

void session_destroy(struct session *session)
{
	if (!session)
		return;
	if (session->feed)
		feed_stop(session->feed);
	join_threads(session);
	if (session->symbolizer)
		symbolizer_destroy(session->symbolizer);
	profile_destroy(session->profile);
	feed_destroy(session->feed);
	feed_destroy(session->base_feed);
	snapshot_destroy(session->answer);
	query_free(&session->inbox.question);
	error_destroy(session->failure);
	wakeup_close(&session->has_work);
	wakeup_close(&session->has_news);
	pthread_cond_destroy(&session->has_room);
	pthread_mutex_destroy(&session->lock);
	free(session);
}

int session_fd(const struct session *session)
{
	return session->has_news.fd;
}

void session_get_status(struct session *session, struct session_status *status)
{
	*status = (struct session_status){0};
	{
		HOLD(&session->lock);
		status->finished = session->finished;
		status->failure = session->failure ? session->failure->message : NULL;
	}
	feed_get_status(session->feed, status);
	status->download = symbolizer_download_progress(session->symbolizer);
}

void session_ask(struct session *session, const struct query *query, uint64_t refresh)
{
	HOLD(&session->lock);
	query_free(&session->inbox.question);
	query_copy(query, &session->inbox.question);
	session->inbox.has_question = true;
	session->inbox.refresh = refresh;
	wakeup_signal(&session->has_work);
}

struct snapshot *session_take_snapshot(struct session *session)
{
	wakeup_clear(&session->has_news);

	HOLD(&session->lock);
	return take(session->answer);
}

uint64_t session_post(struct session *session, profile_job *job, void *context)
{
	HOLD(&session->lock);
	vec_push(&session->inbox.jobs, (struct job){job, context});
	wakeup_signal(&session->has_work);
	return ++session->jobs_posted;
}

bool session_job_done(struct session *session, uint64_t ticket)
{
	HOLD(&session->lock);
	return session->jobs_done >= ticket;
}

struct live *session_live(struct session *session)
{
	return feed_live(session->feed);
}

void session_stop(struct session *session)
{
	feed_stop(session->feed);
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
