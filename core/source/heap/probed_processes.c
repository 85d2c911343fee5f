#include "core/source/heap/probed_processes.h"

#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <sys/syscall.h>

#include "core/base/clock.h"
#include "core/base/privilege.h"
#include "core/source/probe/command_files.h"
#include "core/source/system/procfs.h"

/* At each hit, the kernel looks at every process that has that probe. */
#define PROCESSES_MAX 256

/* A new program has mapped its libraries by then. */
#define LOADING_TIME (200 * MILLISECOND)

struct probed_process {
	uint32_t pid;
	int pidfd;
	struct map files; /* as keys: those that have probes, or refused them */
	descriptor_list links;
	char name[COMM_SIZE];
	uint64_t without_allocator_since; /* or 0 */
	uint64_t main_thread_ended;	  /* when, or 0 */
};

struct process_scan {
	struct probed_processes *all;
	struct probed_process *process;
	bool has_allocator, lacks_main_thread;
};

static void place_probes(struct process_scan *scan, const char *path, const char *name,
			 const struct allocator_plan *plan)
{
	struct probed_processes *all = scan->all;
	descriptor_list *links = &scan->process->links;
	size_t before = links->count;
	int code =
		heap_program_attach(all->program, path, &plan->probes, scan->process->pid, links);

	all->link_count += links->count - before;
	if (code && code != ESRCH)
		notice_warning(all->notices, "allocator-not-probed", name, strerror(code));
	if (plan->left_out)
		notice_warning(all->notices, "allocator-partly-probed", name, plan->left_out);
	if (all->is_running)
		notice_warning(all->notices, "allocator-probed-late");
}

/* The probes go by the descriptor, since the path may come to name another file. */
static void add_file(struct process_scan *scan, int fd, const char *name,
		     const struct allocator_file *file)
{
	autofree char *path = xasprintf("/proc/self/fd/%d", fd);

	if (file->runtime)
		notice_warning(scan->all->notices, "runtime-has-own-heap", file->runtime);
	scan->has_allocator |= file->plan.probes.count > 0;
	if (!file->plan.probes.count || map_get(&scan->process->files, file->key))
		return;

	/* The kernel would take the probes, but put none in the process. */
	if (proc_thread_has_ended(scan->process->pid, scan->process->pid)) {
		scan->lacks_main_thread = true;
		return;
	}
	map_put(&scan->process->files, file->key, true);
	place_probes(scan, path, name, &file->plan);
}

/* NULL if the file is not known by now to be the mapping's: the process may have called exec. */
static const struct allocator_file *examine(struct allocator_files *files,
					    const struct stat *status,
					    const struct mapping_info *mapping)
{
	struct dso_cache *dsos = dso_cache_create(&(struct dso_cache_options){0}, NULL);
	struct dso *dso = dso_cache_map(dsos, mapping, &(uint64_t){0});
	size_t size = 0;
	const struct allocator_file *file = dso_image(dso, &size) && size == (size_t)status->st_size
						    ? allocator_files_add(files, status, dso)
						    : NULL;

	dso_unref(dso);
	dso_cache_destroy(dsos);
	return file;
}

static void add_mapping(void *context, const struct mapping_info *mapping)
{
	struct process_scan *scan = context;
	autofree char *path = xasprintf("/proc/%u/map_files/%" PRIx64 "-%" PRIx64, mapping->tid,
					mapping->start, mapping->end);
	autoclose int fd =
		mapping->inode && !mapping->is_shared ? open(path, O_PATH | O_CLOEXEC) : -1;
	struct stat status;

	if (fd < 0 || fstat(fd, &status) < 0)
		return;

	const struct allocator_file *file = allocator_files_find(&scan->all->files, &status)
						    ?: examine(&scan->all->files, &status, mapping);

	if (file)
		add_file(scan, fd, path_basename(mapping->path), file);
}

static void add_command_file(void *context, const struct command_file *found)
{
	struct process_scan *scan = context;
	struct allocator_files *files = &scan->all->files;
	autoclose int fd = open(found->path, O_PATH | O_CLOEXEC);
	struct stat status;

	if (fd >= 0 && fstat(fd, &status) == 0)
		add_file(scan, fd, dso_identity(found->dso)->name,
			 allocator_files_find(files, &status)
				 ?: allocator_files_add(files, &status, found->dso));
}

static bool has_exited(const struct probed_process *process)
{
	return poll(&(struct pollfd){process->pidfd, POLLIN}, 1, 0) > 0;
}

static void report_if_unseen(struct probed_processes *all, const struct probed_process *process)
{
	if (process->without_allocator_since &&
	    clock_now() > process->without_allocator_since + LOADING_TIME)
		notice_warning(all->notices, "no-allocator-found", process->name);
}

static void destroy_process(struct probed_processes *all, struct probed_process *process)
{
	map_put(&all->ended, process->pid, clock_now());
	vec_each(link, &process->links)
		vec_push(&all->old_links, *link);
	vec_free(&process->links);
	map_free(&process->files);
	close(process->pidfd);
	free(process);
}

