/*
 * A DSO is one body of code: an ELF file, the vdso, the kernel, or a process's JIT output. Every
 * process that maps the same file shares one, and with it the unwind rules and the symbols.
 *
 * The cache belongs to the analyser thread. A DSO is reference counted and may be passed to other
 * threads, where `struct dso_identity`, the conversions and dso_ref/dso_unref are safe.
 * What reads its file needs a hold there: see dso_files.h.
 */
#pragma once

#include <libelf.h>

#include "core/base/notices.h"
#include "core/base/vec.h"
#include "symbols/files/mapping_info.h"

enum dso_kind {
	DSO_FILE,
	DSO_VDSO,
	DSO_KERNEL, /* with its modules and BPF programs; an offset is an address */
	DSO_JIT,    /* a process's anonymous code; an offset comes from dso_jit_offset */
};

/* Never changes once the DSO exists. */
struct dso_identity {
	enum dso_kind kind;
	const char *path; /* as the target sees it, or "[vdso]", "[kernel]", "[jit]" */
	const char *name; /* the last part of the path */
	struct build_id build_id;
	bool missing; /* no matching file was found, so there is no unwinding and no names */
};

struct dso_cache_options {
	bool offline;	   /* from a recording: its pids and kernel may not be this machine's */
	const char *symfs; /* where an offline profile's binaries are, or NULL */
	size_t max_copied; /* unless it is 0, a releaser runs with this limit (releaser.h) */
};

struct dso;
struct dso_cache;

never_null struct dso_cache *dso_cache_create(const struct dso_cache_options *options,
					      struct notices *notices);
void dso_cache_destroy(struct dso_cache *cache);

/*
 * Returns a new reference to a mapping's DSO, and the offset in it of the mapping's start. The file
 * is opened now, while the process may still exist, and no descriptor is kept. Anonymous memory
 * and scratch files belong to the process's JIT DSO, with the start address as the offset, unless
 * they hold a file's text moved to huge pages. Kernel and module mappings, as in perf.data, update
 * the kernel DSO's layout and return that DSO.
 */
never_null struct dso *dso_cache_map(struct dso_cache *cache, const struct mapping_info *mapping,
				     uint64_t *offset);

/* Opens a path as process `pid` sees it, or as we do if that is 0. Returns a new reference. */
must_check struct error *dso_cache_open(struct dso_cache *cache, uint32_t pid, const char *path,
					struct dso **dso);

/* Borrowed from the cache. */
never_null struct dso *dso_cache_kernel(struct dso_cache *cache);

/*
 * Returns a new reference to the JIT DSO of a process that was forked at `time`. Code that is not
 * in its own JIT files keeps the name that it had in the parent at that time.
 */
never_null struct dso *dso_cache_inherit_jit(struct dso_cache *cache, uint32_t pid,
					     struct dso *parent, uint64_t time);

/* Call it when the process exits or calls exec. Its JIT files are then read one last time. */
void dso_cache_forget_process(struct dso_cache *cache, uint32_t pid);

/* Frees DSOs that have been unused for a while. Call it about once a second. */
void dso_cache_sweep(struct dso_cache *cache);

/*
 * The kernel reports no munmap, so a DSO in an address map may have been unloaded. This puts in
 * doubt those that are due for a check, and returns whether there are any. The caller then looks
 * for each in its processes, and confirms it at the first that still has it.
 */
bool dso_cache_begin_check(struct dso_cache *cache, uint64_t now);
bool dso_is_in_doubt(const struct dso *dso);

/* `mapping` is where the process has it. It needs only the ids, the addresses and the offset. */
void dso_cache_confirm(struct dso_cache *cache, struct dso *dso,
		       const struct mapping_info *mapping);

typedef VEC(struct dso *) dso_list;

/*
 * Ends a check, and lists the DSOs that are in no address map, and either deleted or unused for
 * some seconds. Each comes with a reference and the cache's hold. Returns whether any is deleted.
 */
bool dso_cache_retire(struct dso_cache *cache, uint64_t now, dso_list *retired);

/* Likewise lists every DSO, once the run has ended and its address maps are gone. */
void dso_cache_retire_all(struct dso_cache *cache, dso_list *retired);

struct dso *dso_ref(struct dso *dso);
void dso_unref(struct dso *dso); /* NULL is allowed */

const struct dso_identity *dso_identity(const struct dso *dso);

/* Identifies the file for longer than its DSO lives. `inode` counts only if it has no build id. */
uint64_t dso_key(const struct dso *dso, uint64_t inode);

/* Judged by name, since a library can have an interpreter and a program can be ET_DYN. */
static inline bool dso_is_library(const struct dso *dso)
{
	return strstr(dso_identity(dso)->name, ".so");
}

/* The symbols of the kernel's DSO; NULL for any other DSO. */
struct kernel *dso_kernel(const struct dso *dso);

/* These convert between file offsets and the ELF file's virtual addresses. */
bool dso_offset_to_address(const struct dso *dso, uint64_t offset, uint64_t *address);
bool dso_address_to_offset(const struct dso *dso, uint64_t address, uint64_t *offset);

/* Finds what the mapping adds to the file's addresses. False if it maps none of its code. */
bool dso_load_bias(const struct dso *dso, const struct mapping_info *mapping, uint64_t *bias);

/* The whole file, read-only; NULL if there is none. A part since truncated reads as zeros. */
const uint8_t *dso_image(const struct dso *dso, size_t *size);

/* Returns the file's e_entry, or 0. */
uint64_t dso_entry_point(const struct dso *dso);

/* When the file was last written, in seconds since 1970; 0 if unknown. */
int64_t dso_modified(const struct dso *dso);

/*
 * Opens a source file that the DSO's debug information names. It must be a regular file, inside the
 * target's root, that the target's owner could read. The caller closes it. Thread-safe.
 */
must_check struct error *dso_open_source(const struct dso *dso, const char *path, int *fd);

/*
 * Containers may share a DSO, and dso_open_source uses the first one's root. After the DSO has been
 * told of its processes, this says whether another's root differs. Thread-safe.
 */
void dso_add_process(struct dso *dso, uint32_t pid);
bool dso_has_several_roots(const struct dso *dso);

/* The rest is for the analyser thread only. */

/*
 * Returns the address plus a generation, which distinguishes the functions that have been compiled
 * to that address. The JIT watcher thread reads the files, so this never blocks.
 */
uint64_t dso_jit_offset(struct dso *dso, uint64_t address, uint64_t time);

/* A JIT DSO's code gets script frames, so it needs no notice about its lack of a perf map. */
void dso_mark_named_by_runtime(struct dso *dso);

/* Whether a JIT DSO's perf map or jitdump has listed any code. */
bool dso_has_jit_names(const struct dso *dso);

/* What they last listed at that address, or NULL. It takes a lock only if they list any. */
const char *dso_jit_name(const struct dso *dso, uint64_t address);

/* Returns a libelf handle; NULL if the file is missing, damaged or has no section headers. */
Elf *dso_elf(struct dso *dso);

/*
 * The unwinder's rules for this DSO: `size` zeroed bytes at first. `destroy` must free them, and
 * runs on the thread that drops the last reference.
 */
never_null void *dso_unwind_data(struct dso *dso, size_t size, void (*destroy)(void *data));
