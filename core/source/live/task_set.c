#include "core/source/live/task_set.h"

#include <dirent.h>
#include <errno.h>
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

static bool is_number(const char *text)
{
	return *text && !text[strspn(text, "0123456789")];
}

/* The process of the task that `number` names, or -1. */
static int64_t process_of(const char *number, uint32_t *tid)
{
	*tid = (uint32_t)MIN(strtoull(number, NULL, 10), UINT32_MAX);
	return proc_read_status(*tid, "Tgid");
}

/* The kernel cuts a task's name short, and it can change, so the first argument counts too. */
static bool is_called(uint32_t pid, const char *name)
{
	struct proc_thread thread;

	if (!proc_read_thread(pid, pid, &thread))
		return false;
	if (strncmp(thread.comm, name, COMM_SIZE - 1) == 0)
		return true;

	autofree char *program = file_read_text("/proc/%u/cmdline", pid);

	return program && same_text(path_basename(program), name);
}

static struct error *add_process(struct scope *scope, const char *word)
{
	autovec id_list all = {0};
	bool found = false;
	uint32_t tid;

	if (is_number(word)) {
		int64_t pid = process_of(word, &tid);

		if (pid < 0)
			return error_new("no such process: %s", word);
		add_id(&scope->pids, (uint32_t)pid);
		return NULL;
	}
	proc_list_processes(&all);
	vec_each(pid, &all) {
		if (*pid != (uint32_t)getpid() && is_called(*pid, word)) {
			add_id(&scope->pids, *pid);
			found = true;
		}
	}
	return found ? NULL : error_new("no such process: none is named %s", word);
}

static struct error *add_thread(struct scope *scope, const char *word)
{
	uint32_t tid;

	if (!is_number(word))
		return error_usage("-t takes thread ids, not '%s'", word);
	if (process_of(word, &tid) < 0)
		return error_new("no such thread: %s", word);
	add_id(&scope->tids, tid);
	return NULL;
}

static struct error *add_each(struct scope *scope, const char *list,
			      struct error *(*add)(struct scope *, const char *))
{
	autofree char *words = list ? xstrdup(list) : NULL;

	for (char *rest = words, *word; (word = strsep(&rest, ","));) {
		if (!*word)
			return error_usage("the list of targets '%s' has an empty item", list);
		TRY(add(scope, word));
	}
	return NULL;
}

static struct error *choose_named(const struct target *target, struct scope *scope)
{
	struct proc_thread thread = {.comm = "?"};

	scope->kind = SCOPE_NAMED;
	TRY(add_each(scope, target->pids, add_process));
	TRY(add_each(scope, target->tids, add_thread));

	const id_list *ids = scope->pids.count ? &scope->pids : &scope->tids;
	size_t others = scope->pids.count + scope->tids.count - 1;

	proc_read_thread(ids->items[0], ids->items[0], &thread);
	if (others)
		snprintf(scope->title, sizeof(scope->title), "%s and %zu more", thread.comm,
			 others);
	else
		snprintf(scope->title, sizeof(scope->title), "%s (%s %u)", thread.comm,
			 ids == &scope->pids ? "pid" : "thread", ids->items[0]);
	return NULL;
}

static void choose_user(const struct user *user, struct scope *scope)
{
	scope->kind = SCOPE_USER;
	scope->uid = user->uid;
	if (user->name)
		snprintf(scope->title, sizeof(scope->title), "user %s", user->name);
	else
		snprintf(scope->title, sizeof(scope->title), "user %u", user->uid);
}

static struct error *choose_named_user(const char *name, struct scope *scope)
{
	cleanup(user_free) struct user user = {0};

	TRY(user_find(name, &user));
	choose_user(&user, scope);
	return NULL;
}

static struct error *choose_cpus(const char *list, struct scope *scope)
{
	struct cpus online;

