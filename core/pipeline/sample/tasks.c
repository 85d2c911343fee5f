#include "core/pipeline/sample/tasks.h"

static void set_name(char name[COMM_SIZE], const char *text)
{
	snprintf(name, COMM_SIZE, "%.*s", COMM_SIZE - 1, text);
}

static void end_process(struct tasks *tasks, struct process *process)
{
	if (!process->ended)
		dso_cache_forget_process(tasks->dsos, process->pid);
	process->ended = true;
	tasks->on_process_end(tasks, process);
}

static void process_unref(struct tasks *tasks, struct process *process)
{
	if (--process->references)
		return;
	tasks->on_process_end(tasks, process);
	vec_free(&process->slots);
	vec_free(&process->unmapped);
	if (process->runtime)
		process->runtime->file->runtime->detach(process->runtime);
	lineage_unref(process->lineage);
	address_map_destroy(process->map);
	free(process);
}

/* Replaces any earlier process with this pid. It takes the map and the reference. */
static struct process *add_process(struct tasks *tasks, struct lineage *lineage,
				   struct address_map *map)
{
	uint32_t pid = lineage->identity.pid;
	struct process *earlier = map_get_pointer(&tasks->by_pid, pid);
	struct process *process = xnew(struct process);

	*process = (struct process){.pid = pid, .lineage = lineage, .map = map, .references = 1};
	set_name(process->name, lineage->identity.name);
	map_put_pointer(&tasks->by_pid, pid, process);
	tasks->has_new_processes = true;
	if (earlier) {
		end_process(tasks, earlier);
		process_unref(tasks, earlier);
	}
	return process;
}

static struct process *get_process(struct tasks *tasks, uint32_t pid)
{
	struct process *process = map_get_pointer(&tasks->by_pid, pid);

	return process
		       ?: add_process(tasks, lineage_create(pid, pid ? "[unknown]" : "swapper"),
				      address_map_create());
}

static void task_destroy(struct tasks *tasks, struct task *task)
{
	tasks->on_task_end(tasks, task);
	vec_free(&task->slots);
	if (task->unwind)
		unwind_thread_destroy(task->unwind);
	task->process->running -= !task->exited;
	process_unref(tasks, task->process);
	free(task->script_name);
	free(task);
}

/* Replaces any earlier thread with this tid. */
static struct task *add_task(struct tasks *tasks, struct process *process, uint32_t tid,
			     const char *comm)
{
	struct task *earlier = map_get_pointer(&tasks->by_tid, tid), *task = xnew(struct task);

	task->tid = tid;
	task->process = process;
	set_name(task->comm, comm);
	process->references++;
	process->running++;
	map_put_pointer(&tasks->by_tid, tid, task);
	if (earlier)
		task_destroy(tasks, earlier);
	return task;
}

struct task *tasks_get(struct tasks *tasks, uint32_t pid, uint32_t tid)
{
	struct task *task = map_get_pointer(&tasks->by_tid, tid);

	if (likely(task && task->process->pid == pid))
		return task;

	struct process *process = get_process(tasks, pid);

	return add_task(tasks, process, tid, process->name);
}

static uint64_t run_time_of(const struct tasks *tasks, const struct record *record)
{
	return record->time - MIN(record->time, tasks->time_zero);
}

static void on_fork(struct tasks *tasks, const struct record_fork *fork)
{
	struct task *parent = tasks_get(tasks, fork->parent_pid, fork->parent_tid);
	struct process *process = parent->process;
	char comm[COMM_SIZE];

	set_name(comm, parent->comm);
	if (fork->head.pid != fork->parent_pid) {
		bool has_jit = process->has_jit;
		uint64_t started = run_time_of(tasks, &fork->head);

		process = add_process(tasks,
				      lineage_fork(process->lineage, fork->head.pid, comm, started),
				      address_map_copy(process->map));
		process->has_jit = has_jit;
		process->forked_at = has_jit ? fork->head.time ?: 1 : 0;
	}
	add_task(tasks, process, fork->head.tid, comm);
}

void tasks_inherit_jit(struct tasks *tasks, struct process *process)
{
	const struct mapping *each;

	if (likely(!process->forked_at))
		return;
	for (size_t at = 0; (each = address_map_at(process->map, at)); at++) {
		struct mapping own = *each;

		if (dso_identity(own.dso)->kind != DSO_JIT)
			continue;
		own.dso = dso_cache_inherit_jit(tasks->dsos, process->pid, own.dso,
						process->forked_at);
		address_map_insert(process->map, &own);
		dso_unref(own.dso);
	}
	process->forked_at = 0;
}

static void end_task(struct tasks *tasks, struct task *task)
{
	if (task->exited)
		return;
	task->exited = true;
	tasks->on_task_end(tasks, task);
	if (--task->process->running == 0)
		end_process(tasks, task->process);
}

static void on_exec(struct tasks *tasks, const struct record_comm *record)
{
	struct task *leader = tasks_get(tasks, record->head.pid, record->head.tid);
	stage_slots slots = leader->slots;

	/* Another thread called exec. It takes the leader's id, and its own gets no exit record. */
	if (leader->exited && leader->process->running)
		map_each(slot, &tasks->by_tid)
			if (((struct task *)slot->pointer)->process == leader->process)
				end_task(tasks, slot->pointer);
	leader->slots = (stage_slots){0};

	struct lineage *lineage = leader->process->lineage;
	char name[COMM_SIZE];

	set_name(name, record->comm);
	lineage->references++;
	lineage_exec(lineage, name);

	struct process *process = add_process(tasks, lineage, address_map_create());

	process->began_with_exec = true;
	process->is_outsider = record->is_outsider;
	add_task(tasks, process, record->head.tid, record->comm)->slots = slots;
}

