#include "symbols/elf_names.h"

#include <inttypes.h>

#include "symbols/dso/debug_files.h"
#include "symbols/dso/eh_frame.h"
#include "symbols/dso/go_table.h"
#include "symbols/elf/demangle_ada.h"
#include "symbols/elf/elf_symbols.h"
#include "symbols/elf/machine_code.h"
#include "symbols/elf/name_label.h"
#include "symbols/elf/namesakes.h"
#include "symbols/elf/plt.h"
#include "symbols/elf/shared_code.h"
#include "symbols/elf/symbol_suffix.h"
#include "symbols/unsized_symbols.h"

/* It points into the files, and is freed when they are closed. */
struct function_index {
	struct symbol_index symbols;
	struct namesakes namesakes;
	struct ada_units ada;
	struct map unsized; /* by the start of an entry with no size: its function's symbol */
	bool loaded;
	bool complete;			   /* the index has the local functions too */
	const struct elf_file *debug_file; /* the one that the index was made with */
};

struct elf_names {
	struct dso *dso;
	struct function_index *index; /* set for each lookup */
	struct symbol_tree tree;      /* the functions that have been looked up */
	bool had_debug_file;
};

static void infer_name(struct elf_names *names, uint64_t start, const char *name)
{
	struct eh_frame_entry entry;

	if (eh_frame_find(dso_eh_frame(names->dso), start, &entry) && entry.start == start)
		vec_push(&names->index->symbols.entries,
			 (struct index_entry){start, name, .rank = RANK_INFERRED});
}

/*
 * An IFUNC's resolver returns one of the functions whose addresses it takes, so those are all its
 * implementations. Unlike reading the choice from a process, this works after exit and on files.
 */
static void add_implementations(struct elf_names *names, const struct elf_symbol *resolver)
{
	struct addresses taken;

	code_taken_addresses(names->dso->file, resolver->address, resolver->size, &taken);
	for (size_t i = 0; i < taken.count; i++)
		infer_name(names, taken.items[i], resolver->name);
}

static enum symbol_rank rank_of(const struct elf_symbol *symbol)
{
	if (symbol->type == STT_NOTYPE)
		return RANK_LABEL;
	if (symbol->binding == STB_LOCAL)
		return RANK_LOCAL;
	return symbol->old_version ? RANK_OLD_VERSION : RANK_PUBLIC;
}

static bool is_function(const struct elf_file *file, const struct elf_symbol *symbol)
{
	if (!symbol->defined)
		return false;
	if (symbol->type == STT_FUNC || symbol->type == STT_GNU_IFUNC)
		return true;

	/* Assembly often has plain labels. Those that start with '$' or '.' are internal. */
	return symbol->type == STT_NOTYPE && elf_is_code(file, symbol->address) &&
	       !strchr("$.", *symbol->name);
}

/* Returns whether any function is local. `strip -x` leaves a table with none. */
static bool add_symbols(struct elf_names *names, struct elf_symbols symbols)
{
	const struct elf_file *file = names->dso->file;
	bool has_local = false, in_source_file = true;

	if (symbols.damaged)
		dso_set_problem(names->dso, error_new("its symbol table is damaged"));
	for (size_t i = 0; i < symbols.count; i++) {
		struct elf_symbol symbol = elf_symbol_at(&symbols, i);
		bool is_local = symbol.binding == STB_LOCAL;

		/* GNU ld lists the symbols that it has made local under a file with no name. */
		if (symbol.type == STT_FILE)
			in_source_file = *symbol.name;
		if (!is_function(file, &symbol))
			continue;
		has_local |= is_local;
		vec_push(&names->index->symbols.entries,
			 (struct index_entry){
				 .start = symbol.address,
				 .name = symbol.name,
				 .size = (uint32_t)MIN(symbol.size, UINT32_MAX),
				 .rank = rank_of(&symbol),
				 .is_weak = symbol.binding == STB_WEAK,
				 .is_private = is_local && in_source_file && !symbol.hidden,
			 });
		if (symbol.type == STT_GNU_IFUNC)
			add_implementations(names, &symbol);
		else if (names->dso->identity.kind == DSO_VDSO)
			infer_name(names, code_jump_target(file, symbol.address, symbol.size),
				   symbol.name);
	}
	return has_local;
}

static struct elf_symbols choose_symtab(struct dso *dso, const struct elf_file *debug_file)
{
	struct elf_symbols symtab = elf_symtab(debug_file);
	bool damaged = symtab.damaged;

