/*
 * A profile's interned things: stacks, the frames that they are made of, the names of those, and
 * labels. Each is known by its position, and position 0 of each table stands for none.
 */
#pragma once

#include "core/base/map.h"
#include "core/base/string_pool.h"
#include "core/model/model.h"
#include "core/profile/store/folding.h"

struct known_function {
	function_id id;
	const char *name, *signature, *aliases, *file;
	uint32_t library;
	enum code_kind kind;
};

struct site {
	uint32_t function;
	uint32_t file; /* its id in `strings`, or 0 */
	uint32_t line;
	bool inlined;
};

struct frame {
	struct dso *dso; /* NULL if it came with its names */
	uint64_t offset;
	uint64_t names_hash;
	const struct site *sites; /* NULL until it is named */
	uint32_t site_count;
	uint32_t library;
};

struct stack {
	uint32_t parent, frame;
};

struct tables {
	VEC(struct stack) stacks;
	VEC(struct frame) frames;
	VEC(struct known_function) functions;
	VEC(struct library_info) libraries;
	VEC(struct labels) labels;
	struct string_pool strings;
	struct arena sites;

	struct index stack_index, code_index;
	struct map named_frames, function_numbers, library_numbers, label_numbers; /* by hash */
	struct map dsos; /* those held, by address */

	struct map lineless_frames; /* by function: the frame whose names the others share */
	VEC(uint32_t) provisional;  /* frames whose names may improve */
};

void tables_init(struct tables *tables);
void tables_free(struct tables *tables);
size_t tables_bytes(const struct tables *tables);

uint32_t tables_stack(struct tables *tables, uint32_t parent, uint32_t frame);
uint32_t tables_labels(struct tables *tables, const struct labels *labels);
uint32_t tables_code_frame(struct tables *tables, struct dso *dso, uint64_t offset);
uint32_t tables_named_frame(struct tables *tables, const struct location_info *location);
uint32_t tables_mark_frame(struct tables *tables, const char *name);

/* False if the frame had these names already. */
bool tables_set_names(struct tables *tables, uint32_t frame, const struct location_info *location);

/* A named frame's names. `sites` has room for all of its sites. */
void tables_get_names(const struct tables *tables, const struct frame *frame,
		      struct site_info *sites, struct location_info *location);

static inline const char *tables_string(const struct tables *tables, uint32_t id)
{
	return id ? tables->strings.strings.items[id - 1] : NULL;
}
