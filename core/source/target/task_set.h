/* Resolves the target options to CPUs, a cgroup and tasks. */
#pragma once

#include "core/base/notices.h"
#include "core/model/sampling.h"
#include "core/source/system/cpus.h"
#include "core/source/system/procfs.h"
#include "core/source/target/thread_table.h"

enum task_set_kind {
	TASKS_MACHINE, /* every task, perhaps only on some CPUs or in a cgroup */
	TASKS_USER,
	TASKS_NAMED, /* -p and -t */
	TASKS_COMMAND,
};

struct task_set {
	enum task_set_kind kind;
	id_list pids;	     /* whole processes */
	id_list tids;	     /* single threads */
	const char *command; /* of TASKS_COMMAND: its argv[0] */
	uid_t uid;
	bool descendants;
	bool some_cpus; /* sample only on `cpus` */
	struct cpus cpus;
	char *cgroup; /* its folder, or NULL */
	int cgroup_fd;
	struct map refused; /* processes that we may not sample */
	struct map parents; /* a cache of each pid's parent, plus one */
	char title[128];
};

/* `may_watch_machine` is true if the kernel lets us sample other users' tasks. */
must_check struct error *task_set_init(const struct target *target, bool may_watch_machine,
				       struct notices *notices, struct task_set *task_set);
void task_set_free(struct task_set *task_set);

static inline bool task_set_has_only_threads(const struct task_set *task_set)
{
	return task_set->tids.count && !task_set->pids.count;
}

/* Whether the user named this task or its process, so that leaving it out would be a failure. */
bool task_set_is_named(const struct task_set *task_set, const struct known_thread *task);

/* Whether to sample a new task of `parent`, in process `pid`. */
bool task_set_samples_child(const struct task_set *task_set, const struct known_thread *parent,
			    uint32_t pid);

/* Adds the target's threads that `tasks` lacks, and appends them to `found`. */
void task_set_scan(struct task_set *task_set, struct thread_table *tasks, thread_list *found);

/* The same, but first clears the cache of parents, since pids may have been reused. */
void task_set_rescan(struct task_set *task_set, struct thread_table *tasks, thread_list *found);

/* A cheaper scan that finds only the user's new processes, whatever their parents. */
void task_set_scan_user(struct task_set *task_set, struct thread_table *tasks, thread_list *found);