	if (!cpus_parse(list, &scope->cpus))
		return error_usage("-C takes a list of CPUs such as 0,2-3, not '%s'", list);
	scope->some_cpus = true;
	cpus_online(&online);
	for (int cpu = -1; (cpu = cpus_next(&scope->cpus, cpu)) >= 0;)
		if (!cpus_have(&online, cpu))
			return error_new("CPU %d is offline or does not exist; lscpu lists those "
					 "that are online",
					 cpu);
	return NULL;
}

static struct error *choose_cgroup(const char *name, struct scope *scope)
{
	/* The version 1 controller if it is mounted, or else the version 2 tree. */
	static const char *const roots[] = {"/sys/fs/cgroup/perf_event/", "/sys/fs/cgroup/unified/",
					    "/sys/fs/cgroup/", ""};

	for (size_t i = 0; i < ARRAY_SIZE(roots); i++) {
		autofree char *folder = xasprintf("%s%s", roots[i], name);
		autofree char *members = xasprintf("%s/cgroup.procs", folder);

		if (access(members, F_OK) < 0)
			continue;
		scope->cgroup_fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
		if (scope->cgroup_fd < 0)
			return error_errno(errno, "cannot open the cgroup %s", folder);
		scope->cgroup = take(folder);
		return NULL;
	}
	return error_new("no such cgroup: %s; /proc/PID/cgroup names that of a process", name);
}

static struct error *choose_machine(const struct target *target, struct scope *scope)
{
	scope->kind = SCOPE_MACHINE;
	if (target->cgroup) {
		snprintf(scope->title, sizeof(scope->title), "cgroup %s", target->cgroup);
		return choose_cgroup(target->cgroup, scope);
	}
	if (target->cpus)
		snprintf(scope->title, sizeof(scope->title), "CPU %s", target->cpus);
	else
		snprintf(scope->title, sizeof(scope->title), "the whole machine");
	return NULL;
}

struct error *scope_init(const struct target *target, bool may_watch_machine,
			 struct notices *notices, struct scope *scope)
{
	bool named = target->pids || target->tids, wide = target->all || target->cgroup;

	*scope = (struct scope){.descendants = !target->no_inherit, .cgroup_fd = -1};
	if (named + wide + !!target->user > 1)
		return error_usage("choose one kind of target: -p and -t, -u, or -a and -G");
	if (target->cpus)
		TRY(choose_cpus(target->cpus, scope));
	if (named)
		return choose_named(target, scope);
	if (target->user)
		return choose_named_user(target->user, scope);
	if (target->command && !wide) {
		scope->kind = SCOPE_COMMAND;
		snprintf(scope->title, sizeof(scope->title), "%s",
			 path_basename(target->command[0]));
		return NULL;
	}
	if (wide || target->cpus || may_watch_machine)
		return choose_machine(target, scope);
	notice(notices, "sampling only your own processes: for the whole machine, %s",
	       privilege_fix(NEEDS_PERFMON));

	cleanup(user_free) struct user self;

	user_from_uid(getuid(), &self);
	choose_user(&self, scope);
	return NULL;
}

void scope_free(struct scope *scope)
{
	if (scope->cgroup)
		close(scope->cgroup_fd);
	free(scope->cgroup);
	vec_free(&scope->pids);
	vec_free(&scope->tids);
	map_free(&scope->refused);
	map_free(&scope->parents);
}

bool scope_names(const struct scope *scope, const struct roster_task *task)
{
	return has_id(&scope->pids, task->pid) || has_id(&scope->tids, task->tid);
}

bool scope_samples_child(const struct scope *scope, const struct roster_task *parent, uint32_t pid)
{
	if (scope->tids.count && has_id(&scope->tids, parent->tid) &&
	    !has_id(&scope->pids, parent->pid))
		return false;
	return parent->sampled && (scope->descendants || pid == parent->pid);
}

