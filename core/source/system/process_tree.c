#include "core/source/system/process_tree.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/syscall.h>

#include "core/base/file.h"
#include "core/source/system/procfs.h"

#ifndef SYS_pidfd_send_signal
#define SYS_pidfd_send_signal 424
#endif

/* As proc(5) numbers them. */
enum {
	FIELD_STATE = 3,
	FIELD_PARENT = 4,
	FIELD_THREADS = 20,
	FIELD_START_TIME = 22,
};

bool process_tree_read(uint32_t pid, struct tree_process *process)
{
	autofree char *text = file_read_text("/proc/%u/stat", pid);
	char *rest = text ? strrchr(text, ')') : NULL; /* the name may hold anything */
	const char *fields[FIELD_START_TIME + 1];

	for (int i = FIELD_STATE - 1; i <= FIELD_START_TIME; i++)
		if (!(fields[i] = strsep(&rest, " ")))
			return false;
	*process = (struct tree_process){
		.pid = pid,
		.parent_pid = (uint32_t)strtoul(fields[FIELD_PARENT], NULL, 10),
		.start_time = strtoull(fields[FIELD_START_TIME], NULL, 10),
		.has_exited = strchr("ZX", *fields[FIELD_STATE]) &&
			      strtoul(fields[FIELD_THREADS], NULL, 10) <= 1,
	};
	return true;
}

bool process_tree_has(const process_tree *tree, const struct tree_process *process)
{
	vec_each(member, tree)
		if (member->pid == process->pid && member->start_time == process->start_time)
			return true;
	return false;
}

/* In the /proc of another pid namespace, our pid would name someone else's process. */
static bool proc_has_our_pids(void)
{
	return file_read_number("/proc/self/stat", 0) == getpid();
}

/* Moves a process to the tree, so that it cannot be added twice. */
static void move_to(process_tree *tree, struct tree_process *process)
{
	vec_push(tree, *process);
	*process = (struct tree_process){0};
}

/* /proc is not read in an instant: a parent that is younger than its child has a reused pid. */
static void add_descendants(process_tree *tree, size_t from, process_tree *others)
{
	for (size_t i = from; i < tree->count; i++)
		vec_each(other, others)
			if (other->parent_pid == tree->items[i].pid &&
			    other->start_time >= tree->items[i].start_time)
				move_to(tree, other);
}

void process_tree_update(process_tree *tree, bool adds_own_children)
{
	autovec process_tree known = *tree, others = {0};
	autovec id_list pids = {0};
	uint32_t own_pid = (uint32_t)getpid();
	struct tree_process process;

	*tree = (process_tree){0};
	if (proc_has_our_pids())
		proc_list_processes(&pids);
	vec_each(pid, &pids)
		if (process_tree_read(*pid, &process))
			vec_push(&others, process);
	vec_each(other, &others) {
		if (process_tree_has(&known, other) ||
		    (adds_own_children && other->parent_pid == own_pid)) {
			move_to(tree, other);
			add_descendants(tree, tree->count - 1, &others);
		}
	}
}

/* The folder stays bound to the process that had the pid when it was opened, before the check. */
bool process_tree_signal(const struct tree_process *process, int number)
{
	autofree char *path = xasprintf("/proc/%u", process->pid);
	autoclose int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct tree_process now;

	if (folder < 0 || !process_tree_read(process->pid, &now) ||
	    now.start_time != process->start_time)
		return false;
	if (syscall(SYS_pidfd_send_signal, folder, number, NULL, 0) == 0)
		return true;

	/* The call is missing before Linux 5.1, and some seccomp filters lack it. */
	return errno != ESRCH && kill((pid_t)process->pid, number) == 0;
}
