#include "symbols/site_names.h"

#include "symbols/elf/name_label.h"
#include "symbols/elf_names.h"

#define RUST_CLOSURE "{{closure}}"

static const char *find_last(const char *text, const char *end, const char *wanted)
{
	const char *last = NULL;

	for (const char *at = text; (at = strstr(at, wanted)) && at < end; at++)
		last = at;
	return last;
}

/*
 * Rust's older mangling calls every closure and async block "{{closure}}". DWARF's path numbers
 * them. The first in each function keeps its name, so that adding another renames nothing.
 */
static const char *number_closures(const char *name, const char *path, struct arena *arena)
{
	const char *part = path + strcspn(path, "<");
	size_t left = strlen(name);

	for (const char *at; (at = find_last(name, name + left, RUST_CLOSURE));) {
		do
			part = find_last(path, part, "{");
		while (part && starts_with(part, "{impl#"));
		if (!part)
			break;
		left = (size_t)(at - name);
		if (starts_with(part + strcspn(part, "#"), "#0}"))
			continue;

		autofree char *numbered =
			xasprintf("%.*s%.*s}%s", (int)left, name, (int)strcspn(part, "}"), part,
				  at + strlen(RUST_CLOSURE));

		name = arena_strdup(arena, numbered);
	}
	return name;
}

static struct code_site shown_names(const struct symbol *symbol)
{
	return (struct code_site){symbol->name, symbol->signature, symbol->aliases};
}

static struct code_site plain_names(const struct symbol *symbol)
{
	return symbol->plain ? *symbol->plain : shown_names(symbol);
}

/* The symbol table takes the copies of a header's function for namesakes. */
static struct code_site symbol_names(const struct symbol *symbol, const struct dwarf_site *found)
{
	return found->is_in_header ? plain_names(symbol) : shown_names(symbol);
}

static struct code_site dwarf_names(struct dso *dso, const char *mangled, struct arena *arena)
{
	autobuffer struct buffer text = {0};
	struct code_site site = {
		arena_strdup(arena, dso_demangle(dso, mangled, NAME_SHORT, &text))};

	if (!same_text(dso_demangle(dso, mangled, NAME_FULL, &text), site.name))
		site.signature = arena_strdup(arena, text.data);
	return site;
}

static struct code_site tell_apart(struct code_site site, const struct dwarf_site *found,
				   struct arena *arena)
{
	const char *numbered =
		found->closure ? number_closures(site.name, found->closure, arena) : site.name;

	if (numbered != site.name)
		site = (struct code_site){.name = numbered, .aliases = site.name};
	if (found->label && *found->label)
		site_add_label(&site, found->label, arena);
	return site;
}

/* gcc's DWARF and its symbols spell a lambda differently. The copies must share a row. */
static struct code_site name_inlined(struct dso *dso, const struct dwarf_site *found,
				     struct arena *arena)
{
	const struct symbol *copy =
		found->outlined_entry ? dso_function_at(dso, found->outlined_entry) : NULL;

	if (copy && !copy->nameless && !copy->sharing)
		return tell_apart(symbol_names(copy, found), found, arena);
	return tell_apart(dwarf_names(dso, found->name, arena), found, arena);
}

/* The symbol gives the name, but only DWARF sees inlined namesakes, and copies from one header. */
static struct code_site name_real(const struct symbol *symbol, const struct dwarf_site *found,
				  struct arena *arena)
{
	struct code_site site = plain_names(symbol);

	if (!found->label)
		return tell_apart(symbol_names(symbol, found), found, arena);
	if (!symbol->is_local)
		return site;

	/* LLVM's link-time optimizer renames a static function, as in "parse.12". */
	if (starts_with(site.name, found->name) && site.name[strlen(found->name)] == '.')
		site.name = found->name;
	return tell_apart(site, found, arena);
}

/* How many of the symbol's names belong to separate functions. */
static size_t count_definitions(const struct dwarf_definitions *definitions,
				const struct symbol *symbol)
{
	struct code_site plain = plain_names(symbol);
	autofree char *aliases = xstrdup_or_null(plain.aliases);
	size_t count = dwarf_definitions_may_be_at(definitions, plain.name, symbol->entry);

	for (char *rest = aliases, *alias; (alias = strsep(&rest, "\n"));)
		count += dwarf_definitions_may_be_at(definitions, alias, symbol->entry);
	return count;
}

static bool is_shared(struct dwarf_reader *reader, const struct symbol *symbol,
		      const struct dwarf_sites *found)
{
	if (found->is_shared || !symbol || symbol->nameless)
		return found->is_shared;
	if (symbol->sharing == SHARED || !found->items[0].label)
		return symbol->sharing;

	const struct dwarf_definitions *definitions = dwarf_reader_definitions(reader);
	bool has_one_name = !plain_names(symbol).aliases;

	return dwarf_definitions_overlap(definitions, symbol->entry) ||
	       count_definitions(definitions, symbol) > 1 ||
	       (symbol->sharing && has_one_name && *found->items[0].label);
}

size_t name_sites(struct dso *dso, struct dwarf_reader *reader, uint64_t address,
		  struct arena *arena, struct code_site sites[INLINE_DEPTH_MAX])
{
	const struct symbol *symbol = dso_function_at(dso, address);
	struct dwarf_sites found;
	size_t count = 0;

	dwarf_reader_sites(reader, address, &found);
	if (!found.count)
		return 0;

	const struct dwarf_site *real = &found.items[0];
	bool has_symbol = symbol && !symbol->nameless, has_name = has_symbol || real->name;

	/* What DWARF says was inlined is true of only one of the functions. */
	if (has_name && is_shared(reader, symbol, &found)) {
		found.count = 1;
		sites[0] = has_symbol ? plain_names(symbol) : dwarf_names(dso, real->name, arena);
		site_add_label(&sites[0], SHARED_LABEL, arena);
	} else {
		sites[0] = has_symbol ? name_real(symbol, real, arena)
			   : has_name ? name_inlined(dso, real, arena)
				      : (struct code_site){0};
	}

	/* An inlined function with no name makes no frame: its code counts as its caller's. */
	for (const struct dwarf_site *site = real; site < real + found.count; site++) {
		if (site > real && !site->name)
			continue;
		if (site > real)
			sites[count] = name_inlined(dso, site, arena);
		sites[count].file = site->file;
		sites[count++].line = site->line;
	}
	return count;
}
