/*
 * The sink that saves a run as it goes, so that a kill or a full disk loses only the last moments.
 * Frames are written with the best names so far. Once a finished file's names are final, it is
 * replaced by a copy that has them. The recorder needs no history in the profile. Each
 * file has all that a gauge holds, including what was charged before the file began.
 */
#pragma once

#include "core/pipeline/sinks/sink.h"

struct recorder_options {
	const char *path;
	FILE *stream;	    /* written instead of `path`, unless NULL */
	uint64_t rotate;    /* nanoseconds in each file, whose name gets its time; 0 for one file */
	uint32_t keep;	    /* how many of those files to keep; 0 for all */
	size_t max_backlog; /* bytes that may wait for the output before samples are dropped */
	uint64_t longer_than; /* as in a query: only such waits and calls are saved */
	bool no_cmdline;      /* as in a query */
};

struct recorder_totals {
	uint64_t files; /* that were finished */
	char *path;	/* of the last of them, or NULL; the caller frees it */
	uint64_t bytes; /* its size, or 0 for a stream */
};

/* An unwritable path fails here. An earlier file stays until the run is under way. */
must_check struct error *recorder_create(const struct recorder_options *options,
					 struct notices *notices, struct sink **sink);

/*
 * Rewrites the remaining files with the best names so far, waits for all I/O, and frees the sink.
 * The caller must own the profile. A run that failed before its first sample leaves no file.
 */
must_check struct error *recorder_finish(struct sink *sink, struct recorder_totals *totals);
