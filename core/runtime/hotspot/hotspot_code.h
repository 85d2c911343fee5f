/* Finds what is at an address of the code cache: its blob, and the methods that run there. */
#pragma once

#include "core/runtime/hotspot/hotspot_instructions.h"
#include "core/runtime/hotspot/hotspot_process.h"

enum blob_kind {
	BLOB_METHOD,
	BLOB_NATIVE_METHOD, /* calls a JNI function, or is a small built-in method */
	BLOB_INTERPRETER,
	BLOB_FRAMELESS, /* it jumps on, to a virtual method or to an exception's handler */
	BLOB_ADAPTER,	/* moves arguments between the interpreter's places and compiled code's */
	BLOB_DEOPTIMIZER,
	BLOB_CONTINUATION, /* mounts and unmounts virtual threads */
	BLOB_UPCALL,	   /* through which C calls Java, with the foreign function interface */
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
	bool is_in_use;		      /* as last checked: new calls still enter it */
	bool is_freed;
};

/* An instruction that is about to run, or a return address. */
struct hotspot_site {
	struct code_blob *blob;
	uint64_t pc;
	bool is_return;

	/* For a return address. */
	bool has_debug_info; /* the compiler recorded a call or a safepoint exactly here */
	bool follows_call;
	uint64_t callee; /* if the call names one */

	enum frame_state state; /* for an instruction */

	const struct script_scope *scope; /* see hotspot_site_scope */
};

bool hotspot_in_code_cache(const struct hotspot_process *process, uint64_t pc);

/* NULL if no code is there now. It lasts until the next sample. */
struct hotspot_site *hotspot_site(struct hotspot_process *process, uint64_t pc, bool is_return);

struct code_blob *hotspot_blob_at(struct hotspot_process *process, uint64_t pc);

/* For the parts that do not change while the blob exists. */
static inline bool hotspot_read_in_blob(struct hotspot_process *process,
					const struct code_blob *blob, uint64_t address, void *bytes,
					size_t size)
{
	return target_read_since(&process->stepped.memory, blob->first_seen, address, bytes, size);
}

/* A compiler's record of the methods that run in the code which ends at some address. */
struct pc_desc {
	uint32_t scope; /* an offset in the blob's scopes; 0 if there is none */
	bool is_exact;
};

/* The first at or after `pc`, in a method. */
struct pc_desc hotspot_pc_desc(struct hotspot_process *process, const struct code_blob *blob,
			       uint64_t pc);
