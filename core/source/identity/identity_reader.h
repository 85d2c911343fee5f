/*
 * Reads identities on a thread of its own, since a read can block. If one does, another thread
 * takes over the rest. No function here waits for a read.
 */
#pragma once

#include "core/base/notices.h"
#include "core/base/vec.h"
#include "core/base/wakeup.h"
#include "core/model/record.h"

struct identity_request {
	uint32_t pid;
	bool is_whole; /* see identity_files_read */
	uint32_t tries;
	uint64_t due; /* of the next try */

	/* The answer, which the receiver frees. Its time is that of the end of the read. */
	struct record_identity *record;
};

typedef VEC(struct identity_request) identity_requests;

struct identity_reader;

/* It signals `done` whenever every request has been answered. */
never_null struct identity_reader *identity_reader_create(const struct wakeup *done);

/* A thread that is blocked is left to end by itself. */
void identity_reader_destroy(struct identity_reader *reader);

/*
 * Empties `requests`. Call it often, even with none, so that a blocked thread is replaced.
 * Fails if there is no thread to read them.
 */
must_check struct error *identity_reader_post(struct identity_reader *reader,
					      identity_requests *requests);

/* Returns the requests that were answered since the last call. */
identity_requests identity_reader_take(struct identity_reader *reader);
