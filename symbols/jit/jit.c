#include "symbols/jit/jit.h"

#include <fnmatch.h>
#include <stdatomic.h>
#include <sys/inotify.h>

#include "core/base/clock.h"
#include "core/base/file.h"
#include "core/base/hash.h"
#include "core/base/remote_memory.h"
#include "core/base/thread.h"
#include "symbols/files/image.h"
#include "symbols/jit/jit_names.h"
#include "symbols/jit/jit_table.h"

#define CHECKED_TAIL ((size_t)256)
#define LARGEST_MAP (1024 * MIB)

struct followed_file {
	_Atomic(char *) path;
	bool (*read)(struct jit_table *table, struct reader *file, uint64_t time);
	struct stat status; /* when it was last read */
	size_t position;
	uint64_t tail_hash; /* of the bytes before `position`, to detect a rewrite */
	bool damaged;
};

struct jit {
	uint32_t pid;
	struct process_fs *fs;
	bool offline;
	char *prefix;
	time_t started; /* when the process started, in seconds since 1970; 0 for a recording */

	pthread_mutex_t lock;
	struct followed_file map, dump;
	struct jit_table table;
	struct jit_names names;
	char *problem;
	bool has_file;

	/* These need no lock. */
	_Atomic uint64_t read_at, progress;
	atomic_bool exited, finished;
	struct jit_history history; /* the analyser thread's */
};

struct jit_runtime {
	const char *binary, *name;
	const char *option; /* makes it write a map; NULL if no option is enough */
};

#define NODE_OPTIONS "--perf-basic-prof --interpreted-frames-native-stack"

static const struct jit_runtime runtimes[] = {
	{"node", "Node", NODE_OPTIONS},
	{"nodejs", "Node", NODE_OPTIONS},
	{"libnode.so*", "Node", NODE_OPTIONS},
	{"deno", "Deno", "--v8-flags=--perf-basic-prof"},
	{"libjvm.so", "Java"},
	{"libcoreclr.so", ".NET", "DOTNET_PerfMapEnabled=1"},
	{"beam.smp", "Erlang", "+JPperf true"},
	{"libruby*", "Ruby", "--yjit-perf"},
	{"*luajit*", "LuaJIT"},
	{"libjulia*", "Julia", "ENABLE_JITPROFILING=1"},
	{"wasmtime", "Wasmtime", "--profile=perfmap"},
	{"llvmjit.so", "PostgreSQL", "jit_profiling_support=on"},
};

const struct jit_runtime *jit_runtime_of(const char *binary_name)
{
	for (size_t i = 0; i < ARRAY_SIZE(runtimes); i++)
		if (fnmatch(runtimes[i].binary, binary_name, 0) == 0)
			return &runtimes[i];
	return NULL;
}

bool is_jitdump(const char *path)
{
	return starts_with(path_basename(path), "jit-") && ends_with(path, ".dump");
}

/* A runtime names its map for the pid that it sees, which is that of the innermost namespace. */
static uint32_t own_pid(uint32_t pid)
{
	autofree char *status = file_read_text("/proc/%u/status", pid);
	char *line = status ? strstr(status, "\nNSpid:\t") : NULL;

	if (!line)
		return pid;
	*strchrnul(line + 1, '\n') = 0;
	return (uint32_t)strtoul(strrchr(line, '\t'), NULL, 10);
}

struct jit *jit_create(uint32_t pid, struct process_fs *fs, const char *symfs, uint64_t run_started)
{
	struct jit *jit = xnew(struct jit);
	bool offline = !run_started;

	jit->pid = pid;
	jit->fs = process_fs_ref(fs);
	jit->offline = offline;
	jit->prefix = xstrdup(symfs ?: "");
	jit->table.start_time = run_started;

	/* For a process that is already gone, the start of the run is the best bound. */
	if (!offline)
		jit->started =
			process_start_time(pid)
				?: time(NULL) - (time_t)howmany(clock_now() - run_started, SECOND);
	jit->map.path = xasprintf("%s/tmp/perf-%u.map", jit->prefix, offline ? pid : own_pid(pid));
	jit->map.read = jit_read_map;
	jit->dump.read = jit_read_dump;
	pthread_mutex_init(&jit->lock, NULL);
	return jit;
}

void jit_destroy(struct jit *jit)
{
	if (!jit)
		return;
	process_fs_unref(jit->fs);
	symbol_tree_free(&jit->table.tree);
	symbol_tree_free(&jit->history.tree);
	jit_names_free(&jit->names);
	pthread_mutex_destroy(&jit->lock);
	free(jit->prefix);
	free(jit->map.path);
	free(jit->dump.path);
	free(jit->problem);
	free(jit);
}

void jit_add_dump(struct jit *jit, const char *path)
{
	if (!jit->dump.path)
		jit->dump.path = xasprintf("%s%s", jit->prefix, path);
}

void jit_mark_exited(struct jit *jit)
{
	jit->exited = true;
}

uint64_t jit_offset(struct jit *jit, uint64_t address, uint64_t time)
{
	return jit_history_offset(&jit->history, &jit->table, address, time);
}

static uint64_t hash_tail(const struct image *image, size_t position)
{
	size_t size = MIN(position, CHECKED_TAIL);

	return hash_bytes(0, image->data + position - size, size);
}

static bool is_unchanged(const struct stat *a, const struct stat *b)
{
	return a->st_ino == b->st_ino && a->st_size == b->st_size &&
	       memcmp(&a->st_mtim, &b->st_mtim, sizeof(a->st_mtim)) == 0;
}

