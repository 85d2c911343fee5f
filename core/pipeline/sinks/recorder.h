/*
 * Saves a run as it goes, so that a kill or a full disk costs only the last moments. Frames are
 * written with the best names so far; a file that ends well is replaced by one with the final
 * names.
 */
#pragma once

#include "core/profile/store/profile.h"

struct recorder_options {
	const char *path;
	FILE *stream;	 /* written instead of `path`, unless NULL */
	uint64_t rotate; /* nanoseconds in each file, whose name gets its time; 0 for one file */
	uint32_t keep;	 /* how many of those files stay; 0 for all */
};

struct recorder_totals {
	uint64_t files;	  /* that were finished */
	const char *path; /* of the last of them, or NULL */
	uint64_t bytes;	  /* its size */
};

struct recorder;

/* An unwritable path fails here. An earlier file stays until the run is under way. */
must_check struct error *recorder_create(const struct recorder_options *options,
					 struct notices *notices, struct recorder **recorder);
void recorder_destroy(struct recorder *recorder);

/* Call it after each batch. With `rotate` it clears the profile. Call nothing after an error. */
must_check struct error *recorder_update(struct recorder *recorder, struct profile *profile);

/* A run that failed before its first sample leaves no file. */
must_check struct error *recorder_finish(struct recorder *recorder, struct profile *profile,
					 bool run_failed);

const struct recorder_totals *recorder_totals(const struct recorder *recorder);
