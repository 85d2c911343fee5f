/*
 * A profile's interned stacks, frames, functions, libraries and labels. An item's id is its
 * position in its table, and id 0 means none.
 */
#pragma once

#include "core/base/map.h"
#include "core/base/string_pool.h"
#include "core/model/model.h"
#include "core/profile/store/folding.h"
#include "core/profile/store/identity_table.h"

/* One function, shared by all the sites that are in it. */
struct known_function {
	function_id id;
	const char *name, *signature, *aliases, *file;
	uint32_t library;
	enum code_kind kind;
};

/* A place in the source: a function, and a line in it. It is the interned form of site_info. */
struct site {
	uint32_t function; /* its position in `functions` */
	uint32_t file;	   /* its id in `strings`, or 0 */
	uint32_t line : 31;
	uint32_t inlined : 1;
};

/*
 * One address in a stack: the sampled instruction or a call. Its first site is the function that
 * contains the address, and each further site is inlined in the one before.
 */
struct frame {
	struct dso *dso; /* NULL if the input supplied the names */
	uint64_t offset; /* in the library's file */
	uint64_t names_hash;
	const struct site *sites; /* NULL until it is named */
	uint32_t site_count;
	uint32_t library;
};

/* A stack is its innermost frame, and the stack of its callers. */
struct stack {
	uint32_t parent, frame;
};

struct tables {
	VEC(struct stack) stacks;
	VEC(struct frame) frames;
	VEC(struct known_function) functions;
	VEC(struct library_info) libraries;
	VEC(struct labels) labels;
	struct identity_table identities;
	struct string_pool strings;
	struct arena arena; /* of sites and label lists */
	bool has_scripts;   /* some function is a script's */
	bool has_lines;	    /* some site has a file or a line */

	struct index stack_index, code_index;
	struct map dsos; /* each holds a reference; keyed by the pointer */

	/* These are keyed by hash. */
	struct map named_frames, function_numbers, library_numbers, label_numbers, label_lists;
	struct map lineless_frames; /* by function: the frame whose names the others share */
};

void tables_init(struct tables *tables);
void tables_free(struct tables *tables);
size_t tables_bytes(const struct tables *tables);

/* Each returns the id of the item, and adds it if it is new. */
uint32_t tables_stack(struct tables *tables, uint32_t parent, uint32_t frame);
uint32_t tables_labels(struct tables *tables, const struct labels *labels);
uint32_t tables_code_frame(struct tables *tables, struct dso *dso, uint64_t offset);
uint32_t tables_named_frame(struct tables *tables, const struct location_info *location);
uint32_t tables_mark_frame(struct tables *tables, const char *name);

/* False if the frame had these names already. */
bool tables_set_names(struct tables *tables, uint32_t frame, const struct location_info *location);

/* The frame must be named, and `sites` must have room for all of its sites. */
void tables_get_names(const struct tables *tables, const struct frame *frame,
		      struct site_info *sites, struct location_info *location);

/* What tells libraries apart: a binary's name, but a script's path, since many share a name. */
static inline const char *library_identity(const struct library_info *library, enum code_kind kind)
{
	return kind == CODE_SCRIPT && library->path ? library->path : library->name;
}

/* It needs no naming: a script's frame comes with its names. */
static inline bool is_script_frame(const struct tables *tables, uint32_t id)
{
	const struct frame *frame = &tables->frames.items[id];

	return !frame->dso && frame->sites &&
	       tables->functions.items[frame->sites[0].function].kind == CODE_SCRIPT;
}

static inline bool is_jit_frame(const struct tables *tables, uint32_t id)
{
	const struct frame *frame = &tables->frames.items[id];

	if (frame->dso)
		return dso_identity(frame->dso)->kind == DSO_JIT;
	return frame->sites && tables->functions.items[frame->sites[0].function].kind == CODE_JIT;
}

static inline const char *tables_string(const struct tables *tables, uint32_t id)
{
	return id ? tables->strings.strings.items[id - 1] : NULL;
}
