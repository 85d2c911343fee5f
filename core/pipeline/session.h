/*
 * A run, as the main thread sees it. Other threads read the source, build the profile, run queries
 * and write files. Only three calls block: session_create opens the source and reads all of
 * `base`, and session_finish and session_destroy wait for those threads.
 */
#pragma once

#include "core/pipeline/sinks/sink.h"
#include "core/profile/query/snapshot.h"
#include "core/source/live/live.h"
#include "symbols/download/download.h"
#include "unwind/unwinder.h"

/* Work that needs the profile. Each step is called with `context`, and any may be NULL. */
struct profile_job {
	void (*run)(struct profile *profile, void *context); /* on the profile's thread */
	void *context;

	/* Polled before `run`, until it is true or the session ends. Later jobs wait. */
	bool (*is_ready)(struct profile *profile, void *context);
	void (*write)(void *context); /* after `run`, on an I/O thread: only this step may block */

	struct session *session; /* set by session_post */
	_Atomic bool done;	 /* once true, the results may be read and the job freed */
};

struct session_config {
	/* To add up; "-" is standard input. With none it samples `target`. */
	VEC(const char *) files;
	const char *input;   /* the first of them, or NULL */
	const char *base;    /* a file to compare with, or NULL */
	bool base_has_times; /* a query's window can then apply to it too */
	struct target target;
	struct sampling sampling;
	enum unwind_method unwinder;
	bool no_join, joins_only_reads, no_inline;
	const char *symfs;
	size_t max_memory;
	bool no_history;	   /* samples go to the sinks, and queries find only gauges */
	struct sink *const *sinks; /* a list that ends with NULL, or NULL */
};

struct session_status {
	bool is_live;
	bool finished;	     /* the run has ended; `live` and `failure` have the reason */
	const char *failure; /* or NULL; it lives as long as the session */
	struct live_status live;
	uint64_t bytes_read, bytes_in_all; /* of the files; the second is 0 with a stream */
	struct download_progress download;
};

/* The config must outlive the session. */
must_check struct error *session_create(const struct session_config *config,
					struct notices *notices, struct session **session);
void session_destroy(struct session *session);

/* Readable when there is a new snapshot, a job is done or the run has ended. */
int session_fd(const struct session *session);

void session_get_status(struct session *session, struct session_status *status);

/*
 * Replaces the current query. A snapshot is built at once. Unless `refresh` is 0, more follow as
 * samples arrive or names improve, at least that many nanoseconds apart.
 */
void session_ask(struct session *session, const struct query *query, uint64_t refresh);

/* Returns the newest snapshot, which the caller then owns, or NULL. It also resets session_fd. */
struct snapshot *session_take_snapshot(struct session *session);

/* Runs jobs in order, and then the current query again. session_finish waits for them all. */
void session_post(struct session *session, struct profile_job *job);

/* NULL for a file. */
struct live *session_live(struct session *session);

/* Ends sampling or reading early. Any thread may call it. */
void session_stop(struct session *session);

/* Stops sampling, waits for its samples to be analysed, and ends a launched command. */
void session_end_command(struct session *session, struct interrupt interrupt);

/* See symbolizer_skip_downloads and symbolizer_skip_slow_work. Any thread may call these. */
void session_skip_downloads(struct session *session);
void session_skip_slow_names(struct session *session);

/*
 * Waits for the run to end. The profile then belongs to the calling thread, with whatever was
 * sampled, even if the run failed.
 */
must_check struct error *session_finish(struct session *session, struct profile **profile);
