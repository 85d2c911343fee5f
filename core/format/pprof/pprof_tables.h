/*
 * The strings, mappings, functions and locations of a pprof file that is being read. They may come
 * in any order, so a reference is followed only when a sample needs it. Errors carry no position.
 */
#pragma once

#include "core/base/arena.h"
#include "core/base/error.h"
#include "core/base/map.h"
#include "core/format/pprof/protobuf.h"
#include "core/profile/store/builder.h"

/* To start, set `builder` and zero the rest. */
struct pprof_tables {
	struct profile_builder *builder;
	bool is_ours; /* stacktop wrote the file, so the fields from 100 up are stacktop's */
	VEC(const char *) strings;
	struct map mappings, functions, locations; /* by id */
	struct arena arena;
	uint32_t renewals; /* of the builder; each invalidates its location ids */
};

void pprof_tables_free(struct pprof_tables *tables);
size_t pprof_tables_bytes(const struct pprof_tables *tables);

/* Adds a field of the profile to its table. Other fields are ignored. */
must_check struct error *pprof_tables_add(struct pprof_tables *tables,
					  const struct protobuf_field *field);

must_check struct error *pprof_string(const struct pprof_tables *tables, uint64_t index,
				      const char **text);

/* Interns a sample's locations, which come leaf first. It may renew the builder. */
must_check struct error *pprof_stack(struct pprof_tables *tables, const number_list *ids,
				     uint32_t *stack);

never_null struct error *pprof_malformed(const char *what);
never_null struct error *pprof_too_many(const char *what, uint64_t limit);
