/* The functions of one process's scripts, and the chains of them that its frames run. */
#pragma once

#include "core/base/arena.h"
#include "core/base/map.h"
#include "core/model/model.h"

/* The most functions that one frame is taken to run. */
#define INLINED_SCOPES_MAX 128

/* A line of a function. Equal scopes of one table are the same object. */
struct script_scope {
	const struct script_function *function;
	const struct script_scope *caller; /* that it was inlined into, or NULL */
	uint32_t line;			   /* 0 if unknown */
};

static inline uint32_t scope_depth(const struct script_scope *scope)
{
	uint32_t depth = 0;

	for (; scope; scope = scope->caller)
		depth++;
	return depth;
}

/* A zeroed struct is empty. */
struct scope_table {
	struct arena arena; /* a runtime keeps its own caches' entries here too */
	struct map functions, scopes;
};

/* The texts are copied. With no path, it is something that the runtime does. */
never_null const struct script_function *scope_table_function(struct scope_table *table,
							      const char *name, const char *path);
never_null const struct script_scope *scope_table_scope(struct scope_table *table,
							const struct script_function *function,
							uint32_t line,
							const struct script_scope *caller);

/* Links `count` scopes, innermost first, of which only the functions and lines are set. */
const struct script_scope *scope_table_chain(struct scope_table *table,
					     const struct script_scope *scopes, size_t count);

/* A scope for the runtime's own work, such as "[regular expression]". */
never_null const struct script_scope *scope_table_mark(struct scope_table *table, const char *name);

/* Leaves it empty. */
void scope_table_free(struct scope_table *table);
