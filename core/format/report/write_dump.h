/* Prints a dump with equal stacks grouped, the busiest threads first. */
#pragma once

#include "core/profile/query/waits/thread_dump.h"

/* The caller checks the stream. */
void write_dump(const struct thread_dump *dump, const char *title, FILE *out);
