/* The code that instant reads have copied from the target, by fingerprint. */
#pragma once

#include "core/base/arena.h"
#include "core/base/map.h"
#include "core/model/model.h"

#define CACHED_LINES 7

struct script_code {
	/* The runtime sets it at the first use. The table frees its texts. */
	struct script_function function;

	/* For the runtime: a line table may be long, and callers stay at one instruction. */
	struct {
		uint32_t instruction, line;
	} lines[CACHED_LINES];

	struct code_copy copy;
};

struct code_generation {
	struct map by_fingerprint;
	struct arena memory; /* among longer-lived objects, freed code would fragment the heap */
};

/* A zeroed struct is empty. */
struct code_table {
	struct code_generation current, previous;
	size_t bytes; /* of `current` */

	/* Code is of no use once its process has ended. */
	struct map bytes_by_pid;
	size_t ended_bytes;
	bool is_mostly_ended;
	uint64_t next_early_renewal; /* the earliest time for a renewal for that reason */
};

void code_table_add(struct code_table *table, const struct code_copy *copy);

/* NULL if it is not there. */
struct script_code *code_table_find(const struct code_table *table, uint64_t fingerprint);

/* Call it once for each code, at its first use. */
void code_table_set_owner(struct code_table *table, const struct script_code *code, uint32_t pid);
void code_table_end_process(struct code_table *table, uint32_t pid, uint64_t time);

/*
 * A target can make code without end. If the table is large, or is mostly of ended processes, this
 * starts a new generation and returns true: the caller must then have all code sent again. The
 * generation before is kept for the samples that are on their way.
 */
bool code_table_renew(struct code_table *table);
void code_table_free(struct code_table *table);
