/* Names a JavaScript function and finds its lines, by its SharedFunctionInfo. */
#pragma once

#include "core/runtime/v8/v8_positions.h"
#include "core/runtime/v8/v8_source.h"

struct v8_script {
	const char *path;
	struct source_index index;
	int32_t line_offset;
};

struct v8_function {
	const struct script_function *name; /* NULL for a builtin that has none */
	const struct v8_script *script;	    /* NULL for a builtin */
	int32_t start;

	uint64_t shared, identity;
	uint64_t checked;  /* by clock_now */
	uint64_t bytecode; /* as it was then; 0 if it has none */
	uint64_t last_run; /* the time of the last sample that was surely in that bytecode */
	struct position_table positions;
};

/* NULL if that is not a SharedFunctionInfo now. */
struct v8_function *v8_function(struct v8_process *process, uint64_t shared);

/* An unknown position gives the function's first line. */
never_null const struct script_scope *v8_scope_at(struct v8_process *process,
						  const struct v8_function *function,
						  int32_t position,
						  const struct script_scope *caller);

/* A negative offset gives no line. */
never_null const struct script_scope *v8_bytecode_scope(struct v8_process *process,
							struct v8_function *function,
							int32_t offset,
							const struct script_scope *caller);
