#include "symbols/lookup.h"

#include <ctype.h>

#include "symbols/dso/debug_files.h"
#include "symbols/dso/eh_frame.h"
#include "symbols/dso/go_table.h"
#include "symbols/elf/demangle.h"
#include "symbols/elf/demangle_ada.h"
#include "symbols/elf/symbol_suffix.h"

struct name_search {
	const char *name;
	char *last_word; /* a cheap filter: a matching mangled name must contain it */
	struct buffer demangled;
	struct ada_units ada;
	unsigned score; /* of those found so far; 0 if there are none */
	symbol_list *found;
};

static char *last_word(const char *name)
{
	size_t end = strcspn(name, "<#'"), start = end;

	while (start && (isalnum((unsigned char)name[start - 1]) || name[start - 1] == '_'))
		start--;
	return strstr(name, "operator") ? xstrdup("") : xstrndup(name + start, end - start);
}

/* Clones count, since callers call them instead of the function. A fragment is never called. */
static bool has_name(struct name_search *search, const char *symbol)
{
	if (!strstr(symbol, search->last_word))
		return false;

	struct symbol_base base = symbol_base_of(symbol);

	if (base.suffixes & SUFFIX_FRAGMENT || strstr(symbol, ".resolver"))
		return false;
	if (base.length == strlen(search->name) && starts_with(symbol, search->name))
		return true;
	return (is_mangled(symbol) || is_ada_symbol(&search->ada, symbol)) &&
	       same_text(demangle_function(symbol, &search->ada, NAME_SHORT, &search->demangled),
			 search->name);
}

static unsigned score_of(struct name_search *search, const struct elf_symbol *symbol)
{
	size_t length = symbol_name_length(symbol->name);
	bool exact = length == strlen(search->name) && starts_with(symbol->name, search->name);
	bool old = symbol->old_version || (symbol->name[length] && symbol->name[length + 1] != '@');

	if (!exact && !has_name(search, symbol->name))
		return 0;

	/* Prefer the function to its ".part." clone: it calls that, so both would count twice. */
	return 1 + (exact || !strstr(symbol->name, ".part.")) * 2 + !old;
}

static enum symbol_kind kind_of(const struct elf_file *file, const struct elf_symbol *symbol)
{
	switch (symbol->type) {
	case STT_FUNC:
		return SYMBOL_FUNCTION;
	case STT_GNU_IFUNC:
		return SYMBOL_IFUNC;
	case STT_TLS:
		return SYMBOL_THREAD_LOCAL;
	case STT_NOTYPE:
		return elf_is_code(file, symbol->address) ? SYMBOL_FUNCTION : SYMBOL_DATA;
	default:
		return SYMBOL_DATA;
	}
}

static void add_found(symbol_list *found, struct found_symbol symbol)
{
	vec_each(known, found) {
		if (known->address == symbol.address) {
			*known = symbol.is_global && !known->is_global ? symbol : *known;
			return;
		}
	}
	if (found->count < SYMBOL_MATCHES_MAX)
		vec_push(found, symbol);
	else if (symbol.is_global)
		vec_last(found) = symbol;
}

static void search_table(struct name_search *search, const struct elf_file *file,
			 struct elf_symbols symbols)
{
	for (size_t i = 0; i < symbols.count; i++) {
		struct elf_symbol symbol = elf_symbol_at(&symbols, i);
		unsigned score = symbol.defined ? score_of(search, &symbol) : 0;

		if (!score || score < search->score)
			continue;
		if (score > search->score)
			search->found->count = 0;
		search->score = score;
		add_found(search->found,
			  (struct found_symbol){kind_of(file, &symbol), symbol.address, symbol.size,
						symbol.binding != STB_LOCAL});
	}
}

static void search_go(const struct go_table *table, const char *name, symbol_list *found)
{
	struct go_frame frame;
	uint64_t start;

	for (size_t i = 0; !found->count && go_table_function(table, i, &start); i++)
		if (go_table_frame(table, start, &frame) && same_text(frame.name, name))
			vec_push(found,
				 (struct found_symbol){SYMBOL_FUNCTION, start, frame.end - start});
}

static int globals_first(const void *left, const void *right)
{
	const struct found_symbol *a = left, *b = right;

	return COMPARE(b->is_global, a->is_global) ?: COMPARE(a->address, b->address);
}