	if (!symtab.count)
		symtab = elf_symtab(dso->file);
	damaged |= symtab.damaged;
	if (!symtab.count)
		symtab = elf_symtab(dso_mini_debug_file(dso));
	symtab.damaged |= damaged;
	return symtab;
}

static void clear_index(struct function_index *index)
{
	vec_free(&index->symbols.entries);
	namesakes_free(&index->namesakes);
	ada_units_free(&index->ada);
	map_free(&index->unsized);
	*index = (struct function_index){0};
}

static void load_index(struct elf_names *names, const struct elf_file *debug_file)
{
	struct function_index *index = names->index;
	struct elf_symbols symtab = choose_symtab(names->dso, debug_file);
	struct elf_symbols dynsym = elf_dynsym(names->dso->file);

	clear_index(index);
	if (debug_file && !names->had_debug_file)
		symbol_tree_clear(&names->tree);
	index->complete = add_symbols(names, symtab) || !dynsym.count;
	add_symbols(names, dynsym);
	symbol_index_sort(&index->symbols);
	index->namesakes = (struct namesakes){symtab, dynsym};
	index->ada = (struct ada_units){symtab, dynsym};
	index->debug_file = debug_file;
	index->loaded = true;
	names->had_debug_file = debug_file;
}

static void add_label(struct symbol *symbol, const char *label, struct arena *arena)
{
	struct code_site site = {symbol->name, symbol->signature, symbol->aliases};

	symbol->plain = arena_copy(arena, &site, sizeof(site));
	site_add_label(&site, label, arena);
	symbol->name = site.name;
	symbol->signature = site.signature;
	symbol->aliases = site.aliases;
}

/* A cold part or a clone gets the names of its function, which may be known by an alias. */
static struct index_match owner_of(struct function_index *index, const struct index_match *part)
{
	uint64_t start = namesakes_owner(&index->namesakes, index_match_best(part)->name,
					 part->first->start);
	struct index_match owner;

	if (start != part->first->start && symbol_index_find(&index->symbols, start, &owner) &&
	    owner.first->start == start)
		return owner;
	return *part;
}

static struct symbol *name_match(struct elf_names *names, const struct index_match *part)
{
	struct function_index *index = names->index;
	const struct elf_file *file = names->dso->file;
	enum sharing sharing = sharing_of(file, part, index_match_best(part));
	struct index_match function = sharing ? *part : owner_of(index, part);
	const struct index_entry *best = index_match_best(&function);
	const char *shown = namesakes_dispatcher(&index->namesakes, best->name) ?: best->name;
	struct symbol *symbol =
		symbol_from_match(&function, shown, &index->ada, &names->tree.arena);
	autobuffer struct buffer label = {0};

	symbol->entry = best->start;
	symbol->start = part->first->start;
	symbol->end = symbol->start + part->size;
	symbol->sharing = sharing ?: sharing_of(file, &function, best);
	symbol->is_local =
		best->rank == RANK_LOCAL || best->is_private || symbol_base_of(best->name).suffixes;
	if (symbol->sharing)
		buffer_add_text(&label, SHARED_LABEL);
	else if (symbol->is_local)
		namesakes_label(&index->namesakes, best->name, best->start, &label);
	if (label.size && *symbol->name)
		add_label(symbol, label.data, &names->tree.arena);
	return symbol;
}

static struct symbol *create_symbol(struct elf_names *names, uint64_t start, uint64_t end,
				    const char *name)
{
	struct symbol *symbol = arena_alloc(&names->tree.arena, sizeof(*symbol));

	*symbol = (struct symbol){start, end, arena_strdup(&names->tree.arena, name)};
	return symbol;
}

static const struct symbol *cache_symbol(struct elf_names *names, uint64_t from, uint64_t to,
					 const struct symbol *symbol)
{
	symbol_tree_insert(&names->tree, MAX(from, symbol->start), MIN(to, symbol->end), symbol);
	return symbol;
}

static const struct symbol *name_go(struct elf_names *names, uint64_t address)
{
	struct go_frame frame;

	if (!go_table_frame(dso_go_table(names->dso), address, &frame))
		return NULL;
	return cache_symbol(names, 0, UINT64_MAX,
			    create_symbol(names, frame.start, frame.end, frame.name));
}

