/* Follows one process's perf map and jitdump as they grow. Any thread. */
#pragma once

#include <time.h>

#include "core/base/notices.h"
#include "symbols/elf/symbol_tree.h"
#include "symbols/files/process_fs.h"

struct jit;

/*
 * For a recording, `symfs` (which may be NULL) is put before each path. Where a live process is
 * gone and cannot be dated, files older than `run_started` are taken for an earlier one's.
 */
never_null struct jit *jit_create(uint32_t pid, struct process_fs *fs, bool offline,
				  const char *symfs, time_t run_started);
void jit_destroy(struct jit *jit);

/* Whether a mapped file is a jitdump, which its writer maps so that profilers learn its path. */
bool is_jitdump(const char *path);
void jit_add_dump(struct jit *jit, const char *path);

/* How to get names from the runtime that this binary belongs to; NULL if it is none. */
const char *jit_advice_for(const char *binary_name);
void jit_set_advice(struct jit *jit, const char *advice);
const char *jit_get_advice(struct jit *jit);

/* Reads what has been added to the files. */
void jit_poll(struct jit *jit);

/* Whether any of its code has been asked about. */
bool jit_in_use(const struct jit *jit);

/* Reads them one last time. */
void jit_finish(struct jit *jit);

/* See dso_jit_offset. */
uint64_t jit_offset(struct jit *jit, uint64_t address, uint64_t time);

/* The name lasts as long as `jit`. */
bool jit_function_at(struct jit *jit, uint64_t offset, struct notices *notices,
		     struct symbol *symbol);
bool jit_function_then(struct jit *jit, uint64_t address, uint64_t time, struct symbol *symbol);

/* A notice with the remedy. A file that only lacks the name may yet grow, unless it is overdue. */
void jit_explain_no_name(struct jit *jit, bool is_overdue, struct notices *notices);

/* Grows when there are new names, and when it is finished. */
uint64_t jit_progress(const struct jit *jit);
bool jit_finished(const struct jit *jit);

size_t jit_memory(const struct jit *jit);
