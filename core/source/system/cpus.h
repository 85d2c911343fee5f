/* Sets of CPUs, written as the kernel writes them: "0-3,8". */
#pragma once

#include "core/base/util.h"

#define CPUS_MAX 8192

struct cpus {
	uint64_t words[CPUS_MAX / 64];
};

/* False if the text is not such a list. */
bool cpus_parse(const char *list, struct cpus *cpus);

/* False, with `cpus` as it was, if the kernel's list cannot be read. */
bool cpus_read_online(struct cpus *cpus);

/* The same, but without /sys it assumes that CPUs 0 to N-1 are online. */
void cpus_online(struct cpus *cpus);

unsigned cpus_count(const struct cpus *cpus);

static inline bool cpus_have(const struct cpus *cpus, int cpu)
{
	return cpus->words[cpu / 64] >> cpu % 64 & 1;
}

static inline void cpus_add(struct cpus *cpus, int cpu)
{
	cpus->words[cpu / 64] |= UINT64_C(1) << cpu % 64;
}

static inline void cpus_remove(struct cpus *cpus, int cpu)
{
	cpus->words[cpu / 64] &= ~(UINT64_C(1) << cpu % 64);
}

/* The first CPU after `previous`, or -1. */
int cpus_next(const struct cpus *cpus, int previous);
