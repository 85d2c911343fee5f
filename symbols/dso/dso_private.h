/* The fields of a DSO. Private to symbols/, and to the rules for .debug_frame and trampolines. */
#pragma once

#include <stdatomic.h>

#include "core/base/thread.h"
#include "symbols/dso/dso.h"
#include "symbols/elf/elf_view.h"

/* A value that is created at first use, by whichever thread needs it first. */
struct lazy {
	atomic_bool made;
	pthread_mutex_t lock;
	void *value;
	void (*destroy)(void *value);
};

enum dso_part {
	PART_EH_FRAME,
	PART_GO_TABLE,
	PART_DEBUG_FILES,
	PART_SYMBOL_INDEX,
	PART_DWARF_STATE,

	/* These have no pointer into a file, and are kept when the files are closed. */
	PART_NAMES,
	PART_LINES,
	PART_COUNT,
};

struct dso {
	struct dso_identity identity;
	atomic_uint references;
	_Atomic(const struct jit_runtime *) jit_runtime; /* NULL if unknown */
	atomic_bool is_named_by_runtime;
	_Atomic(char *) problem;
	atomic_bool problem_reported, has_several_roots;
	struct lazy parts[PART_COUNT];
	struct file_use use;
	atomic_bool is_retired;
	pthread_mutex_t holds_lock;
	unsigned holds; /* see dso_files.h */

	/* These are set before any other thread sees the DSO. */
	struct elf_file *file; /* its image and sections are there only under a hold */
	struct process_fs *fs; /* of the first process to map it; NULL for a recording */
	char *symfs;
	bool offline;
	struct kernel *kernel;
	struct jit *jit;
	struct dso *jit_parent; /* the JIT DSO of the parent process, or NULL */
	uint64_t forked_at;

	/* Only the analyser thread uses these. */
	unsigned idle_sweeps;
	unsigned mappings;	  /* how many nodes of address maps have it */
	uint64_t seen_at;	  /* when a process last had the file that `file` maps */
	uint64_t file_key, inode; /* of that file */
	bool has_copies;	  /* some process has had another file, with the same content */
	bool is_in_doubt;	  /* see dso_cache_begin_check */
	Elf *elf;
	struct jit_watcher *jit_watcher; /* the cache's, or NULL */
	bool is_watched;
	void *unwind_data;
	void (*destroy_unwind_data)(void *data);
};

/* Takes ownership of the file, which may be NULL. With a file, the DSO starts with one hold. */
never_null struct dso *dso_create(enum dso_kind kind, const char *path, struct elf_file *file);

/* Returns the part, created on the first call. `make` may return NULL, and may use other parts. */
void *dso_part(struct dso *dso, enum dso_part part, void *(*make)(struct dso *dso),
	       void (*destroy)(void *value));

/* Frees all that points into the files, and closes the debug files. */
void dso_free_file_data(struct dso *dso);

/* Tells the releaser of the DSO's file, or of a debug file that is closed no later. */
void dso_watch_file(struct dso *dso, const struct elf_file *file);

/* Keeps the first reason why names are missing, and destroys the error. Ignores NULL. */
void dso_set_problem(struct dso *dso, struct error *error);

/* Adds that reason as a notice, once. Call it only for a DSO whose code is being named. */
void dso_report_problem(struct dso *dso, struct notices *notices);