static void on_comm(struct tasks *tasks, const struct record_comm *record)
{
	uint32_t pid = record->head.pid, tid = record->head.tid;
	struct task *task = tasks_get(tasks, pid, tid);

	set_name(task->comm, record->comm);
	if (tid == pid || strcmp(task->process->name, "[unknown]") == 0) {
		set_name(task->process->name, record->comm);
		lineage_rename(task->process->lineage, task->process->name);
	}
}

static void on_identity(struct tasks *tasks, const struct record_identity *record)
{
	struct process *process = map_get_pointer(&tasks->by_pid, record->head.pid);
	struct process *parent =
		record->parent_pid ? map_get_pointer(&tasks->by_pid, record->parent_pid) : NULL;

	/* The pid may have gone to a process outside the target. */
	if (process && !(process->ended && record->born > process->active_at))
		lineage_update(process->lineage, record,
			       parent && !parent->ended ? parent->lineage : NULL);
}

/* The kernel writes an exit record for a task that executes a set-ID program, though it runs on. */
static void undo_false_exit(struct tasks *tasks, struct process *process, uint32_t tid)
{
	struct task *task = map_get_pointer(&tasks->by_tid, tid);

	if (!task || !task->exited || task->process != process)
		return;
	task->exited = task->reapable = process->ended = false;
	process->lineage->identity.ended = 0;
	process->running++;
}

/* The addresses were mapped again, perhaps after /proc was read. */
static void cancel_removal(struct process *process, const struct mapping *mapping)
{
	size_t kept = 0;

	vec_each(range, &process->unmapped)
		if (range->end <= mapping->start || range->start >= mapping->end)
			process->unmapped.items[kept++] = *range;
	process->unmapped.count = kept;
}

static void on_mmap(struct tasks *tasks, const struct record_mmap *record)
{
	struct mapping_info info = record->mapping;
	struct mapping mapping = {.start = info.start, .end = info.end};

	if (info.start >= info.end)
		return;

	struct process *known = map_get_pointer(&tasks->by_pid, record->head.pid);

	if (known) {
		undo_false_exit(tasks, known, record->head.tid);
		tasks_inherit_jit(tasks, known);
	}
	info.path = record->path;
	mapping.dso = dso_cache_map(tasks->dsos, &info, &mapping.offset);
	if (dso_identity(mapping.dso)->kind != DSO_KERNEL) {
		struct process *process = get_process(tasks, record->head.pid);

		process->has_jit |= dso_identity(mapping.dso)->kind == DSO_JIT;
		tasks->have_jit |= process->has_jit;
		cancel_removal(process, &mapping);
		address_map_insert(process->map, &mapping);
	}
	dso_unref(mapping.dso);
}

static void on_exit_record(struct tasks *tasks, const struct record *record)
{
	struct task *task = map_get_pointer(&tasks->by_tid, record->tid);

	if (!task || task->process->pid != record->pid)
		return;
	task->process->active_at = record->time;
	end_task(tasks, task);
	if (task->process->ended)
		task->process->lineage->identity.ended = run_time_of(tasks, record);
}

void tasks_update(struct tasks *tasks, const struct record *record)
{
	if (record->type == RECORD_FORK)
		on_fork(tasks, record_as(fork, record));
	else if (record->type == RECORD_COMM && record_as(comm, record)->exec)
		on_exec(tasks, record_as(comm, record));
	else if (record->type == RECORD_COMM)
		on_comm(tasks, record_as(comm, record));
	else if (record->type == RECORD_MMAP)
		on_mmap(tasks, record_as(mmap, record));
	else if (record->type == RECORD_IDENTITY)
		on_identity(tasks, record_as(identity, record));
	else if (record->type == RECORD_EXIT)
		on_exit_record(tasks, record);
}

void tasks_sweep(struct tasks *tasks)
{
	autovec VEC(struct task *) ended_tasks = {0};
	autovec VEC(struct process *) ended_processes = {0};

	map_each(slot, &tasks->by_tid) {
		struct task *task = slot->pointer;

		if (task->reapable)
			vec_push(&ended_tasks, task);
		task->reapable = task->exited || task->process->ended;
	}
	vec_each(task, &ended_tasks) {
		map_remove(&tasks->by_tid, (*task)->tid);
		task_destroy(tasks, *task);
	}

	map_each(slot, &tasks->by_pid) {
		struct process *process = slot->pointer;

		if (process->ended && process->references == 1)
			vec_push(&ended_processes, process);
	}
	vec_each(process, &ended_processes) {
		map_remove(&tasks->by_pid, (*process)->pid);
		process_unref(tasks, *process);
	}
}

void tasks_free(struct tasks *tasks)
{
	map_each(slot, &tasks->by_tid)
		task_destroy(tasks, slot->pointer);
	map_each(slot, &tasks->by_pid)
		process_unref(tasks, slot->pointer);
	map_free(&tasks->by_tid);
	map_free(&tasks->by_pid);
}
