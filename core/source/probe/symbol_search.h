/* Finds a function or variable by name in the target, before any mmap record has arrived. */
#pragma once

#include "core/instant/read_plan.h"
#include "core/source/event/event.h"
#include "symbols/lookup.h"

/* A file's first executable segment, and what else decides where the file is loaded. */
struct code_layout {
	uint64_t address, size;
	uint64_t alignment;
	bool is_relocatable, has_interpreter;
};

bool code_layout_read(struct dso *dso, struct code_layout *layout);

/* A variable of a pointer's size is assumed to be a pointer. */
static inline struct string_plan string_plan_of(const struct found_symbol *symbol,
						const struct code_layout *layout, uint64_t bias)
{
	return (struct string_plan){
		.address = symbol->address + bias,
		.is_pointer = symbol->size == sizeof(uint64_t),
		.code_size = layout->size,
		.from_code = symbol->address - layout->address,
	};
}

struct symbol_place {
	struct dso *dso;
	struct found_symbol symbol;
	char *path;	 /* a path by which we can open the file */
	uint64_t file;	 /* identifies the inode; identical copies of a file share one `dso` */
	uint32_t pid;	 /* a process that has it mapped; or 0, and then there is no bias */
	uint64_t bias;	 /* see dso_load_bias */
	bool is_command; /* the file is the command's own */
	bool is_duplicate_name; /* its process has an earlier definition of the name */
};

struct symbol_search {
	bool only_first;    /* set by the caller: find one definition in each process */
	const char *symbol; /* the end of `where` */
	struct dso_cache *dsos;
	VEC(struct symbol_place) places;
};

/*
 * `where` is "[DSO:]SYMBOL", and DSO is a path or the start of a file's name. Finds each definition
 * in each process, or in files that are not running yet. Finding none is an error.
 */
must_check struct error *symbol_search_run(const struct event_context *context, const char *where,
					   struct symbol_search *search);
void symbol_search_free(struct symbol_search *search);
