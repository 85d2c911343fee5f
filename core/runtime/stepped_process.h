/*
 * What the runtimes share whose frames are on the native stack. Each steps its own frames during
 * the walk and gives them scopes, from the sample's stack copy and from memory that it reads up to
 * 160 ms later. So whatever it reads may have been moved or freed since the sample.
 */
#pragma once

#include "core/runtime/runtime.h"
#include "core/runtime/scope_table.h"
#include "core/runtime/target_memory.h"
#include "unwind/walk/trace.h"

/* It is the first member of the runtime's own struct. The runtime sets all but the last four. */
struct stepped_process {
	struct runtime_process process;
	struct frame_stepper stepper;
	struct target_memory memory;
	const struct script_scope *unknown; /* for a frame that it cannot name */

	/* Empties the caches that point into `scopes`. */
	void (*clear_caches)(struct stepped_process *process);

	struct scope_table scopes;
	struct unwinder *unwinder; /* once it has had a sample */
	struct notices *notices;
	const struct reading *reading; /* valid only during a sample's own walk; or NULL */
};

static inline struct stepped_process *stepped_process_of(struct runtime_process *process)
{
	return container_of(process, struct stepped_process, process);
}

/* Whether what was last checked then still holds for this sample. Nothing changes after an exit. */
static inline bool is_checked_for_sample(const struct stepped_process *process, uint64_t checked)
{
	return checked > process->memory.sampled || process->memory.is_gone;
}

/* A target can make code without end. Beyond this, all is dropped before the next sample. */
#define CACHED_BYTES_MAX (32 * MIB)

/* One sample must not add large tables without end either. */
static inline bool has_room_for_tables(const struct stepped_process *process)
{
	return process->scopes.arena.bytes <= CACHED_BYTES_MAX;
}

static inline bool is_generated_code(const struct dso *dso)
{
	return dso && dso_identity(dso)->kind == DSO_JIT;
}

/* These are the methods of `struct runtime`. */
struct frame_stepper *stepped_begin_walk(struct runtime_process *process,
					 const struct runtime_sample *sample);
void stepped_add_frames(struct runtime_process *process, const struct runtime_sample *sample,
			struct script_stack *stack);
void stepped_detach(struct runtime_process *process);
