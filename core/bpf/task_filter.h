/*
 * Loads task_filter.bpf.c, which lets a per-CPU timer sample only the target's tasks. Another task
 * pays for the interrupt and two lookups, and nothing of it is copied or written.
 */
#pragma once

#include "core/base/util.h"
#include "core/bpf/task_filter_map.h"

struct task_filter;

/* NULL if this build, this kernel or our privilege does not allow it. */
struct task_filter *task_filter_create(enum followed_children followed);
void task_filter_destroy(struct task_filter *filter);

/* Adds or removes a thread. Its later children are added by the kernel. Ignores a NULL filter. */
void task_filter_set(struct task_filter *filter, uint32_t tid, bool is_target);

/* False for a process in a pid namespace below ours, unless ours is the initial one. */
bool task_filter_can_identify(const struct task_filter *filter, uint32_t pid);

/* Attaches to an event's descriptor. Returns 0 or an errno. */
int task_filter_attach(const struct task_filter *filter, int fd);

/* Makes every sample that passes run this perf_event program too. Returns 0 or an errno. */
int task_filter_chain(const struct task_filter *filter, int program);
