/* Where V8 keeps what is read here, in Node's 64-bit builds, whose pointers are not compressed. */
#pragma once

#include "symbols/dso/dso.h"

#define NODE_VERSIONS "18, 20, 22, 24, 25 and 26"

/* Offsets from an object's start. An optional one is 0 in the versions that lack it. */
struct v8_offsets {
	uint8_t function_shared;

	/* SharedFunctionInfo */
	uint8_t shared_name, shared_script, shared_literal_id;

	/* ScopeInfo. Without `scope_start`, the position comes after the function's names. */
	uint8_t scope_flags, scope_start, scope_locals;

	uint8_t bytecode_positions, bytecode_data;
	uint8_t frame_feedback; /* below the frame pointer of an unoptimised frame */

	/* Machine code follows a header, which is the Code object or else points to it. */
	uint8_t stream_size, stream_code;
	uint8_t code_data, code_positions, code_flags, code_size;

	/* Indexes in the DeoptimizationData. */
	uint8_t data_literals, data_shared, data_inlining;

	uint8_t position_flag_bits; /* in the code offset of a position table's entry */
	uint8_t regexp_kind;

	/* For Maglev. Where it keeps no positions: a digit for each opcode of its translations. */
	uint8_t safepoint_count; /* in the header of their table */
	uint8_t frame_opcodes;	 /* those below this start a frame */
	const char *operand_counts;
};

/* The numbers that the build exports, for debuggers. One that it lacks is -1. */
struct v8_constants {
	int32_t shared_type, shared_wrapper_type, scope_info_type, script_type;
	int32_t bytecode_type, interpreter_data_type, code_type, stream_type;
	int32_t byte_array_type, trusted_byte_array_type;
	int32_t baseline_kind;
	int32_t builtin_exit_frame, wasm_frame;
};

struct v8_layout {
	struct v8_offsets at;
	struct v8_constants is;
};

/* Whether the file has V8 in it. `version` gets Node's, or else V8's. */
bool v8_layout_exists(const struct dso *dso);
bool v8_layout_read(const struct dso *dso, struct v8_layout *layout, char *version, size_t size);
