/*
 * Encodes the charges and releases of gauges, so that a recording has their levels before its end.
 * A stack and its labels are written once, as a holder, and each change refers to that. A release
 * thus finds its charge even if the stack's names have improved since.
 */
#pragma once

#include "core/base/map.h"
#include "core/base/text.h"

/* Zero is empty. */
struct change_writer {
	struct map holders;    /* by holder_key */
	struct map pending;    /* by holder and time: the sum of the changes that are not written */
	struct map written;    /* the same for those that are */
	uint64_t holder_count; /* written so far */
};

struct gauge_change {
	uint64_t holder_key;	 /* see sample_group */
	uint64_t time;		 /* in the file's milliseconds */
	int64_t samples, weight; /* negative in a release */
};

void change_writer_free(struct change_writer *writer);

/* A holder is forgotten once it holds nothing. */
bool change_writer_has_holder(const struct change_writer *writer, uint64_t holder_key);

/* `sample` is a Sample message with no values. This empties it. A charge must follow. */
void change_writer_add_holder(struct change_writer *writer, uint64_t holder_key,
			      struct buffer *sample);

/* Changes that cancel take no memory, so they may wait any time for the next flush. */
void change_writer_add(struct change_writer *writer, const struct gauge_change *change);

/* Appends the pending changes, as fields of the profile. */
void change_writer_flush(struct change_writer *writer, struct buffer *out);

/* After a flush: appends the fewest fields that can replace all that were written so far. */
void change_writer_restate(const struct change_writer *writer, struct buffer *out);
