/* A snapshot's threads, grouped by process. */
#pragma once

#include "core/profile/query/snapshot.h"

struct process_row {
	uint32_t pid; /* 0 if the profile has only names */
	const char *name;
	uint64_t key;
	uint64_t weight[COLUMNS_MAX];
	bool selected; /* one of its threads passes the filters */
	uint32_t thread_count;
	const struct thread_row **threads; /* heaviest first */
};

/* Returns the processes, heaviest first, allocated in `arena`. */
struct process_row *process_rows(const struct snapshot *snapshot, struct arena *arena,
				 size_t *count);

static inline const char *thread_name(const struct thread_row *thread)
{
	return thread->comm ?: "[unknown]";
}

static inline const char *process_name(const struct thread_row *thread)
{
	return thread->process ?: thread_name(thread);
}

uint64_t thread_key(const struct thread_row *thread);

/* The total weight of all threads, selected or not: the denominator of their shares. */
uint64_t threads_weight(const struct snapshot *snapshot);
