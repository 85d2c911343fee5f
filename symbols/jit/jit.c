#include "symbols/jit/jit.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdatomic.h>

#include "core/base/clock.h"
#include "core/base/file.h"
#include "core/base/hash.h"
#include "core/base/thread.h"
#include "symbols/files/image.h"
#include "symbols/jit/jit_table.h"

#define POLL_INTERVAL (5 * MILLISECOND)
#define CHECKED_TAIL ((size_t)256)
#define LARGEST_MAP (1024 * MIB)
#define STAT_START_TIME_FIELD 22

struct followed_file {
	char *path;
	bool (*read)(struct jit_table *table, struct reader *file, uint64_t time);
	struct stat status; /* when it was last read */
	size_t position;
	uint64_t tail_hash; /* of the bytes before `position`, to tell a rewrite from growth */
	bool damaged;
};

struct jit {
	struct process_fs *fs;
	bool offline;
	char *prefix;
	time_t started; /* the process, in seconds since 1970; 0 for a recording */

	pthread_mutex_t lock;
	struct followed_file map, dump;
	struct jit_table table;
	const char *advice;
	char *problem;

	uint64_t prompted_at; /* the analyser's own: when a sample last caused a poll */

	/* Read without the lock. */
	_Atomic uint64_t polled_at, progress;
	atomic_size_t memory;
	atomic_bool has_history, has_file, finished;
};

