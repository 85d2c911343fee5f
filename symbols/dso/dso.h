/*
 * A DSO is one body of code: an ELF file, the vdso, the kernel, or a process's JIT output. Every
 * process that maps the same file shares one, and with it the unwind rules and the symbols.
 *
 * The cache belongs to the analyser thread. A DSO is reference counted and may be passed to other
 * threads, where `struct dso_identity`, the conversions and dso_ref/dso_unref are safe.
 */
#pragma once

#include <libelf.h>

#include "core/base/notices.h"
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
	const char *path; /* as the target knows it, or "[vdso]", "[kernel]", "[jit]" */
	const char *name; /* the last part of the path */
	struct build_id build_id;
	bool missing; /* the file could not be had, or was another: no unwinding and no names */
};

struct dso_cache_options {
	bool offline;	   /* from a file: its pids mean nothing here, its kernel may be another */
	const char *symfs; /* where an offline profile's binaries are, or NULL */
};

struct dso;
struct dso_cache;

never_null struct dso_cache *dso_cache_create(const struct dso_cache_options *options,
					      struct notices *notices);
void dso_cache_destroy(struct dso_cache *cache);

/*
 * The DSO behind a mapping, as a new reference, and the offset in it of the mapping's start. It is
 * opened now, while the process may still live, and holds no descriptor afterwards. Anonymous
 * memory gives the process's JIT DSO, with the start address as the offset, unless it is the
 * program's own text moved to huge pages. A mapping in "[kernel.kallsyms]" or of a module, as
 * perf.data has, teaches the kernel DSO its layout and gives that.
 */
never_null struct dso *dso_cache_map(struct dso_cache *cache, const struct mapping_info *mapping,
				     uint64_t *offset);

/* A new reference to a file that the user names, as `pid` sees it, or as we do if that is 0. */
must_check struct error *dso_cache_open(struct dso_cache *cache, uint32_t pid, const char *path,
					struct dso **dso);

/* Borrowed from the cache. */
never_null struct dso *dso_cache_kernel(struct dso_cache *cache);

/*
 * For JIT code that a process has from a fork at `time`: a DSO of its own, as a new reference. What
 * its own files do not name keeps the name that it had then.
 */
never_null struct dso *dso_cache_inherit_jit(struct dso_cache *cache, uint32_t pid,
					     struct dso *parent, uint64_t time);

/* The process has exited or called exec: its JIT files get their last read. */
void dso_cache_forget_process(struct dso_cache *cache, uint32_t pid);

/* Upkeep, about once a second: frees what nothing has used for a while. */
void dso_cache_sweep(struct dso_cache *cache);

struct dso *dso_ref(struct dso *dso);
void dso_unref(struct dso *dso); /* NULL is allowed */

const struct dso_identity *dso_identity(const struct dso *dso);

/* By its name: a library can have an interpreter, and a program can be relocatable. */
static inline bool dso_is_library(const struct dso *dso)
{
	return strstr(dso_identity(dso)->name, ".so");
}

/* The symbols of the kernel's DSO; NULL for any other DSO. */
struct kernel *dso_kernel(const struct dso *dso);

/* Between file offsets and the addresses in the ELF file's own tables. */
bool dso_offset_to_address(const struct dso *dso, uint64_t offset, uint64_t *address);
bool dso_address_to_offset(const struct dso *dso, uint64_t address, uint64_t *offset);

/* What the mapping adds to the file's addresses. False if it maps none of the file's code. */
bool dso_load_bias(const struct dso *dso, const struct mapping_info *mapping, uint64_t *bias);

/* The whole file, read-only; NULL if there is none. A part since truncated reads as zeros. */
const uint8_t *dso_image(const struct dso *dso, size_t *size);

/* The address where the file starts to run; 0 if it has none. */
uint64_t dso_entry_point(const struct dso *dso);

/* When the file was last written, in seconds since 1970; 0 if unknown. */
int64_t dso_modified(const struct dso *dso);

/*
 * Opens a source file that the DSO's debug information names: a regular file, inside the target's
 * root, that the target's owner could read. The caller closes it. Any thread.
 */
must_check struct error *dso_open_source(const struct dso *dso, const char *path, int *fd);

/* The rest is for the analyser thread alone. */

/*
 * An offset that tells apart the pieces of code that have had this address. So that it knows of
 * code that was just replaced, it looks at the process's JIT files once in a batch of samples.
 */
uint64_t dso_jit_offset(struct dso *dso, uint64_t address, uint64_t time);

/* The analyser's own handle; NULL if the file is missing, damaged or has no section headers. */
Elf *dso_elf(struct dso *dso);

/*
 * The unwinder's rules for this DSO: `size` zeroed bytes at first. `destroy` must free them, and
 * runs on the thread that drops the last reference.
 */
never_null void *dso_unwind_data(struct dso *dso, size_t size, void (*destroy)(void *data));
