#include "core/runtime/scope_table.h"

const struct script_function *scope_table_function(struct scope_table *table, const char *name,
						   const char *path)
{
	struct script_function wanted = script_function_of(name, path);
	struct script_function *function = map_get_pointer(&table->functions, wanted.hash);

	if (function)
		return function;
	wanted.name = arena_strdup(&table->arena, name);
	wanted.path = arena_strdup(&table->arena, path);
	function = arena_copy(&table->arena, &wanted, sizeof(wanted));
	map_put_pointer(&table->functions, wanted.hash, function);
	return function;
}

const struct script_scope *scope_table_scope(struct scope_table *table,
					     const struct script_function *function, uint32_t line,
					     const struct script_scope *caller)
{
	uint64_t key = hash_combine(hash_combine(function->hash, line), (uintptr_t)caller);
	struct script_scope *scope = map_get_pointer(&table->scopes, key);

	if (scope)
		return scope;
	scope = arena_copy(&table->arena, &(struct script_scope){function, caller, line},
			   sizeof(*scope));
	map_put_pointer(&table->scopes, key, scope);
	return scope;
}

const struct script_scope *scope_table_chain(struct scope_table *table,
					     const struct script_scope *scopes, size_t count)
{
	const struct script_scope *chain = NULL;

	while (count--)
		chain = scope_table_scope(table, scopes[count].function, scopes[count].line, chain);
	return chain;
}

const struct script_scope *scope_table_mark(struct scope_table *table, const char *name)
{
	return scope_table_scope(table, scope_table_function(table, name, NULL), 0, NULL);
}

void scope_table_free(struct scope_table *table)
{
	arena_free(&table->arena);
	map_free(&table->functions);
	map_free(&table->scopes);
}
