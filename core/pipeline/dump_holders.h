/* Finds the holders of the glibc mutexes that a dump's threads are blocked on, and deadlocks. */
#pragma once

#include "core/profile/query/thread_dump.h"

/* Sets `lock_holder` and `is_deadlocked`. Call it right after sampling, with the final stacks. */
void dump_find_holders(struct thread_dump *dump);
