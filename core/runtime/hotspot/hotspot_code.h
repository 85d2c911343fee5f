/* Finds what is at an address of the code cache: its blob, and the methods that run there. */
#pragma once

#include "core/runtime/hotspot/hotspot_instructions.h"
#include "core/runtime/hotspot/hotspot_process.h"

enum blob_kind {
	BLOB_METHOD,
	BLOB_NATIVE_METHOD, /* calls a JNI function, or is a small built-in method */
	BLOB_INTERPRETER,
	BLOB_DISPATCH, /* selects a virtual method and jumps to it, with no frame */
	BLOB_ADAPTER,  /* moves arguments between the interpreter's places and compiled code's */
	BLOB_DEOPTIMIZER,
	BLOB_CONTINUATION, /* mounts and unmounts virtual threads */
	BLOB_STUB,
};

struct code_blob {
	enum blob_kind kind;
	const struct script_scope *mark; /* what a stub does, or NULL */
	uint64_t start, code, code_end;
	uint64_t frame_complete; /* the code before this is building the frame; 0 if unknown */
	uint64_t frame_size;	 /* in bytes, with the return address; 0 if it varies */

	/* For a method. */
	uint64_t method, entry, stubs;
	uint64_t deopt_handlers[2];
	uint64_t original_pc; /* where a deoptimised frame has its pc, from its stack pointer */
	uint64_t pcs, pc_count, scopes, metadata;

	uint64_t identity;
	uint64_t first_seen, checked; /* by clock_now */
	bool is_freed;
};

/* An instruction that is about to run, or a return address. */
struct hotspot_site {
	struct code_blob *blob;

	/* For a return address. */
	bool has_debug_info; /* the compiler recorded a call or a safepoint exactly here */
	bool follows_call;
	uint64_t callee; /* if the call names one */

	enum frame_state state; /* for an instruction */

	const struct script_scope *scope; /* see hotspot_site_scope */
	uint32_t scope_offset;
};

bool hotspot_in_code_cache(const struct hotspot_process *process, uint64_t pc);

/* NULL if no code is there now. It lasts until the next sample. */
struct hotspot_site *hotspot_site(struct hotspot_process *process, uint64_t pc, bool is_return);

/* For a site in a method. */
never_null const struct script_scope *hotspot_site_scope(struct hotspot_process *process,
							 struct hotspot_site *site);
