/*
 * A sink sends a run's samples somewhere as they arrive. A session may have several, so a sink must
 * not clear the profile. Its callbacks run on the profile's thread and must not block: they encode
 * into memory, and leave the I/O to an io_thread of the sink's own.
 */
#pragma once

#include "core/profile/store/profile.h"

struct sink {
	/*
	 * Called after each batch, at least once a second while sampling. profile_each_new_sample
	 * visits the batch. Returning false stops the run.
	 */
	bool (*on_batch)(struct sink *sink, struct profile *profile);

	/* Called after the last batch. Names may still be provisional. */
	void (*on_end)(struct sink *sink, struct profile *profile, bool run_failed);
};
