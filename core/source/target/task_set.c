#include "core/source/target/task_set.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "core/base/file.h"
#include "core/base/privilege.h"
#include "core/base/user.h"

static bool has_id(const id_list *list, uint32_t id)
{
	vec_each(item, list)
		if (*item == id)
			return true;
	return false;
}

static void add_id(id_list *list, uint32_t id)
{
	if (!has_id(list, id))
		vec_push(list, id);
}

static uint32_t parse_id(const char *number)
{
	return (uint32_t)MIN(strtoull(number, NULL, 10), UINT32_MAX);
}

/* The kernel truncates a task's name, and it can change, so match argv[0] too. */
static bool has_name(uint32_t pid, const char *name)
{
	struct proc_thread thread;

	if (!proc_read_thread(pid, pid, &thread))
		return false;
	if (strncmp(thread.comm, name, COMM_SIZE - 1) == 0)
		return true;

	autofree char *program = file_read_text("/proc/%u/cmdline", pid);

	return program && same_text(path_basename(program), name);
}

static struct error *add_process(struct task_set *task_set, const char *word)
{
	autovec id_list all = {0};
	bool found = false;

	if (consists_of(word, DIGITS)) {
		int64_t pid = proc_process_of(parse_id(word));

		if (pid < 0)
			return error_new("no such process: %s", word);
		add_id(&task_set->pids, (uint32_t)pid);
		return NULL;
	}
	proc_list_processes(&all);
	vec_each(pid, &all) {
		if (*pid != (uint32_t)getpid() && has_name(*pid, word)) {
			add_id(&task_set->pids, *pid);
			found = true;
		}
	}
	return found ? NULL : error_new("no such process: none is named %s", word);
}

static struct error *add_thread(struct task_set *task_set, const char *word)
{
	if (!consists_of(word, DIGITS))
		return error_usage("-t takes thread ids, not '%s'", word);
	if (proc_process_of(parse_id(word)) < 0)
		return error_new("no such thread: %s", word);
	add_id(&task_set->tids, parse_id(word));
	return NULL;
}

static struct error *add_each(struct task_set *task_set, const char *list,
			      struct error *(*add)(struct task_set *, const char *))
{
	autofree char *words = list ? xstrdup(list) : NULL;

	for (char *rest = words, *word; (word = strsep(&rest, ","));) {
		if (!*word)
			return error_usage("the list of targets '%s' has an empty item", list);
		TRY(add(task_set, word));
	}
	return NULL;
}

static struct error *choose_named(const struct target *target, struct task_set *task_set)
{
	struct proc_thread thread = {.comm = "?"};

	task_set->kind = TASKS_NAMED;
	TRY(add_each(task_set, target->pids, add_process));
	TRY(add_each(task_set, target->tids, add_thread));

	const id_list *ids = task_set->pids.count ? &task_set->pids : &task_set->tids;
	size_t others = task_set->pids.count + task_set->tids.count - 1;

	proc_read_thread(ids->items[0], ids->items[0], &thread);
	if (others)
		snprintf(task_set->title, sizeof(task_set->title), "%s and %zu more", thread.comm,
			 others);
	else
		snprintf(task_set->title, sizeof(task_set->title), "%s (%s %u)", thread.comm,
			 ids == &task_set->pids ? "pid" : "thread", ids->items[0]);
	return NULL;
}

static void choose_user(const struct user *user, struct task_set *task_set)
{
	task_set->kind = TASKS_USER;
	task_set->uid = user->uid;
	if (user->name)
		snprintf(task_set->title, sizeof(task_set->title), "user %s", user->name);
	else
		snprintf(task_set->title, sizeof(task_set->title), "user %u", user->uid);
}

static struct error *choose_cpus(const char *list, struct task_set *task_set)
{
	struct cpus online;

	if (!cpus_parse(list, &task_set->cpus))
		return error_usage("-C takes a list of CPUs such as 0,2-3, not '%s'", list);
	task_set->some_cpus = true;
	cpus_online(&online);
	for (int cpu = -1; (cpu = cpus_next(&task_set->cpus, cpu)) >= 0;)
		if (!cpus_have(&online, cpu))
			return error_new("CPU %d is offline or does not exist; lscpu lists those "
					 "that are online",
					 cpu);
	return NULL;
}

static struct error *choose_cgroup(const char *name, struct task_set *task_set)
{
	/* The version 1 controller if it is mounted, or else the version 2 tree. */
	static const char *const roots[] = {"/sys/fs/cgroup/perf_event/", "/sys/fs/cgroup/unified/",
					    "/sys/fs/cgroup/", ""};

	for (size_t i = 0; i < ARRAY_SIZE(roots); i++) {
		autofree char *folder = xasprintf("%s%s", roots[i], name);
		autofree char *members = xasprintf("%s/cgroup.procs", folder);

		if (access(members, F_OK) < 0)
			continue;
		task_set->cgroup_fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
		if (task_set->cgroup_fd < 0)
			return error_errno(errno, "cannot open the cgroup %s", folder);
		task_set->cgroup = take(folder);
		return NULL;
	}
	return error_new("no such cgroup: %s; /proc/PID/cgroup names that of a process", name);
}

static struct error *choose_machine(const struct target *target, struct task_set *task_set)
{
	task_set->kind = TASKS_MACHINE;
	if (target->cgroup) {
		snprintf(task_set->title, sizeof(task_set->title), "cgroup %s", target->cgroup);
		return choose_cgroup(target->cgroup, task_set);
	}
	if (target->cpus)
		snprintf(task_set->title, sizeof(task_set->title), "CPU %s", target->cpus);
	else
		snprintf(task_set->title, sizeof(task_set->title), "the whole machine");
	return NULL;
}

