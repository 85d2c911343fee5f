/* The processes and threads that a source has reported, as they were at the current record. */
#pragma once

#include "core/base/map.h"
#include "core/model/record.h"
#include "core/pipeline/sample/lineage.h"
#include "core/runtime/runtime.h"

/* One pointer for each stage of the analyser, to its state for a thread or a process. */
typedef VEC(void *) stage_slots;

struct unmapped_range {
	uint64_t start, end;
	uint64_t gone_at; /* by this time */
};

/* One address space: exec makes a new one. */
struct process {
	uint32_t pid;
	char name[COMM_SIZE];
	struct lineage *lineage; /* a reference; kept across exec */
	struct address_map *map;
	struct runtime_process *runtime; /* NULL unless it has one whose frames we know */
	uint32_t running;		 /* its threads that have not exited */
	uint32_t references;
	VEC(struct unmapped_range) unmapped; /* still in `map`: see unmapped.h */
	uint64_t active_at;		     /* the time of its last sample or exit */
	bool ended;
	bool began_with_exec; /* so the kernel has reported all of its mappings */
	bool is_outsider;     /* known only because it woke the target */
	bool has_jit;
	uint64_t forked_at; /* until its JIT mappings have been copied from the parent; then 0 */
	stage_slots slots;
};

struct task {
	uint32_t tid;
	char comm[COMM_SIZE];
	char *script_name; /* what its script calls it, or NULL */
	struct process *process;
	struct unwind_thread *unwind; /* NULL until it is first sampled */
	stage_slots slots;	      /* kept across exec */
	uint64_t stack_pointer;	      /* at its last sample, or 0 */
	bool is_in_call;	      /* of --around */
	bool exited;
	bool reapable; /* it has exited, and the next sweep frees it */
};

struct tasks {
	struct dso_cache *dsos;
	struct map by_tid, by_pid;
	uint64_t time_zero;	/* of the profile, on the records' clock */
	bool has_new_processes; /* for the owner to clear */
	bool have_jit;		/* some process has had generated code */

	/* These empty `slots`, at an exit and again before freeing: records may come between. */
	void (*on_task_end)(struct tasks *tasks, struct task *task);
	void (*on_process_end)(struct tasks *tasks, struct process *process);
};

void tasks_free(struct tasks *tasks);

/* Applies a fork, comm, mmap, identity or exit record. */
void tasks_update(struct tasks *tasks, const struct record *record);

/* Creates the thread if no record has reported it yet, with its process's name. */
never_null struct task *tasks_get(struct tasks *tasks, uint32_t pid, uint32_t tid);

/* Copies the parent's JIT DSOs for a forked child. Done lazily, as most children only exec. */
void tasks_inherit_jit(struct tasks *tasks, struct process *process);

/* Frees tasks that exited before the last sweep. A thread is still sampled while it exits. */
void tasks_sweep(struct tasks *tasks);
