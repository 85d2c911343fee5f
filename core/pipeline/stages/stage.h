/*
 * A stage turns records into counts in the builder. The analyser offers each sample to the stages
 * in turn until one takes it, and passes every other record to all of them. All of this runs on the
 * analyser's thread.
 */
#pragma once

#include "core/pipeline/sample/sample_stack.h"
#include "core/pipeline/waits/held_samples.h"

struct live;
struct sampling;

/* What the stages share. */
struct analysis {
	struct tasks tasks;
	struct profile_builder *builder;
	struct notices *notices;
	struct stack_maker maker;
	const struct sampling *sampling;
	struct live *live;  /* NULL for a file */
	uint64_t time_zero; /* on the records' clock */
	uint64_t time;	    /* of the current record, from the profile's time zero */
	bool has_waits;	    /* some event measures time off the CPU */

	struct stage *wakers, *call_timer; /* NULL until their events start */

	VEC(struct stage *) stages;  /* in the order that they are offered a sample */
	struct buffer added_labels;  /* those that earlier stages added to the current sample */
	struct buffer merged_labels; /* scratch space for stage_labels */
};

/* The first member of each stage's own struct. */
struct stage {
	const struct stage_type *type;
	struct analysis *analysis;
	size_t rank; /* lower ranks are offered a sample first */
	size_t slot; /* its index in the `slots` of tasks and processes */
};

struct stage_sample {
	const struct record_sample *record;
	struct task *task;
	uint32_t event; /* its number in the builder */
	enum event_role role;
};

/* Any callback may be NULL. */
struct stage_type {
	/*
	 * A stage is created either for the whole run, or for the event with this `number` in the
	 * builder. Return NULL if it is not needed. It is passed to free() after `finish`.
	 */
	struct stage *(*create)(struct analysis *analysis);
	struct stage *(*create_for_event)(struct analysis *analysis,
					  const struct record_event *event, uint32_t number);

	/* Returns true to take the sample, so that no later stage sees it. */
	bool (*sample)(struct stage *stage, const struct stage_sample *sample);

	/* Only for the call timer: takes what stage_charge was given for a task in a call. */
	void (*charge)(struct stage *stage, struct task *task, const struct charge *charge);

	/* Before the process replaces a mapping, renames a thread or calls exec. */
	void (*before_change)(struct stage *stage, uint32_t pid);

	/* These are called after the record has been applied to the tasks. */
	void (*context_switch)(struct stage *stage, struct task *task,
			       const struct record_switch *record);
	void (*fork)(struct stage *stage, struct process *parent, struct process *child);
	void (*exec)(struct stage *stage, struct task *task);
	void (*mmap)(struct stage *stage, struct process *process,
		     const struct record_mmap *record);
	void (*block_freed)(struct stage *stage, struct process *process, uint64_t id);
	void (*loss)(struct stage *stage);
	void (*tick)(struct stage *stage);

	/* Each frees the state in the stage's slot, and is called only if there is some. */
	void (*task_end)(struct stage *stage, struct task *task, void *state);
	void (*process_end)(struct stage *stage, struct process *process, void *state);

	/* Before the builder is renewed, which invalidates stack and label numbers. */
	void (*flush)(struct stage *stage);

	/* At the end of the run, while the tasks still exist. */
	void (*after_last_record)(struct stage *stage);

	/* After every task and process has ended: adds final notices, and frees what it owns. */
	void (*finish)(struct stage *stage);
};

/* Calls one callback of every stage that has it. */
#define stages_call(analysis, callback, ...)                                                       \
	vec_each(stage_, &(analysis)->stages)                                                      \
		if ((*stage_)->type->callback)                                                     \
	(*stage_)->type->callback(*stage_, ##__VA_ARGS__)

/* Creates the stages of the run, and later those of each event. */
void stages_start(struct analysis *analysis);
void stages_add_event(struct analysis *analysis, const struct record_event *event, uint32_t number);

void stages_offer_sample(struct analysis *analysis, const struct stage_sample *sample);

/* Ends and frees the tasks, then the stages. */
void stages_finish(struct analysis *analysis);

/* The thread that a record is about. */
static inline struct task *stage_task(struct analysis *analysis, const struct record *record)
{
	return tasks_get(&analysis->tasks, record->pid, record->tid);
}

/* The stage's state in a task or a process: NULL until the stage sets it. */
static inline void **stage_slot(const struct stage *stage, stage_slots *slots)
{
	vec_extend(slots, stage->slot + 1);
	return &slots->items[stage->slot];
}

/* The same state, which is first made as a zeroed `type` if there is none. */
#define stage_state(stage, slots, type)                                                            \
	({                                                                                         \
		void **slot_ = stage_slot(stage, slots);                                           \
		(type *)(*slot_ = *slot_ ?: xnew(type));                                           \
	})

/* Calls `task_end` now, if the stage has state in the task. */
void stage_end_task(struct stage *stage, struct task *task);

/* The sample's labels, with `first` before the source's own. Valid until the next call. */
struct labels stage_labels(struct analysis *analysis, const struct stage_sample *sample,
			   struct label_list first);

/* Adds to the builder, unless the task is in a timed call: that holds it until its return. */
void stage_charge(struct analysis *analysis, struct task *task, const struct charge *charge);

/* Counts the sample under its own stack, with the added labels, as the last stage does. */
void stage_count(struct analysis *analysis, const struct stage_sample *sample, uint64_t weight);

/* A sample's stack that is charged later, for a wait or a call. A zeroed struct has none. */
struct held_stack {
	stack_handle handle;
	enum stack_status status;
	enum script_status script;
	uint32_t joined;
};

/* Unwinds the sample. Release the handle with builder_release_stack. */
struct held_stack stage_hold_stack(struct analysis *analysis, const struct stage_sample *sample);

/* Returns the stack's current number, and sets the labels that describe it and the task. */
uint32_t stage_use_stack(struct analysis *analysis, const struct held_stack *held,
			 const struct task *task, struct labels *labels);

extern const struct stage_type script_stage, capture_stage, wakers_stage, off_cpu_stage, heap_stage,
	rss_stage, call_timer_stage, deep_stacks_stage, count_stage;
extern const struct stage_type process_sizes_stage, machine_meter_stage;