const char *jit_advice_for(const char *binary_name)
{
	static const char *const runtimes[][2] = {
		{"node", "start Node with --perf-basic-prof --interpreted-frames-native-stack"},
		{"nodejs", "start Node with --perf-basic-prof --interpreted-frames-native-stack"},
		{"libnode.so*",
		 "start Node with --perf-basic-prof --interpreted-frames-native-stack"},
		{"deno", "start Deno with --v8-flags=--perf-basic-prof"},
		{"libjvm.so", "start Java with -XX:+PreserveFramePointer, then run "
			      "'jcmd PID Compiler.perfmap', or add -XX:+UnlockDiagnosticVMOptions "
			      "-XX:+DumpPerfMapAtExit"},
		{"libcoreclr.so", "start .NET with DOTNET_PerfMapEnabled=1"},
		{"beam.smp", "start Erlang with +JPperf true"},
		{"libruby*", "start Ruby with --yjit-perf"},
		{"*luajit*", "build LuaJIT with -DLUAJIT_USE_PERFTOOLS"},
		{"libjulia*", "start Julia with ENABLE_JITPROFILING=1"},
		{"wasmtime", "start Wasmtime with --profile=perfmap"},
		{"llvmjit.so", "set jit_profiling_support = on in PostgreSQL"},
	};

	for (size_t i = 0; i < ARRAY_SIZE(runtimes); i++)
		if (fnmatch(runtimes[i][0], binary_name, 0) == 0)
			return runtimes[i][1];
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

static time_t start_time(uint32_t pid)
{
	autofree char *text = file_read_text("/proc/%u/stat", pid);
	const char *field = text ? strrchr(text, ')') : NULL;

	for (int i = 2; field && i < STAT_START_TIME_FIELD; i++)
		field = strchr(field + 1, ' ');
	if (!field)
		return 0;

	uint64_t boot = (clock_read(CLOCK_REALTIME) - clock_read(CLOCK_BOOTTIME)) / SECOND;

	return (time_t)boot + strtoll(field, NULL, 10) / sysconf(_SC_CLK_TCK);
}

struct jit *jit_create(uint32_t pid, struct process_fs *fs, bool offline, const char *symfs,
		       time_t run_started)
{
	struct jit *jit = xnew(struct jit);

	jit->fs = process_fs_ref(fs);
	jit->offline = offline;
	jit->prefix = xstrdup(symfs ?: "");
	jit->started = offline ? 0 : start_time(pid) ?: run_started;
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
	pthread_mutex_destroy(&jit->lock);
	free(jit->prefix);
	free(jit->map.path);
	free(jit->dump.path);
	free(jit->problem);
	free(jit);
}

void jit_add_dump(struct jit *jit, const char *path)
{
	HOLD(&jit->lock);
	if (!jit->dump.path)
		jit->dump.path = xasprintf("%s%s", jit->prefix, path);
	jit->has_file = true;
}

void jit_set_advice(struct jit *jit, const char *advice)
{
	HOLD(&jit->lock);
	jit->advice = advice;
}

const char *jit_get_advice(struct jit *jit)
{
	HOLD(&jit->lock);
	return jit->advice;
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

static struct error *follow(struct jit *jit, struct followed_file *file)
{
	cleanup(image_free) struct image image = {0};
	autoclose int fd = -1;
	struct stat status;

	if (!file->path || file->damaged)
		return NULL;
	TRY(process_fs_open(jit->fs, file->path, OPEN_OWNED, &status, &fd));
	if (status.st_mtime + 1 < jit->started)
		return error_new("%s was left by an earlier process", file->path);
	if (file == &jit->map && (size_t)status.st_size > LARGEST_MAP)
		return error_new("%s is too large", file->path);
	jit->has_file = true;
	if (is_unchanged(&status, &file->status))
		return NULL;
	TRY(image_map(fd, (size_t)status.st_size, &image));

	struct reader reader = image_reader(&image);

	if (file->position <= image.size && hash_tail(&image, file->position) == file->tail_hash)
		reader_seek(&reader, file->position);

	/* What is new dates from the last look: the code that it replaces had stopped by then. */
	file->damaged = !file->read(&jit->table, &reader, jit->polled_at);
	file->position = reader.position;
	file->tail_hash = hash_tail(&image, reader.position);
	file->status = status;

	/* A writer that starts afresh truncates the file, which then reads as zeros. */
	if (image_truncated(&image))
		*file = (struct followed_file){.path = file->path, .read = file->read};
	return file->damaged ? error_new("%s is damaged or too large", file->path) : NULL;
}

static void follow_noting_failure(struct jit *jit, struct followed_file *file)
{
	struct error *error = follow(jit, file);

	if (error && error->code != ENOENT && !jit->problem)
		jit->problem = take(error->message);
	error_destroy(error);
}

void jit_poll(struct jit *jit)
{
	HOLD(&jit->lock);
	uint64_t now = clock_now();

	if (jit->finished && jit_in_use(jit))
		return;
	follow_noting_failure(jit, &jit->map);
	follow_noting_failure(jit, &jit->dump);
	jit->polled_at = now;
	jit->has_history = jit->table.has_history;
	jit->memory = jit->table.tree.arena.bytes;
	jit->progress = jit->table.additions;
}

bool jit_in_use(const struct jit *jit)
{
	return jit->polled_at;
}

void jit_finish(struct jit *jit)
{
	if (jit_in_use(jit))
		jit_poll(jit);
	jit->finished = true;
}

uint64_t jit_offset(struct jit *jit, uint64_t address, uint64_t time)
{
	uint64_t polled_at = jit->polled_at;
	bool due = jit->has_file && !jit->offline && time > polled_at &&
		   time > jit->prompted_at + POLL_INTERVAL;

	if (unlikely(!polled_at || (due && !jit->finished))) {
		jit->prompted_at = time;
		jit_poll(jit);
	}
	if (!jit->has_history)
		return address;

	HOLD(&jit->lock);
	return jit_table_offset(&jit->table, address, time);
}

bool jit_function_at(struct jit *jit, uint64_t offset, struct notices *notices,
		     struct symbol *symbol)
{
	if (!jit->polled_at)
		jit_poll(jit);

	HOLD(&jit->lock);
	if (!jit_table_find(&jit->table, offset, symbol))
		return false;
	if (jit->offline && jit->map.position && !*jit->prefix)
		old_notice(notices, "JIT names come from this machine's /tmp/perf-PID.map, which "
				    "cannot be checked against the recording");
	return true;
}

bool jit_function_then(struct jit *jit, uint64_t address, uint64_t time, struct symbol *symbol)
{
	if (jit->polled_at < time || !jit->polled_at)
		jit_poll(jit);

	HOLD(&jit->lock);
	return jit_table_find(&jit->table, jit_table_offset(&jit->table, address, time), symbol);
}

void jit_explain_no_name(struct jit *jit, bool is_overdue, struct notices *notices)
{
	HOLD(&jit->lock);
	if (jit->problem)
		old_notice(notices, "JIT code has no names: %s", jit->problem);
	else if (!jit->has_file)
		old_notice(notices, "JIT code has no names: %s",
			   jit->advice ?: "have its runtime write /tmp/perf-PID.map or a jitdump");
	else if (is_overdue)
		old_notice(notices,
			   "some JIT code has no name, as its runtime's map does not list it%s%s",
			   jit->advice ? "; for a whole map, " : "", jit->advice ?: "");
}

uint64_t jit_progress(const struct jit *jit)
{
	return jit->progress + jit->finished;
}

bool jit_finished(const struct jit *jit)
{
	return jit->finished;
}

size_t jit_memory(const struct jit *jit)
{
	return jit->memory;
}
