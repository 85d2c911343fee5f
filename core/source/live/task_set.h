/* From the target as the user wrote it to the CPUs, the cgroup and the tasks that it means. */
#pragma once

#include "core/source/live/live.h"
#include "core/source/live/thread_table.h"
#include "core/source/system/cpus.h"
#include "core/source/system/procfs.h"

enum scope_kind {
	SCOPE_MACHINE, /* every task, perhaps only on some CPUs or in a cgroup */
	SCOPE_USER,
	SCOPE_NAMED, /* -p and -t */
	SCOPE_COMMAND,
};

struct scope {
	enum scope_kind kind;
	id_list pids; /* whole processes */
	id_list tids; /* single threads */
	uid_t uid;
	bool descendants;
	bool some_cpus; /* only those of `cpus` */
	struct cpus cpus;
	char *cgroup; /* its folder, or NULL */
	int cgroup_fd;
	struct map refused; /* processes that we may not sample */
	struct map parents; /* pid -> its parent plus one, kept from scan to scan until freed */
	char title[128];
};

/* `may_watch_machine` says whether the kernel lets us sample other users' tasks. */
must_check struct error *scope_init(const struct target *target, bool may_watch_machine,
				    struct notices *notices, struct scope *scope);
void scope_free(struct scope *scope);

/* Whether the user named this task or its process, so that leaving it out would be a failure. */
bool scope_names(const struct scope *scope, const struct roster_task *task);

/* Whether a task that a task of the scope has just started is to be sampled. */
bool scope_samples_child(const struct scope *scope, const struct roster_task *parent, uint32_t pid);

/* Adds the processes that are in the scope's cgroup now, or in one below it. */
void scope_cgroup_members(const struct scope *scope, struct map *pids);

/* Adds the scope's threads that `tasks` lacks, and appends them to `found`. */
void scope_scan(struct scope *scope, struct roster *tasks, task_list *found);

/* The same, later in a run, when pids may have been reused. */
void scope_rescan(struct scope *scope, struct roster *tasks, task_list *found);

/* The cheap part of that: a user's new processes, which need not descend from any that we know. */
void scope_scan_user(struct scope *scope, struct roster *tasks, task_list *found);
