/* Takes a recording from its writer piece by piece, so that the file is always readable. */
#pragma once

#include "core/format/pprof/pprof_write.h"

/*
 * A piece of a recording, not compressed. `tables` defines all that `samples` refers to and goes
 * first, so the chunks so far always make a readable profile.
 */
struct pprof_chunk {
	struct buffer tables, samples;
	struct buffer changes; /* to gauges; they go between those two, and not in the final file */

	/*
	 * Only with `tracks_names`, once changes are most of the file; otherwise empty. It can
	 * replace all changes and progress records so far, this chunk's included.
	 */
	struct buffer restated;

	size_t final_size; /* of `samples`, without a progress record that a later one replaces */
	bool is_last;
};

void pprof_chunk_free(struct pprof_chunk *chunk);

/*
 * Returns all that was added since the last chunk; the caller frees it. `dropped` is how
 * many samples were left out of this file so far, which it counts as lost.
 */
struct pprof_chunk pprof_writer_take_chunk(struct pprof_writer *writer, uint64_t dropped,
					   bool is_last);

/* Encodes the names that have become final, and returns whether none is still provisional. */
bool pprof_writer_update_names(struct pprof_writer *writer);

/*
 * After the last chunk: the whole file's tables with the best names so far, which the caller frees.
 * Followed by `final_size` bytes of each chunk's samples, they make the final file.
 */
struct buffer pprof_writer_final_tables(struct pprof_writer *writer);