void dso_find_symbols(struct dso *dso, const char *name, symbol_list *symbols)
{
	if (!dso->file)
		return;

	autofree char *untagged = remove_abi_tags(xstrdup(name));
	struct elf_symbols symtab = elf_symtab(dso_debug_file(dso));
	struct name_search search = {
		.name = untagged,
		.last_word = last_word(untagged),
		.ada = {symtab.count ? symtab : elf_symtab(dso->file), elf_dynsym(dso->file)},
		.found = symbols,
	};

	search_table(&search, dso->file, elf_dynsym(dso->file));
	search_table(&search, dso->file, elf_symtab(dso->file));
	search_table(&search, dso->file, symtab);
	search_table(&search, dso->file, elf_symtab(dso_mini_debug_file(dso)));
	free(search.last_word);
	buffer_free(&search.demangled);
	ada_units_free(&search.ada);
	if (!symbols->count)
		search_go(dso_go_table(dso), name, symbols);
	vec_sort(symbols, globals_first);
}

bool dso_find_symbol(struct dso *dso, const char *name, struct found_symbol *symbol)
{
	autovec symbol_list symbols = {0};

	dso_find_symbols(dso, name, &symbols);
	if (symbols.count)
		*symbol = symbols.items[0];
	return symbols.count;
}

bool dso_loads_address(const struct dso *dso, uint64_t address)
{
	return dso->file && elf_segment_at(dso->file, address);
}

bool dso_name_variable(struct dso *dso, uint64_t address, struct buffer *name, uint64_t *offset)
{
	const struct elf_symbols tables[] = {elf_dynsym(dso->file), elf_symtab(dso->file),
					     elf_symtab(dso_debug_file(dso))};

	for (const struct elf_symbols *table = tables; table < tables + ARRAY_SIZE(tables);
	     table++) {
		for (size_t i = 0; i < table->count; i++) {
			struct elf_symbol symbol = elf_symbol_at(table, i);

			*offset = address - symbol.address;
			if (symbol.defined && symbol.type == STT_OBJECT && *offset < symbol.size &&
			    !symbol_is_too_long(symbol.name))
				return *demangle(symbol.name, NAME_SHORT, name);
		}
	}
	return false;
}

bool dso_dynamic_names_have(const struct dso *dso, const char *text)
{
	struct reader names = elf_dynsym(dso->file).names;

	return names.size && memmem(names.data, names.size, text, strlen(text));
}

bool dso_find_export(const struct dso *dso, const char *name, struct found_symbol *found)
{
	struct elf_symbols symbols = elf_dynsym(dso->file);

	if (!dso_dynamic_names_have(dso, name))
		return false;
	for (size_t i = 0; i < symbols.count; i++) {
		struct elf_symbol symbol = elf_symbol_at(&symbols, i);

		if (symbol.defined && !symbol.old_version && same_text(symbol.name, name)) {
			*found = (struct found_symbol){kind_of(dso->file, &symbol), symbol.address,
						       symbol.size, true};
			return true;
		}
	}
	return false;
}

bool dso_has_section(const struct dso *dso, const char *name)
{
	return elf_section_named(dso->file, name);
}

struct reader dso_bytes_at(const struct dso *dso, uint64_t address)
{
	return dso->file ? elf_bytes_at(dso->file, address) : (struct reader){0};
}

void dso_summarize(struct dso *dso, struct dso_summary *summary)
{
	const struct elf_file *debug_file = dso_debug_file(dso);
	const struct eh_frame *frame = dso_eh_frame(dso);

	*summary = (struct dso_summary){0};
	if (!dso->file)
		return;
	summary->eh_frame = frame && frame->row_count;
	summary->debug_frame = dso_file_with(dso, "frame");
	summary->go_table = dso_go_table(dso);
	summary->symtab = elf_symtab(dso->file).count || elf_symtab(debug_file).count ||
			  elf_symtab(dso_mini_debug_file(dso)).count;
	summary->dynsym = elf_dynsym(dso->file).count;
	summary->dwarf = dso_file_with(dso, "info");
	summary->is_32_bit = !dso->file->is_64_bit;
	if (debug_file)
		snprintf(summary->debug_file, sizeof(summary->debug_file), "%s", debug_file->path);
}
