#include "symbols/jit/jit_names.h"

#include "symbols/elf/demangle.h"

#define SYMBOL_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.$"

/*
 * Most runtimes list names that are meant for people. Those may have an '@' that is no symbol
 * version, or look like the schemes that have no prefix, such as Ada's.
 */
static bool is_linker_symbol(const char *name)
{
	return *name == '_' && !name[strspn(name, SYMBOL_CHARACTERS)];
}

static struct code_site *demangle_listed(struct arena *arena, const char *listed)
{
	autobuffer struct buffer text = {0};
	struct code_site site = {arena_strdup(arena, demangle(listed, NAME_SHORT, &text))};

	if (!same_text(demangle(listed, NAME_FULL, &text), site.name))
		site.signature = arena_strdup(arena, text.data);
	return arena_copy(arena, &site, sizeof(site));
}

void jit_demangle(struct jit_names *names, struct symbol *symbol)
{
	if (!is_linker_symbol(symbol->name) || !is_mangled(symbol->name))
		return;

	uint64_t key = (uintptr_t)symbol->name;
	struct code_site *site = map_get_pointer(&names->by_listed, key)
					 ?: demangle_listed(&names->arena, symbol->name);

	map_put_pointer(&names->by_listed, key, site);
	symbol->name = site->name;
	symbol->signature = site->signature;
}

void jit_names_free(struct jit_names *names)
{
	map_free(&names->by_listed);
	arena_free(&names->arena);
}
