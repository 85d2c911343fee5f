/* Follows a plan with system calls. The caller must make sure that the thread does not run. */
#pragma once

#include "core/base/alloc.h"
#include "core/instant/read_plan.h"
#include "core/instant/reading.h"

/* Takes a `struct code_copy` or a `struct stack_page`. False if there is no room for it. */
typedef bool code_sink(void *context, const struct instant_message *message);

/* The id that a thread has in its own pid namespace. */
typedef uint32_t own_tid_finder(uint32_t tid);

/* One thread uses it. */
struct memory_reader;

never_null struct memory_reader *memory_reader_create(code_sink *sink, void *context,
						      own_tid_finder *find_own_tid);
void memory_reader_destroy(struct memory_reader *reader);

/* The result is valid until the next call. The caller sets its CPU and its sample's time. */
never_null struct reading *memory_reader_read(struct memory_reader *reader,
					      const struct read_plan *plan, uint64_t epoch,
					      uint32_t pid, uint32_t tid);

struct sampled_stack {
	uint64_t sp, copied;
	uint64_t go_register, base_register; /* see struct other_stacks_run */
};

/*
 * Adds to that result the stack beyond the sample's copy, and those that it goes on in. If the
 * thread is waiting for us, `is_waiting`, then long or frequent reads are skipped. Returns where
 * the sample's own stack ends, as far as that is known.
 */
uint64_t memory_reader_add_stack(struct memory_reader *reader, const struct stack_plan *plan,
				 const struct sampled_stack *stack, bool is_waiting);
