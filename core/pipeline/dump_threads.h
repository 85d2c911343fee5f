/* What /proc adds to a dump: which threads there are, and why some have no stack. */
#pragma once

#include "core/model/sampling.h"
#include "core/profile/query/waits/thread_dump.h"

/* Lists the target's threads as they are now, with zombies and those that may not be sampled. */
must_check struct error *dump_list_threads(const struct target *target, struct thread_dump *dump);

/*
 * Finds why the thread's stack is missing or cut, if it is, and the state of a thread with none.
 * Returns false if more sampling may give it a better stack.
 */
bool dump_diagnose(struct dumped_thread *thread);
