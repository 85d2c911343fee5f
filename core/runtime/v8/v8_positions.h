/* V8's tables from an offset in bytecode or in optimised code to a position in the source. */
#pragma once

#include "core/runtime/v8/v8_objects.h"

#define NOT_INLINED (-1)

struct source_position {
	int32_t position; /* negative if unknown */
	int32_t inlining; /* an index in the code's list of inlined calls, or NOT_INLINED */
};

/* A zeroed struct is empty. */
struct position_table {
	const struct position_entry *entries;
	uint32_t count;
};

struct source_position source_position_of(uint64_t packed);

/* Decodes a byte array. The entries go in the process's arena. */
struct position_table v8_read_positions(struct v8_process *process, uint64_t array);

/* That of the last entry at or before the offset. */
struct source_position position_at(const struct position_table *table, uint32_t offset);

/* The offset of the bytecode that runs at an offset in baseline code; negative if unknown. */
int32_t v8_baseline_bytecode_offset(struct v8_process *process, struct reader code_sizes,
				    struct reader bytecode, uint32_t offset);
