/* The state of one JVM, shared by the files of this folder. */
#pragma once

#include "core/runtime/hotspot/hotspot_layout.h"
#include "core/runtime/stepped_process.h"

#define CODE_HEAPS_MAX 4
#define UNLOAD_COUNTERS 3

struct hotspot_file {
	struct runtime_file file;
	const struct hotspot_version *version;
	uint64_t tables[TABLE_COUNT]; /* the file's addresses of hotspot_table_symbols */
};

struct code_heap {
	uint64_t start, end, segment_map;
	unsigned segment_shift;
};

struct hotspot_process {
	struct stepped_process stepped;
	const struct hotspot_version *version;
	uint64_t tables[TABLE_COUNT];

	/* These are read once the JVM has started. */
	struct hotspot_layout at;
	struct code_heap heaps[CODE_HEAPS_MAX];
	size_t heap_count;
	uint64_t call_stub_return;
	bool has_exact_scopes; /* between safepoints too */
	bool reported_inlining;

	/* See hotspot_methods.c. */
	uint64_t unload_counters[UNLOAD_COUNTERS]; /* their addresses, or 0 first if none */
	uint64_t unloads, unloads_checked, unload_seen, next_counter_search;

	struct map methods, blobs, sites; /* by address */
	struct map recorded_scopes;	  /* by blob and offset */
	struct interpreter_code *interpreter;
};

static inline struct hotspot_process *hotspot_process_of(struct stepped_process *process)
{
	return container_of(process, struct hotspot_process, stepped);
}
