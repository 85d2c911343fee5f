/*
 * Reads the Go runtime's function table (pclntab), which survives stripping. Go 1.16 and later.
 * Addresses are the ELF file's virtual addresses. Thread-safe.
 */
#pragma once

#include "symbols/dso/dso.h"
#include "symbols/elf/symbol_tree.h"

struct go_table;

struct go_frame {
	uint64_t start, end; /* the function */
	const char *name;

	/*
	 * How far the stack pointer is below its value on entry. On x86-64 the return address is at
	 * sp + sp_delta; on aarch64 it is at sp, or still in the link register if sp_delta is 0.
	 */
	uint32_t sp_delta;
	bool top_frame; /* a root: runtime.goexit, runtime.mstart, runtime.rt0_go */
	bool writes_sp; /* it switches stacks, so sp_delta may not lead to its caller */
};

/* Found at first use, and lasts as long as the DSO. NULL if this is not Go. */
const struct go_table *dso_go_table(struct dso *dso);

/* False if the address is in no Go function, or `table` is NULL. */
bool go_table_frame(const struct go_table *table, uint64_t address, struct go_frame *frame);

/* The functions at an address, the innermost inlined one first and the real one last. */
size_t go_table_sites(const struct go_table *table, uint64_t address, size_t capacity,
		      struct code_site *sites);

/* Finds the start of the function at `position`. Returns false past the last. */
bool go_table_function(const struct go_table *table, size_t position, uint64_t *start);
