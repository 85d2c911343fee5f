/* Names a Java method and finds its lines, by the address of its `Method`. */
#pragma once

#include "core/base/reader.h"
#include "core/runtime/hotspot/hotspot_process.h"

struct java_method {
	const struct script_function *function;
	uint64_t bytecode;
	uint32_t bytecode_size;
	bool is_native;
	struct reader lines;

	/* Callers stay at one bytecode. */
	const struct script_scope *last_scope;
	uint32_t last_index;

	uint64_t header_hash;
	uint64_t first_seen, checked; /* by clock_now */
	uint64_t unloads;	      /* the JVM's count when it was last read in full */
};

/* NULL unless that is surely the method which was there at the sample. */
struct java_method *hotspot_method(struct hotspot_process *process, uint64_t address);

/* Updates the count of what may have freed code, as it was at `since` or later. */
void hotspot_read_unloads(struct hotspot_process *process, uint64_t since);

/* The line of the bytecode at that index, or 0. */
uint32_t hotspot_method_line(const struct hotspot_process *process,
			     const struct java_method *method, uint32_t index);

/* Reads a number in HotSpot's UNSIGNED5 coding. */
uint32_t hotspot_read_number(const struct hotspot_process *process, struct reader *reader);
