/* One process's perf map and jitdump, read as they grow. Thread-safe, unless stated. */
#pragma once

#include "core/base/notices.h"
#include "symbols/elf/symbol_tree.h"
#include "symbols/files/process_fs.h"

struct jit;

/* `symfs` may be NULL. `run_started` is by clock_now, or 0 for a recording. */
never_null struct jit *jit_create(uint32_t pid, struct process_fs *fs, const char *symfs,
				  uint64_t run_started);
void jit_destroy(struct jit *jit);

/* The runtime that a binary belongs to, or NULL. */
const struct jit_runtime *jit_runtime_of(const char *binary_name);

/* Whether a mapped file is a jitdump, which its writer maps so that profilers learn its path. */
bool is_jitdump(const char *path);

/* These three are for the analyser thread. They take no lock and read no file. */
void jit_add_dump(struct jit *jit, const char *path);
void jit_mark_exited(struct jit *jit);
uint64_t jit_offset(struct jit *jit, uint64_t address, uint64_t time); /* see dso_jit_offset */

/* One-shot inotify watches for the next write to the map and to the dump. */
struct jit_watches {
	int inotify;
	int ids[2]; /* 0 if that file was never opened, and -1 if it cannot be watched */
};

/* Reads what has been added to the files, and renews `watches` unless that is NULL. */
void jit_read_files(struct jit *jit, struct jit_watches *watches);

/* These find a function by offset, or by address and time. Its demangled name lasts with `jit`. */
bool jit_function_at(struct jit *jit, uint64_t offset, struct notices *notices,
		     struct symbol *symbol);
bool jit_function_at_time(struct jit *jit, uint64_t address, uint64_t time, struct symbol *symbol);

/* The last function listed at an address. Its bounds are addresses. A miss reads the files. */
bool jit_latest_function(struct jit *jit, uint64_t address, struct symbol *symbol);

/* As remote_read, from the process's memory. It fails for a recording, and after the exit. */
ssize_t jit_read_code(const struct jit *jit, uint64_t address, void *bytes, size_t size);

/* Adds a notice of why code has no name. A file may still grow, so it waits for `is_overdue`. */
void jit_explain_no_name(struct jit *jit, const struct jit_runtime *runtime, bool is_overdue,
			 struct notices *notices);

/* Increases when there are new names, and when the last read is done. */
uint64_t jit_progress(const struct jit *jit);

/* Whether the files have been read since the process exited. */
bool jit_finished(const struct jit *jit);