static void add_cgroup_members(const char *cgroup, struct map *pids)
{
	autofree char *lines = file_read_text("%s/cgroup.procs", cgroup);
	DIR *folder = opendir(cgroup);

	for (char *rest = lines, *line; (line = strsep(&rest, "\n"));)
		map_put(pids, strtoul(line, NULL, 10), true);
	if (!folder)
		return;
	for (struct dirent *entry; (entry = readdir(folder));) {
		if (entry->d_type != DT_DIR || same_text(entry->d_name, ".") ||
		    same_text(entry->d_name, ".."))
			continue;

		autofree char *child = xasprintf("%s/%s", cgroup, entry->d_name);

		add_cgroup_members(child, pids);
	}
	closedir(folder);
}

void scope_cgroup_members(const struct scope *scope, struct map *pids)
{
	add_cgroup_members(scope->cgroup, pids);
}

static void add_threads(const struct scope *scope, uint32_t pid, bool whole, struct roster *tasks,
			task_list *found)
{
	autovec id_list tids = {0};
	struct proc_thread thread;

	if (map_get(&scope->refused, pid))
		return;
	proc_list_threads(pid, &tids);
	vec_each(tid, &tids)
		if (!roster_find(tasks, *tid) && proc_read_thread(pid, *tid, &thread) &&
		    !thread.dead)
			vec_push(found,
				 roster_add(tasks, pid, *tid, whole || has_id(&scope->tids, *tid)));
}

static uint32_t parent_of(struct scope *scope, uint32_t pid)
{
	struct proc_thread thread = {0};

	if (!map_get(&scope->parents, pid)) {
		/* We may descend from the target, as with -p $$, but are no part of it. */
		if (pid != (uint32_t)getpid())
			proc_read_thread(pid, pid, &thread);
		map_put(&scope->parents, pid, (uint64_t)thread.parent_pid + 1);
	}
	return (uint32_t)(map_get(&scope->parents, pid) - 1);
}

static void add_descendants(struct scope *scope, const id_list *all, struct map *members)
{
	for (size_t before = 0; before != members->count;) {
		before = members->count;
		vec_each(pid, all)
			if (map_get(members, parent_of(scope, *pid)))
				map_put(members, *pid, true);
	}
}

static bool belongs_to_user(const struct scope *scope, uint32_t pid)
{
	char path[32];
	struct stat status;

	snprintf(path, sizeof(path), "/proc/%u", pid);
	return stat(path, &status) == 0 && status.st_uid == scope->uid && pid != (uint32_t)getpid();
}

void scope_scan_user(struct scope *scope, struct roster *tasks, task_list *found)
{
	autovec id_list all = {0};

	proc_list_processes(&all);
	vec_each(pid, &all)
		if (!roster_find(tasks, *pid) && belongs_to_user(scope, *pid))
			add_threads(scope, *pid, true, tasks, found);
}

void scope_scan(struct scope *scope, struct roster *tasks, task_list *found)
{
	cleanup(map_free) struct map members = {0};
	autovec id_list all = {0};

	proc_list_processes(&all);
	vec_each(pid, &all)
		if (scope->kind == SCOPE_MACHINE ||
		    (scope->kind == SCOPE_USER && belongs_to_user(scope, *pid)))
			map_put(&members, *pid, true);
	vec_each(pid, &scope->pids)
		map_put(&members, *pid, true);
	map_each(slot, &tasks->by_tid) {
		const struct roster_task *task = slot->pointer;

		if (task->sampled && !has_id(&scope->tids, task->tid))
			map_put(&members, task->pid, true);
	}
	if (scope->descendants && scope->kind != SCOPE_MACHINE && members.count)
		add_descendants(scope, &all, &members);
	map_each(slot, &members)
		add_threads(scope, (uint32_t)slot->key, true, tasks, found);
	vec_each(tid, &scope->tids) {
		int64_t pid = proc_read_status(*tid, "Tgid");

		if (pid > 0)
			add_threads(scope, (uint32_t)pid, false, tasks, found);
	}
}

void scope_rescan(struct scope *scope, struct roster *tasks, task_list *found)
{
	map_free(&scope->parents);
	scope_scan(scope, tasks, found);
}
