/* Reads tasks and cgroups from /proc and /sys. A task that has exited is not an error. */
#pragma once

#include "core/base/error.h"
#include "core/base/map.h"
#include "core/base/vec.h"
#include "core/model/record.h"

typedef VEC(uint32_t) id_list;

/* Fails if /proc cannot be read at all now, in which case every task would seem to have exited. */
struct error *proc_check_readable(void);

/* Each appends to the list. */
void proc_list_processes(id_list *pids);
void proc_list_threads(uint32_t pid, id_list *tids);
void proc_list_descriptors(id_list *fds); /* our own, except 0 */

struct proc_thread {
	char comm[COMM_SIZE];
	char state; /* 'R', 'S', 'D' and so on */
	bool dead;  /* a zombie */
	uint32_t parent_pid;
	uint32_t flags; /* the kernel's PF_ bits */
};

bool proc_read_thread(uint32_t pid, uint32_t tid, struct proc_thread *thread);

/* Whether it is known to be gone or a zombie. False if the lookup fails for another reason. */
bool proc_thread_has_ended(uint32_t pid, uint32_t tid);

/* The id of a thread's process, or -1. */
int64_t proc_process_of(uint32_t tid);

/* The id that a thread has in its own pid namespace; 0 if it has exited. */
uint32_t proc_own_tid(uint32_t tid);

/* How often a thread has left the CPU; 0 if it has exited. */
uint64_t proc_count_switches(uint32_t pid, uint32_t tid);

enum maps_result {
	MAPS_NONE,   /* a kernel thread, or a process that has exited */
	MAPS_HIDDEN, /* permission to sample a process does not always cover its maps */
	MAPS_READ,
};

/* Visits a process's executable mappings. */
typedef void mapping_visitor(void *context, const struct mapping_info *mapping);
enum maps_result proc_each_mapping(uint32_t pid, mapping_visitor *visit, void *context);

/* False in a pid namespace, where ids differ from those in the data of tracepoints. */
bool proc_has_machine_ids(void);

/* Adds, as keys, the processes in the cgroup with this folder and in those below it. */
void cgroup_add_members(const char *cgroup, struct map *pids);
