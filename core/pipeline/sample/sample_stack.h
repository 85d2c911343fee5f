/* Unwinds a sample, and interns its stack in the builder. This runs for every sample. */
#pragma once

#include "core/pipeline/sample/delay_advisor.h"
#include "core/pipeline/sample/tasks.h"
#include "core/profile/store/builder.h"
#include "core/source/live/copy_size.h"

struct stack_maker {
	struct profile_builder *builder;
	struct unwinder *unwinder;
	struct dso *kernel;
	struct notices *notices;
	struct copy_advisor advisor;
	struct delay_advisor delay;
	bool is_second_walk;	/* of a postponed sample, which tells nothing new */
	uint64_t skipped_reads; /* that left a stack cut */

	/* Called after each walk of a stack copy, unless it is NULL. */
	void (*on_walk)(void *context, struct process *process, const struct walk *walk,
			uint64_t time);
	void *on_walk_context;

	/* For the samples of processes that have a runtime. */
	uint32_t max_stack;
	struct code_table codes;
	struct script_stack script;

	/* For the samples of precise counters. */
	struct map kernel_functions; /* from an address to its function's start */
	bool reported_skid;
};

/*
 * Returns the stack's number, and sets the labels of the task and of how the walk ended. The number
 * is valid until the builder is renewed, and the labels' text until the next record.
 */
uint32_t make_stack(struct stack_maker *maker, struct task *task,
		    const struct record_sample *sample, struct labels *labels);

/* See unwinder_read_callers. */
void read_callers(struct stack_maker *maker, const struct task *task,
		  const struct record_sample *sample);

/* Frees what it owns, but for the unwinder. */
void stack_maker_free(struct stack_maker *maker);

/* Sets the ids and names of the thread and its process. */
void label_task(const struct task *task, struct labels *labels);
