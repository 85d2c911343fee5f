/* The names that Python's `threading` module gives to threads. */
#pragma once

#include "core/runtime/python/python_objects.h"

/*
 * Appends the name of threading._active[pthread_id]. False, with nothing appended, for the main
 * thread, for a thread that `threading` did not start, and if the name cannot be read now.
 */
bool python_thread_name(struct python_objects *objects, uint64_t pthread_id, struct buffer *name);
