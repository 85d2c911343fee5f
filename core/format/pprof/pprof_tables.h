/*
 * The strings, mappings, functions and locations of a pprof file that is being read. They may come
 * in any order, so a reference is followed only when a sample needs it. Errors carry no position.
 */
#pragma once

#include "core/format/pprof/id_table.h"
#include "core/format/pprof/protobuf.h"
#include "core/profile/store/builder.h"

/* What was lately read from the tables, by id. It is emptied when the builder is renewed. */
struct pprof_cache {
	struct map strings, mappings, functions, locations, identities;
	struct arena arena;
};

struct pprof_tables {
	struct profile_builder *builder;
	bool is_ours; /* stacktop wrote the file, so the fields from 100 up are stacktop's */
	struct scratch scratch;
	struct id_table strings, mappings, functions, locations, identities;
	struct pprof_cache cache;
};

struct pprof_tables pprof_tables_for(struct profile_builder *builder, struct notices *notices);
void pprof_tables_free(struct pprof_tables *tables);
size_t pprof_tables_bytes(const struct pprof_tables *tables);

/* Adds a field of the profile to its table. Other fields are ignored. */
must_check struct error *pprof_tables_add(struct pprof_tables *tables,
					  const struct protobuf_field *field);

/* Renews the builder if it or the cache is full, which invalidates strings and stacks. */
void pprof_tables_make_room(struct pprof_tables *tables);

must_check struct error *pprof_string(struct pprof_tables *tables, uint64_t index,
				      const char **text);

/* Interns a sample's locations, which come leaf first. */
must_check struct error *pprof_stack(struct pprof_tables *tables, const number_list *ids,
				     uint32_t *stack);

never_null struct error *pprof_malformed(const char *what);
never_null struct error *pprof_too_many(const char *what, uint64_t limit);
