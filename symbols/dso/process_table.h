/* The DSO cache's state for each process: its root, its JIT DSO and its large binaries. */
#pragma once

#include "core/base/map.h"
#include "symbols/dso/dso_private.h"

/* A DSO whose text the process might move to huge pages. */
struct loaded_dso {
	struct dso *dso;
	uint64_t bias; /* to add to the file's addresses */
};

struct process_files {
	uint32_t pid;
	struct process_fs *fs; /* NULL if the process was gone, or is from a recording */
	struct dso *jit;
	const struct jit_runtime *jit_runtime;
	VEC(struct loaded_dso) loaded_dsos;
	bool program_searched;
};

struct shared_fs {
	struct process_fs *fs;
	unsigned processes;
	uint64_t left_at; /* when a process last left it */
	bool pinned;
};

/* A zeroed struct is empty. */
struct process_table {
	struct map by_pid;
	VEC(struct shared_fs) filesystems;
	size_t pinned_count;
};

/* A new process is looked up in /proc if it is `live`. */
never_null struct process_files *process_table_get(struct process_table *table, uint32_t pid,
						   bool live);

/* Rereads /proc, as a process may have changed its user or root since it started. */
void process_table_refresh(struct process_table *table, struct process_files *process);

void process_table_forget(struct process_table *table, uint32_t pid);

/* Releases the roots of containers that have had no process for a while. */
void process_table_sweep(struct process_table *table);
void process_table_free(struct process_table *table);

/* Records the DSO's load bias if it is a program, or is large enough for a huge page. */
void process_add_loaded_dso(struct process_files *process, struct dso *dso, uint64_t bias);

/* Returns the DSO whose text an anonymous mapping has replaced, and the offset in it; or NULL. */
struct dso *process_moved_text(const struct process_files *process,
			       const struct mapping_info *mapping, uint64_t *offset);