static struct probed_process *add_process(struct probed_processes *all, uint32_t pid)
{
	if (all->by_pid.count == PROCESSES_MAX) {
		notice_warning(all->notices, "too-many-allocators", PROCESSES_MAX);
		return NULL;
	}

	struct probed_process process = {pid, (int)syscall(SYS_pidfd_open, pid, 0)};

	if (process.pidfd < 0 && errno != ESRCH)
		notice_warning(all->notices, "allocator-not-probed", "a process", strerror(errno));
	if (process.pidfd < 0)
		return NULL;
	map_put_pointer(&all->by_pid, pid, xmemdup(&process, sizeof(process)));
	return map_get_pointer(&all->by_pid, pid);
}

static struct probed_process *get_process(struct probed_processes *all, uint32_t pid)
{
	struct probed_process *process = map_get_pointer(&all->by_pid, pid);

	if (process && !has_exited(process))
		return process;
	if (process || all->by_pid.count == PROCESSES_MAX)
		probed_processes_sweep(all);
	if (!process && all->is_running)
		notice_warning(all->notices, "allocator-probed-late");
	return add_process(all, pid);
}

void probed_processes_scan(struct probed_processes *all, uint32_t pid)
{
	struct process_scan scan = {all, get_process(all, pid)};
	struct proc_thread thread;

	if (!scan.process)
		return;

	enum maps_result result = proc_each_mapping(pid, add_mapping, &scan);
	bool is_unseen = result == MAPS_READ && !scan.has_allocator &&
			 proc_read_thread(pid, pid, &thread) && !thread.dead;

	if (scan.lacks_main_thread && !has_exited(scan.process))
		notice_warning(all->notices, "allocator-without-main-thread", pid);
	if (result == MAPS_HIDDEN)
		notice_warning(all->notices, "allocator-not-probed", "a process",
			       privilege_fix(NEEDS_SYS_PTRACE));
	scan.process->without_allocator_since = is_unseen ? clock_now() : 0;
	if (is_unseen)
		memcpy(scan.process->name, thread.comm, COMM_SIZE);
}

void probed_processes_add_command(struct probed_processes *all, uint32_t pid, const char *command)
{
	struct process_scan scan = {all, get_process(all, pid)};

	if (!scan.process)
		return;

	struct dso_cache *dsos = dso_cache_create(&(struct dso_cache_options){0}, NULL);

	/* A script's interpreter most likely has the shell's allocator. */
	if (!command_each_file(dsos, command, add_command_file, &scan))
		command_each_file(dsos, "/bin/sh", add_command_file, &scan);
	else if (!scan.has_allocator)
		notice_warning(all->notices, "no-allocator-found", path_basename(command));
	dso_cache_destroy(dsos);
}

void probed_processes_note_main_exit(struct probed_processes *all, uint32_t pid, uint64_t time)
{
	struct probed_process *process = map_get_pointer(&all->by_pid, pid);

	if (process && !process->main_thread_ended)
		process->main_thread_ended = time;
}

/* They are closed now, or the program would run twice at each of the probes that replace them. */
static void remove_probes(struct probed_processes *all, struct probed_process *process)
{
	vec_each(link, &process->links)
		close(*link);
	all->link_count -= process->links.count;
	vec_free(&process->links);
	map_free(&process->files);
}

void probed_processes_note_exec(struct probed_processes *all, uint32_t pid, uint64_t time)
{
	struct probed_process *process = map_get_pointer(&all->by_pid, pid);

	map_put(&all->ended, pid, time);

	/* Probes go with the main thread, which an exec in another thread replaces. */
	if (process && process->main_thread_ended && process->main_thread_ended < time) {
		remove_probes(all, process);
		process->main_thread_ended = 0;
	}
}

void probed_processes_sweep(struct probed_processes *all)
{
	autovec id_list exited = {0};

	map_each(slot, &all->by_pid) {
		if (has_exited(slot->pointer))
			vec_push(&exited, (uint32_t)slot->key);
		else
			report_if_unseen(all, slot->pointer);
	}
	vec_each(pid, &exited) {
		destroy_process(all, map_get_pointer(&all->by_pid, *pid));
		map_remove(&all->by_pid, *pid);
	}
	if (all->ended.count)
		heap_program_sweep(all->program, &all->ended);
	map_free(&all->ended);
}

void probed_processes_close_one(struct probed_processes *all)
{
	close(all->old_links.items[--all->old_links.count]);
	all->link_count--;
}

void probed_processes_free(struct probed_processes *all)
{
	map_each(slot, &all->by_pid)
		destroy_process(all, slot->pointer);
	while (all->old_links.count)
		probed_processes_close_one(all);
	vec_free(&all->old_links);
	map_free(&all->by_pid);
	map_free(&all->ended);
	allocator_files_free(&all->files);
}
