/* Reads what change_writer.h encodes. */
#pragma once

#include "core/format/pprof/pprof_sample.h"

/* Zero is empty. */
struct change_reader {
	struct map holders; /* by number; only those that hold something, or have had no release */
	size_t bytes;	    /* that they take */
	struct map events;  /* those that have had a holder, by their number in the builder */
};

void change_reader_free(struct change_reader *reader);

/* `event` is the number in the builder of the gauge that the message names. */
must_check struct error *change_reader_add_holder(struct change_reader *reader,
						  struct reader message, uint32_t event);

/* Charges or releases in the tables' builder. It overwrites `sample`. */
must_check struct error *change_reader_apply(struct change_reader *reader, struct reader message,
					     struct pprof_sample *sample,
					     struct pprof_tables *tables);

/* If so, the event's ordinary samples only repeat its level for other readers. */
static inline bool change_reader_has_event(const struct change_reader *reader, uint32_t event)
{
	return map_get(&reader->events, event);
}