static const struct symbol *name_stub(struct elf_names *names, uint64_t address)
{
	autobuffer struct buffer name = {0};
	struct index_match match;
	struct plt_stub stub;

	if (!plt_find(names->dso->file, address, &stub))
		return NULL;
	if (stub.symbol)
		demangle_function(stub.symbol, &names->index->ada, NAME_SHORT, &name);
	else if (stub.resolver &&
		 symbol_index_find(&names->index->symbols, stub.resolver, &match) &&
		 match.first->start == stub.resolver)
		demangle_function(index_match_best(&match)->name, NULL, NAME_SHORT, &name);
	buffer_add_text(&name, name.size ? "@plt" : "[plt]");
	return cache_symbol(names, 0, UINT64_MAX,
			    create_symbol(names, stub.start, stub.end, name.data));
}

static const struct symbol *name_unsized(struct elf_names *names, uint64_t address,
					 struct index_match match)
{
	struct function_index *index = names->index;
	uint64_t start = match.first->start;
	const struct symbol *symbol = map_get_pointer(&index->unsized, start);

	if (!symbol) {
		find_unsized_function(names->dso, &index->symbols, index->complete, &match);
		symbol = name_match(names, &match);
		map_put_pointer(&index->unsized, start, symbol);
	}
	return address < symbol->end ? cache_symbol(names, match.from, match.to, symbol) : NULL;
}

static const struct symbol *name_stripped(struct elf_names *names, uint64_t address,
					  const struct index_match *gap)
{
	struct eh_frame_entry entry;

	if (!eh_frame_find(dso_eh_frame(names->dso), address, &entry))
		return NULL;

	autofree char *name = xasprintf("%s+0x%" PRIx64, names->dso->identity.name, entry.start);
	struct symbol *symbol = create_symbol(names, entry.start, entry.end, name);

	symbol->nameless = true;
	return cache_symbol(names, gap->from, gap->to, symbol);
}

static const struct symbol *name_address(struct elf_names *names, uint64_t address)
{
	bool has_sections = names->dso->file->sections.count;
	const struct symbol *symbol = name_go(names, address);
	struct index_match match;
	bool matched = symbol_index_find(&names->index->symbols, address, &match);

	/* If sections identify the stubs, try them first, as mold gives stubs odd symbols. */
	if (!symbol && (has_sections || !matched))
		symbol = name_stub(names, address);
	if (!symbol && matched && match.size)
		symbol = cache_symbol(names, match.from, match.to, name_match(names, &match));
	if (!symbol && matched)
		symbol = name_unsized(names, address, match);
	return symbol ?: name_stripped(names, address, &match);
}

static void *create_names(struct dso *dso)
{
	struct elf_names *names = xnew(struct elf_names);

	names->dso = dso;
	return names;
}

static void destroy_names(void *value)
{
	struct elf_names *names = value;

	symbol_tree_free(&names->tree);
	free(names);
}

static void *create_index(struct dso *dso)
{
	(void)dso;
	return xnew(struct function_index);
}

static void destroy_index(void *value)
{
	clear_index(value);
	free(value);
}

const struct symbol *dso_known_function_at(struct dso *dso, uint64_t address)
{
	struct elf_names *names = dso_part(dso, PART_NAMES, create_names, destroy_names);

	HOLD(&dso->parts[PART_NAMES].lock);
	const struct symbol *symbol = symbol_tree_find(&names->tree, address);

	return symbol && *symbol->name ? symbol : NULL;
}

const char *dso_demangle(struct dso *dso, const char *symbol, enum name_form form,
			 struct buffer *name)
{
	struct function_index *index =
		dso_part(dso, PART_SYMBOL_INDEX, create_index, destroy_index);

	HOLD(&dso->parts[PART_NAMES].lock);
	return demangle_function(symbol, &index->ada, form, name);
}

const struct symbol *dso_function_at(struct dso *dso, uint64_t address)
{
	struct elf_names *names = dso_part(dso, PART_NAMES, create_names, destroy_names);
	struct function_index *index =
		dso_part(dso, PART_SYMBOL_INDEX, create_index, destroy_index);
	const struct elf_file *debug_file = dso_debug_file(dso);

	HOLD(&dso->parts[PART_NAMES].lock);
	if (elf_file_changed(dso->file))
		return symbol_tree_find(&names->tree, address);
	names->index = index;
	if (!index->loaded || index->debug_file != debug_file)
		load_index(names, debug_file);

	const struct symbol *symbol =
		symbol_tree_find(&names->tree, address) ?: name_address(names, address);

	/* The names of a file that has been truncated read as empty. */
	return symbol && *symbol->name ? symbol : NULL;
}
