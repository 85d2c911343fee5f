/*
 * Loads heap.bpf.c, and puts it on probes. A probe belongs to a descriptor, so none outlives us.
 * Unlike a probe that is opened as an event, one serves every thread of its process on every CPU.
 */
#pragma once

#include "core/base/error.h"
#include "core/base/map.h"
#include "core/base/vec.h"
#include "core/bpf/heap_maps.h"
#include "core/bpf/instant_program.h"

struct heap_program;

/* `uprobe_type` is the type of the kernel's uprobe PMU. */
must_check struct error *heap_program_create(uint32_t uprobe_type, struct heap_program **program);
void heap_program_destroy(struct heap_program *program);

/* The next five are for one thread. */

/* Changes take effect at once. */
never_null struct heap_settings *heap_program_settings(struct heap_program *program);

/* `fd` is a BPF output event on that CPU. Returns 0 or an errno. */
int heap_program_set_output(struct heap_program *program, enum heap_output output, int cpu, int fd);

/* Has an instant read follow each sample. */
must_check struct error *heap_program_chain(struct heap_program *program,
					    struct instant_program *instant);

/* Summed over CPUs, since the start. */
struct heap_counts heap_program_counts(const struct heap_program *program);

typedef VEC(struct heap_free) heap_free_list;

/* Appends the frees that are new. It makes no system call. */
void heap_program_take_frees(struct heap_program *program, heap_free_list *frees);

/* The rest may be for another. */

struct heap_probe {
	uint64_t offset; /* in the file */
	struct heap_site site;
};

typedef VEC(struct heap_probe) heap_probe_list;
typedef VEC(int) descriptor_list;

/*
 * Places the probes, in order, in one process's mappings of the file, present and future. Appends
 * the descriptors that hold them. Returns 0, or an errno and places none.
 */
int heap_program_attach(struct heap_program *program, const char *path,
			const heap_probe_list *probes, uint32_t pid, descriptor_list *links);

/* Removes the blocks that a process allocated before a time. `ended` maps pids to those times. */
void heap_program_sweep(struct heap_program *program, const struct map *ended);
