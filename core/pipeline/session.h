/*
 * A run, as the main thread sees it: a source being read, a profile growing, and questions being
 * answered, all on other threads. Nothing here blocks but session_finish.
 */
#pragma once

#include "core/profile/query/snapshot.h"
#include "core/profile/store/profile.h"
#include "core/source/live/live.h"
#include "symbols/download/download.h"
#include "unwind/unwinder.h"

/* Work that needs the profile, and so runs on its thread. */
typedef void profile_job(struct profile *profile, void *context);

struct session_config {
	const char *input; /* a file, "-" for standard input, or NULL to sample `target` */
	const char *base;  /* a file to compare with, or NULL */
	struct target target;
	struct sampling sampling;
	enum unwind_method unwinder;
	bool no_join, no_inline;
	const char *symfs;
	size_t max_memory;

	/* Runs after each batch is absorbed: at least once a second while sampling. May be NULL. */
	profile_job *after_batch;
	void *after_batch_context;
};

struct session_status {
	bool is_live;
	bool finished;	     /* nothing more will come: see `live` and `failure` for why */
	const char *failure; /* or NULL; it lives as long as the session */
	struct live_status live;
	uint64_t bytes_read, bytes_in_all; /* of a file; the second is 0 for a stream */
	struct download_progress download;
};

struct session;

/* The config must outlive the session. */
must_check struct error *session_create(const struct session_config *config,
					struct notices *notices, struct session **session);
void session_destroy(struct session *session);

/* Readable when there is a new snapshot, a job is done or the run has ended. */
int session_fd(const struct session *session);

void session_get_status(struct session *session, struct session_status *status);

/*
 * Replaces the standing question. It is answered at once, and if `refresh` is not 0, again as
 * samples arrive or names improve, no more often than that many nanoseconds. With `refresh` 0
 * there is the one answer only.
 */
void session_ask(struct session *session, const struct query *query, uint64_t refresh);

/* The newest answer, which the caller then owns, or NULL. It also quiets session_fd. */
struct snapshot *session_take_snapshot(struct session *session);

/*
 * Runs `job` on the profile's thread, in order of posting, then answers the standing question
 * again. The result is a ticket; once it is done, what the job wrote may be read. Every job runs
 * before session_finish or session_destroy returns.
 */
uint64_t session_post(struct session *session, profile_job *job, void *context);
bool session_job_done(struct session *session, uint64_t ticket);

/* NULL for a file. */
struct live *session_live(struct session *session);

/* Ends sampling or reading early. Any thread. */
void session_stop(struct session *session);

/* See symbolizer_skip_downloads and symbolizer_skip_slow_work. Any thread. */
void session_skip_downloads(struct session *session);
void session_skip_slow_names(struct session *session);

/*
 * Waits for the run to end. The profile then belongs to the calling thread, with whatever was
 * sampled, even if the run failed.
 */
must_check struct error *session_finish(struct session *session, struct profile **profile);