static struct error *follow(struct jit *jit, struct followed_file *file,
			    struct jit_watches *watches)
{
	cleanup(image_free) struct image image = {0};
	const char *path = file->path;
	autoclose int fd = -1;
	struct stat status;

	if (!path || file->damaged)
		return NULL;
	TRY(process_fs_open(jit->fs, path, OPEN_OWNED, &status, &fd));

	/* The size is taken again after the watch is set, so that no write is missed. */
	if (watches) {
		autofree char *link = xasprintf("/proc/self/fd/%d", fd);

		watches->ids[file == &jit->dump] =
			inotify_add_watch(watches->inotify, link, IN_MODIFY | IN_ONESHOT);
		fstat(fd, &status);
	}
	if (status.st_mtime + 1 < jit->started)
		return error_new("%s was left by an earlier process", path);
	if (file == &jit->map && (size_t)status.st_size > LARGEST_MAP)
		return error_new("%s is too large", path);
	jit->has_file = true;
	if (is_unchanged(&status, &file->status))
		return NULL;
	TRY(image_map(fd, (size_t)status.st_size, &image));

	struct reader reader = image_reader(&image);

	if (file->position <= image.size && hash_tail(&image, file->position) == file->tail_hash)
		reader_seek(&reader, file->position);

	/* A map has no times. Date new entries at the previous read, which is before they ran. */
	file->damaged = !file->read(&jit->table, &reader, jit->read_at);
	file->position = reader.position;
	file->tail_hash = hash_tail(&image, reader.position);
	file->status = status;

	/* The writer truncated the file to rewrite it, so the next read starts from the top. */
	if (image_truncated(&image)) {
		file->status = (struct stat){0};
		file->position = 0;
		file->damaged = false;
	}
	return file->damaged ? error_new("%s is damaged or too large", path) : NULL;
}

static void keep_problem(struct jit *jit, struct error *error)
{
	if (error && error->code != ENOENT && !jit->problem)
		jit->problem = take(error->message);
	error_destroy(error);
}

void jit_read_files(struct jit *jit, struct jit_watches *watches)
{
	HOLD(&jit->lock);
	uint64_t now = clock_now();
	bool is_last_read = jit->exited;

	if (jit->finished)
		return;
	keep_problem(jit, follow(jit, &jit->map, watches));
	keep_problem(jit, follow(jit, &jit->dump, watches));
	jit->read_at = now;
	jit->finished = is_last_read;
	jit->progress = jit->table.additions + is_last_read;
}

static bool find_demangled(struct jit *jit, uint64_t offset, struct symbol *symbol)
{
	if (!jit_table_find(&jit->table, offset, symbol))
		return false;
	jit_demangle(&jit->names, symbol);
	return true;
}

bool jit_function_at(struct jit *jit, uint64_t offset, struct notices *notices,
		     struct symbol *symbol)
{
	/* The watcher may not have made its first or its last read yet. */
	if (!jit->read_at || jit->exited)
		jit_read_files(jit, NULL);

	HOLD(&jit->lock);
	if (!find_demangled(jit, offset, symbol))
		return false;
	if (jit->offline && jit->map.position && !*jit->prefix)
		notice_warning(notices, "jit-map-unverified");
	return true;
}

bool jit_function_at_time(struct jit *jit, uint64_t address, uint64_t time, struct symbol *symbol)
{
	if (jit->read_at <= time)
		jit_read_files(jit, NULL);

	HOLD(&jit->lock);
	return find_demangled(jit, jit_table_offset(&jit->table, address, time), symbol);
}

static bool find_latest(struct jit *jit, uint64_t address, struct symbol *symbol)
{
	HOLD(&jit->lock);
	const struct symbol *found = symbol_tree_find(&jit->table.tree, address);

	if (found)
		*symbol = *found;
	return found;
}

bool jit_latest_function(struct jit *jit, uint64_t address, struct symbol *symbol)
{
	if (find_latest(jit, address, symbol))
		return true;
	if (!jit->offline || !jit->read_at)
		jit_read_files(jit, NULL);
	return find_latest(jit, address, symbol);
}

ssize_t jit_read_code(const struct jit *jit, uint64_t address, void *bytes, size_t size)
{
	return jit->offline || jit->exited ? -1 : remote_read(jit->pid, address, bytes, size);
}

void jit_explain_no_name(struct jit *jit, const struct jit_runtime *runtime, bool is_overdue,
			 struct notices *notices)
{
	HOLD(&jit->lock);
	bool has_file = jit->has_file || jit->dump.path;

	if (jit->problem)
		notice_warning(notices, "jit-file-unusable", jit->problem);
	else if (has_file && is_overdue)
		notice_warning(notices, "jit-map-incomplete");
	else if (!has_file && !runtime)
		notice_warning(notices, "jit-no-map");
	if (jit->problem || !runtime || (has_file && !is_overdue))
		return;
	if (runtime->option)
		notice_warning(notices, "jit-needs-option", runtime->name, runtime->option);
	else if (same_text(runtime->name, "Java"))
		notice_warning(notices, "jit-needs-java-map", jit->pid);
	else
		notice_warning(notices, "jit-needs-luajit-build");
}

uint64_t jit_progress(const struct jit *jit)
{
	return jit->progress;
}

bool jit_finished(const struct jit *jit)
{
	return jit->finished;
}
