/* What /proc adds to a dump: which threads there are, and why some have no stack. */
#pragma once

#include "core/model/sampling.h"
#include "core/profile/query/thread_dump.h"

/* Lists the target's threads as they are now, with zombies and those that may not be sampled. */
must_check struct error *dump_list_threads(const struct target *target, struct thread_dump *dump);

/* Sets the state and the obstacle of a thread that has no stack. False if it may yet get one. */
bool dump_find_obstacle(struct dumped_thread *thread);

/* Does that for each such thread. */
void dump_find_obstacles(struct thread_dump *dump);
