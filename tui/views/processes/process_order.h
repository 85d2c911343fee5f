/* The orders of the Processes view. */
#pragma once

#include "tui/views/processes/process_entries.h"

/* Threads come before processes. What is not known comes last. */
void sort_entries(struct process_entry **entries, size_t count, enum process_column order);

/* Lower for a more active state. */
size_t state_rank(char state);
