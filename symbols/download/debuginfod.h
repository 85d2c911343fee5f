/*
 * Runs one libdebuginfod request on its own thread. The library can block for minutes, as in a DNS
 * lookup, so the caller must be able to stop waiting.
 */
#pragma once

#include <stdatomic.h>

#include "core/base/error.h"
#include "symbols/files/build_id.h"

struct debuginfod_request {
	struct build_id id;
	bool caches_miss; /* lets the library cache that the file does not exist */

	atomic_bool cancel;
	_Atomic uint64_t bytes, size; /* the size is 0 if unknown */
	atomic_int references;

	atomic_bool done;
	int result;	     /* once done: a descriptor, or a negative errno */
	bool is_cached_miss; /* once done: the cache answered, and no server was asked */
};

/* Loads the library, or returns why downloads are not possible. */
must_check struct error *debuginfod_load(void);

/* Returns the file's path in the library's cache. The caller frees it. */
never_null char *debuginfod_cache_path(const struct build_id *id);

/* Starts a request to the servers that are in DEBUGINFOD_URLS now. */
must_check struct error *debuginfod_request_start(const struct build_id *id, bool caches_miss,
						  struct debuginfod_request **request);

/* Cancels and releases the request, without waiting for its thread. */
void debuginfod_request_release(struct debuginfod_request **request);