struct error *task_set_init(const struct target *target, bool may_watch_machine,
			    struct notices *notices, struct task_set *task_set)
{
	bool named = target->pids || target->tids, wide = target->all || target->cgroup;
	cleanup(user_free) struct user user = {0};

	*task_set = (struct task_set){.descendants = !target->no_inherit, .cgroup_fd = -1};
	if (named + wide + !!target->user > 1)
		return error_usage("choose one kind of target: -p and -t, -u, or -a and -G");
	if (target->cpus)
		TRY(choose_cpus(target->cpus, task_set));
	if (named)
		return choose_named(target, task_set);
	if (target->user) {
		TRY(user_find(target->user, &user));
		choose_user(&user, task_set);
		return NULL;
	}
	if (target->command && !wide) {
		task_set->kind = TASKS_COMMAND;
		task_set->command = target->command[0];
		snprintf(task_set->title, sizeof(task_set->title), "%s",
			 path_basename(target->command[0]));
		return NULL;
	}
	if (wide || target->cpus || may_watch_machine)
		return choose_machine(target, task_set);
	notice_warning(notices, "own-processes-only", privilege_fix(NEEDS_PERFMON));
	user_from_uid(getuid(), &user);
	choose_user(&user, task_set);
	return NULL;
}

void task_set_free(struct task_set *task_set)
{
	if (task_set->cgroup)
		close(task_set->cgroup_fd);
	free(task_set->cgroup);
	vec_free(&task_set->pids);
	vec_free(&task_set->tids);
	map_free(&task_set->refused);
	map_free(&task_set->parents);
}

bool task_set_is_named(const struct task_set *task_set, const struct known_thread *task)
{
	return has_id(&task_set->pids, task->pid) || has_id(&task_set->tids, task->tid);
}

bool task_set_samples_child(const struct task_set *task_set, const struct known_thread *parent,
			    uint32_t pid)
{
	if (task_set->tids.count && has_id(&task_set->tids, parent->tid) &&
	    !has_id(&task_set->pids, parent->pid))
		return false;
	return parent->sampled && (task_set->descendants || pid == parent->pid);
}

static void add_threads(const struct task_set *task_set, uint32_t pid, bool whole,
			struct thread_table *tasks, thread_list *found)
{
	autovec id_list tids = {0};
	struct proc_thread thread;

	if (map_get(&task_set->refused, pid))
		return;
	proc_list_threads(pid, &tids);
	vec_each(tid, &tids)
		if (!thread_table_find(tasks, *tid) && proc_read_thread(pid, *tid, &thread) &&
		    !thread.dead)
			vec_push(found, thread_table_add(tasks, pid, *tid,
							 whole || has_id(&task_set->tids, *tid)));
}

static uint32_t parent_of(struct task_set *task_set, uint32_t pid)
{
	struct proc_thread thread = {0};

	if (!map_get(&task_set->parents, pid)) {
		/* We may descend from the target, as with -p $$, but are not part of it. */
		if (pid != (uint32_t)getpid())
			proc_read_thread(pid, pid, &thread);
		map_put(&task_set->parents, pid, (uint64_t)thread.parent_pid + 1);
	}
	return (uint32_t)(map_get(&task_set->parents, pid) - 1);
}

static void add_descendants(struct task_set *task_set, const id_list *all, struct map *members)
{
	for (size_t before = 0; before != members->count;) {
		before = members->count;
		vec_each(pid, all)
			if (map_get(members, parent_of(task_set, *pid)))
				map_put(members, *pid, true);
	}
}

static bool belongs_to_user(const struct task_set *task_set, uint32_t pid)
{
	char path[32];
	struct stat status;

	snprintf(path, sizeof(path), "/proc/%u", pid);
	return stat(path, &status) == 0 && status.st_uid == task_set->uid &&
	       pid != (uint32_t)getpid();
}

void task_set_scan_user(struct task_set *task_set, struct thread_table *tasks, thread_list *found)
{
	autovec id_list all = {0};

	proc_list_processes(&all);
	vec_each(pid, &all)
		if (!thread_table_find(tasks, *pid) && belongs_to_user(task_set, *pid))
			add_threads(task_set, *pid, true, tasks, found);
}

void task_set_scan(struct task_set *task_set, struct thread_table *tasks, thread_list *found)
{
	cleanup(map_free) struct map members = {0};
	autovec id_list all = {0};

	proc_list_processes(&all);
	vec_each(pid, &all)
		if (task_set->kind == TASKS_MACHINE ||
		    (task_set->kind == TASKS_USER && belongs_to_user(task_set, *pid)))
			map_put(&members, *pid, true);
	vec_each(pid, &task_set->pids)
		map_put(&members, *pid, true);
	map_each(slot, &tasks->by_tid) {
		const struct known_thread *task = slot->pointer;

		if (task->sampled && !has_id(&task_set->tids, task->tid))
			map_put(&members, task->pid, true);
	}
	if (task_set->descendants && task_set->kind != TASKS_MACHINE && members.count)
		add_descendants(task_set, &all, &members);
	map_each(slot, &members)
		add_threads(task_set, (uint32_t)slot->key, true, tasks, found);
	vec_each(tid, &task_set->tids) {
		int64_t pid = proc_process_of(*tid);

		if (pid > 0)
			add_threads(task_set, (uint32_t)pid, false, tasks, found);
	}
}

void task_set_rescan(struct task_set *task_set, struct thread_table *tasks, thread_list *found)
{
	map_free(&task_set->parents);
	task_set_scan(task_set, tasks, found);
}
