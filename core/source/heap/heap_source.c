#include "core/source/heap/heap_source.h"

#include "core/base/privilege.h"
#include "core/source/probe/probe_traits.h"

/* Samples a second on each CPU, and on all of them, unless the user sets a rate. */
#define RATE_PER_CPU 2000
#define RATE_IN_ALL 16000
#define LEAST_RATE 500

/* Calls may be under way as the counts are read, and a few end by an exception. */
#define UNFINISHED_CALLS 256
#define UNFINISHED_PERCENT 2

static uint64_t default_rate(void)
{
	return CLAMP(RATE_IN_ALL / sysconf(_SC_NPROCESSORS_ONLN), LEAST_RATE, RATE_PER_CPU);
}

static enum heap_output output_of(const struct event *event)
{
	return event->role == ROLE_HEAP ? OUTPUT_HEAP : OUTPUT_ALLOC;
}

struct error *heap_source_add_event(struct heap_source *source,
				    const struct event_resolver *resolver,
				    const struct task_set *task_set, const struct event *event)
{
	const struct pmu *pmu = pmu_find(&resolver->pmus, "uprobe");

	if (!has_capability(NEEDS_SYS_ADMIN))
		return error_append(
			error_privilege(NEEDS_SYS_ADMIN, "probes in the allocator need root"),
			"; -e rss needs no privilege");
	if (task_set->kind == TASKS_MACHINE)
		return error_new(
			"probes in every process's allocator would slow the whole machine: "
			"name the processes with -p or -u, or use -e rss");
	if (!pmu)
		return error_new("this kernel has no uprobes (CONFIG_UPROBE_EVENTS): use -e rss");
	if (source->is_open[output_of(event)])
		return error_new("it is already open under another name");
	if (!source->program)
		TRY(heap_program_create(pmu->type, &source->program));
	source->probes.processes.program = source->program;
	source->probes.processes.notices = resolver->notices;

	struct heap_settings *settings = heap_program_settings(source->program);

	settings->pc_offset = probe_register_offset(ARCH_PC);
	settings->link_offset =
		ARCH_HAS_LINK_REGISTER ? probe_register_offset(ARCH_RETURN_COLUMN) : SITE_NONE;
	settings->has_heap |= event->role == ROLE_HEAP;
	settings->fixed_interval = event->allocations.interval ?: settings->fixed_interval;
	settings->rate = event->allocations.rate ?: settings->rate ?: default_rate();
	return NULL;
}

int heap_source_set_output(struct heap_source *source, const struct event *event, int cpu, int fd)
{
	return heap_program_set_output(source->program, output_of(event), cpu, fd);
}

static void list_processes(const struct thread_table *tasks, struct map *pids)
{
	map_each(slot, &tasks->by_tid) {
		const struct known_thread *task = slot->pointer;

		if (task->sampled)
			map_put(pids, task->pid, true);
	}
}

struct error *heap_source_watch(struct heap_source *source, const struct event *event,
				const struct task_set *task_set, const struct thread_table *tasks,
				bool has_begun)
{
	struct probed_processes *processes = &source->probes.processes;
	const char *command = has_begun ? NULL : task_set->command;

	source->is_open[output_of(event)] = true;
	if (event->role == ROLE_HEAP && !command)
		notice_warning(processes->notices, "heap-before-attach");
	if (source->probes.thread.running)
		return NULL;
	list_processes(tasks, &source->processes);
	map_each(slot, &source->processes) {
		if (command)
			probed_processes_add_command(processes, (uint32_t)slot->key, command);
		else if (!has_begun)
			probed_processes_scan(processes, (uint32_t)slot->key);
		else
			map_put(&source->probes.first, slot->key, true);
	}
	TRY(heap_probes_start(&source->probes));
	heap_source_set_running(source, has_begun);
	return NULL;
}

void heap_source_set_running(struct heap_source *source, bool is_running)
{
	if (source->program)
		heap_program_settings(source->program)->is_running = is_running;
}

static bool is_file(const char *path)
{
	return path[0] == '/' && path[1] != '/';
}

void heap_source_follow(struct heap_source *source, const struct record *record)
{
	if (likely(!source->probes.thread.running))
		return;
	if (record->type == RECORD_EXIT && record->pid == record->tid)
		heap_probes_post_main_exit(&source->probes, record->pid, record->time);
	if (record->type == RECORD_COMM && record_as(comm, record)->exec)
		heap_probes_post_exec(&source->probes, record->pid, record->time);
	if ((record->type == RECORD_FORK && record->pid == record->tid) ||
	    (record->type == RECORD_MMAP && is_file(record_as(mmap, record)->path))) {
		map_put(&source->processes, record->pid, true);
		heap_probes_post_change(&source->probes, record->pid);
	}
}

void heap_source_catch_up(struct heap_source *source, const struct thread_table *tasks)
{
	if (!source->probes.thread.running)
		return;

	cleanup(map_free) struct map known = source->processes;

	source->processes = (struct map){0};
	list_processes(tasks, &source->processes);
	map_each(slot, &source->processes)
		if (!map_get(&known, slot->key))
			heap_probes_post_change(&source->probes, (uint32_t)slot->key);
}

void heap_source_each_free(struct heap_source *source, uint64_t drained_to, free_visitor *visit,
			   void *context)
{
	size_t kept = 0;

	if (likely(!source->program))
		return;
	heap_program_take_frees(source->program, &source->frees);
	vec_each(each, &source->frees) {
		uint32_t pid = (uint32_t)each->pid;

		if (each->time > drained_to)
			source->frees.items[kept++] = *each;
		else
			visit(context, &(struct record_free){
					       {RECORD_FREE, -1, pid, pid, each->time}, each->id});
	}
	source->frees.count = kept;
}

struct heap_counts heap_source_read_counts(struct heap_source *source)
{
	if (!source->program)
		return (struct heap_counts){0};

	struct heap_counts old = source->counts, new = heap_program_counts(source->program);
	struct notices *notices = source->probes.processes.notices;

	source->counts = new;
	if (new.unmatched)
		notice_warning(notices, "heap-table-full");
	if (new.calls > new.results + UNFINISHED_CALLS + new.calls / 100 * UNFINISHED_PERCENT)
		notice_warning(notices, "allocations-unseen");
	return (struct heap_counts){new.hits - old.hits, new.stepped_hits - old.stepped_hits,
				    new.calls - old.calls};
}

size_t heap_source_stop(struct heap_source *source)
{
	heap_probes_stop(&source->probes);
	return source->probes.processes.link_count;
}

void heap_source_remove_probes(struct heap_source *source)
{
	heap_source_stop(source);
	probed_processes_free(&source->probes.processes);
}

void heap_source_free(struct heap_source *source)
{
	heap_source_remove_probes(source);
	heap_program_destroy(take(source->program));
	map_free(&source->processes);
	vec_free(&source->frees);
}
