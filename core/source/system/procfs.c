#include "core/source/system/procfs.h"

#include <dirent.h>
#include <sys/stat.h>

#include "core/base/file.h"

#define FIRST_PID_NAMESPACE 0xeffffffc /* its inode */

struct error *proc_check_readable(void)
{
	autofree char *own = file_read_text("/proc/self/stat");

	if (own)
		return NULL;
	if (errno == ENOENT)
		return error_new("/proc is not mounted, or is that of another pid namespace; mount "
				 "it with: sudo mount -t proc proc /proc");
	return error_if_no_descriptors(errno) ?: error_errno(errno, "cannot read /proc");
}

static void list_numbers(const char *path, id_list *numbers)
{
	DIR *folder = opendir(path);

	if (!folder)
		return;
	for (struct dirent *entry; (entry = readdir(folder));) {
		uint32_t number = (uint32_t)strtoul(entry->d_name, NULL, 10);

		if (number)
			vec_push(numbers, number);
	}
	closedir(folder);
}

void proc_list_processes(id_list *pids)
{
	list_numbers("/proc", pids);
}

void proc_list_descriptors(id_list *fds)
{
	list_numbers("/proc/self/fd", fds);
}

void proc_list_threads(uint32_t pid, id_list *tids)
{
	autofree char *path = xasprintf("/proc/%u/task", pid);

	list_numbers(path, tids);
}

bool proc_read_thread(uint32_t pid, uint32_t tid, struct proc_thread *thread)
{
	autofree char *text = file_read_text("/proc/%u/task/%u/stat", pid, tid);

	/* "tid (comm) state ppid pgrp session tty tpgid flags"; the name may hold anything. */
	const char *open = text ? strchr(text, '(') : NULL;
	const char *close = open ? strrchr(open, ')') : NULL;

	if (!close || strlen(close) < 5)
		return false;

	const char *flags = close;

	for (int field = 0; flags && field < 7; field++)
		flags = strchr(flags + 1, ' ');
	*thread = (struct proc_thread){
		.state = close[2],
		.dead = close[2] == 'Z' || close[2] == 'X',
		.parent_pid = (uint32_t)strtoul(close + 4, NULL, 10),
		.flags = flags ? (uint32_t)strtoul(flags, NULL, 10) : 0,
	};
	memcpy(thread->comm, open + 1, MIN((size_t)(close - open - 1), COMM_SIZE - 1));
	return true;
}

bool proc_thread_has_ended(uint32_t pid, uint32_t tid)
{
	struct proc_thread thread;

	errno = 0;
	return proc_read_thread(pid, tid, &thread) ? thread.dead
						   : errno == ENOENT || errno == ESRCH;
}

int64_t proc_process_of(uint32_t tid)
{
	autofree char *text = file_read_text("/proc/%u/status", tid);
	const char *line = text ? strstr(text, "\nTgid:") : NULL;

	return line ? strtoll(line + strlen("\nTgid:"), NULL, 10) : -1;
}

uint32_t proc_own_tid(uint32_t tid)
{
	autofree char *text = file_read_text("/proc/%u/status", tid);
	char *line = text ? strstr(text, "\nNSpid:") : NULL;

	/* It has one id for each namespace, the innermost last. */
	if (line)
		line[1 + strcspn(line + 1, "\n")] = '\0';
	line = line ? strrchr(line, '\t') : NULL;
	return line ? (uint32_t)strtoul(line, NULL, 10) : 0;
}

uint64_t proc_count_switches(uint32_t pid, uint32_t tid)
{
	static const char key[] = "voluntary_ctxt_switches:";
	autofree char *text = file_read_text("/proc/%u/task/%u/status", pid, tid);
	uint64_t count = 0;

	/* The second match is the line "nonvoluntary_ctxt_switches". */
	for (char *at = text ? strstr(text, "\nvoluntary_") : NULL; at && (at = strstr(at, key));)
		count += strtoull(at + strlen(key), &at, 10);
	return count;
}

/* Consumes a number and the one character that follows it. */
static uint64_t take_number(char **text, int base)
{
	uint64_t number = strtoull(*text, text, base);

	*text += **text != '\0';
	return number;
}

/* "start-end rwxp offset major:minor inode   path". False unless it is executable. */
static bool parse_mapping(char *line, struct mapping_info *mapping)
{
	mapping->start = take_number(&line, 16);
	mapping->end = take_number(&line, 16);
	if (strnlen(line, 5) < 5 || line[2] != 'x')
		return false;
	mapping->is_shared = line[3] == 's';
	line += 5;
	mapping->file_offset = take_number(&line, 16);
	mapping->device_major = (uint32_t)take_number(&line, 16);
	mapping->device_minor = (uint32_t)take_number(&line, 16);
	mapping->inode = take_number(&line, 10);
	line += strspn(line, " ");

	/* The kernel's records have one name for all anonymous memory, named by prctl or not. */
	mapping->path = !*line || starts_with(line, "[anon:") ? "//anon" : line;
	return strlen(mapping->path) < PATH_MAX;
}

enum maps_result proc_each_mapping(uint32_t pid, mapping_visitor *visit, void *context)
{
	autovec id_list tids = {0};

	/* A main thread that has exited still names the process, but only the others have maps. */
	proc_list_threads(pid, &tids);
	vec_each(tid, &tids) {
		autofree char *text = file_read_text("/proc/%u/task/%u/maps", pid, *tid);
		struct mapping_info mapping = {.pid = pid, .tid = *tid};

		if (!text && (errno == EACCES || errno == EPERM))
			return MAPS_HIDDEN;
		if (!text || !*text)
			continue;
		for (char *rest = text, *line; (line = strsep(&rest, "\n"));)
			if (parse_mapping(line, &mapping))
				visit(context, &mapping);
		return MAPS_READ;
	}
	return MAPS_NONE;
}

bool proc_has_machine_ids(void)
{
	struct stat space;

	return stat("/proc/self/ns/pid", &space) != 0 || space.st_ino == FIRST_PID_NAMESPACE;
}

void cgroup_add_members(const char *cgroup, struct map *pids)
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

		cgroup_add_members(child, pids);
	}
	closedir(folder);
}
