/* The processes and threads that a source has told of, as they were at the record in hand. */
#pragma once

#include "core/base/map.h"
#include "core/model/record.h"
#include "unwind/unwinder.h"

/* One address space: exec makes a new one. */
struct process {
	uint32_t pid;
	char name[COMM_SIZE];
	struct address_map *map;
	uint32_t running; /* its threads that have not exited */
	uint32_t references;
	bool ended;
	bool began_with_exec; /* so that the kernel has told of each of its mappings */
	bool has_jit;
	uint64_t forked_at; /* until its JIT mappings have been made its own; then 0 */
};

struct task {
	uint32_t tid;
	char comm[COMM_SIZE];
	struct process *process;
	struct unwind_thread *memory; /* NULL until it is first sampled */
	bool exited;
	bool reapable; /* it had exited already at the last sweep */
};

struct tasks {
	struct dso_cache *dsos;
	struct map by_tid, by_pid;
	bool have_jit; /* some process has had generated code */
};

void tasks_free(struct tasks *tasks);

/* Takes in a fork, comm, mmap or exit record. */
void tasks_update(struct tasks *tasks, const struct record *record);

/* A thread that nothing has told of yet is made up, under its process's name. */
never_null struct task *tasks_get(struct tasks *tasks, uint32_t pid, uint32_t tid);

/* Before a sample is walked. It is put off until then, as most children only call exec. */
void tasks_claim_jit(struct tasks *tasks, struct process *process);

/* Frees the dead. They stay for one sweep, since a thread is still sampled as it exits. */
void tasks_sweep(struct tasks *tasks);
