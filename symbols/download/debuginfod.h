/*
 * One call of libdebuginfod, on a thread of its own. The library can block for minutes, in the
 * resolver for one, so whoever waits must be free to leave.
 */
#pragma once

#include <stdatomic.h>

#include "core/base/error.h"
#include "symbols/files/build_id.h"

struct debuginfod_request {
	struct build_id id;
	bool caches_miss; /* lets the library note in its cache that the file does not exist */

	atomic_bool cancel;
	_Atomic uint64_t bytes, size; /* the size is 0 if unknown */
	atomic_int references;

	atomic_bool done;
	int result;	     /* once done: a descriptor, or a negative errno */
	bool is_cached_miss; /* once done: the cache answered, and no server was asked */
};

/* Says why there can be no downloads. */
must_check struct error *debuginfod_load(void);

/* Where the library keeps that file. The caller frees it. */
never_null char *debuginfod_cache_path(const struct build_id *id);

/* Asks the servers that DEBUGINFOD_URLS names at this moment. */
must_check struct error *debuginfod_request_start(const struct build_id *id, bool caches_miss,
						  struct debuginfod_request **request);

/* Cancels it, without waiting. */
void debuginfod_request_release(struct debuginfod_request **request);
