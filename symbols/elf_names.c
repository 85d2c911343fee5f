#include "symbols/elf_names.h"

#include <inttypes.h>

#include "symbols/dso/debug_files.h"
#include "symbols/dso/eh_frame.h"
#include "symbols/dso/go_table.h"
#include "symbols/elf/demangle.h"
#include "symbols/elf/elf_symbols.h"
#include "symbols/elf/machine_code.h"
#include "symbols/elf/plt.h"
#include "symbols/elf/symbol_index.h"

/* It points into the files, and is freed when they are closed. */
struct function_index {
	struct symbol_index symbols;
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

static void add_entry(struct elf_names *names, uint64_t start, uint64_t size, const char *name,
		      enum symbol_rank rank)
{
	vec_push(&names->index->symbols.entries, (struct index_entry){
							 .start = start,
							 .name = name,
							 .size = (uint32_t)MIN(size, UINT32_MAX),
							 .rank = rank,
						 });
}

static void infer_name(struct elf_names *names, uint64_t start, const char *name)
{
	struct eh_frame_entry entry;

	if (eh_frame_find(dso_eh_frame(names->dso), start, &entry) && entry.start == start)
		add_entry(names, start, 0, name, RANK_INFERRED);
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

static bool add_symbols(struct elf_names *names, struct elf_symbols symbols)
{
	const struct elf_file *file = names->dso->file;

	if (symbols.damaged)
		dso_set_problem(names->dso, error_new("its symbol table is damaged"));
	for (size_t i = 0; i < symbols.count; i++) {
		struct elf_symbol symbol = elf_symbol_at(&symbols, i);

		if (!is_function(file, &symbol))
			continue;
		add_entry(names, symbol.address, symbol.size, symbol.name, rank_of(&symbol));
		if (symbol.type == STT_GNU_IFUNC)
			add_implementations(names, &symbol);
		else if (names->dso->identity.kind == DSO_VDSO)
			infer_name(names, code_jump_target(file, symbol.address, symbol.size),
				   symbol.name);
	}
	return symbols.count > 0;
}

static void load_index(struct elf_names *names, const struct elf_file *debug_file)
{
	struct dso *dso = names->dso;

	names->index->symbols.entries.count = 0;
	if (debug_file && !names->had_debug_file)
		symbol_tree_clear(&names->tree);
	names->index->complete = add_symbols(names, elf_symtab(debug_file)) ||
				 add_symbols(names, elf_symtab(dso->file)) ||
				 add_symbols(names, elf_symtab(dso_mini_debug_file(dso)));
	add_symbols(names, elf_dynsym(dso->file));
	symbol_index_sort(&names->index->symbols);
	names->index->debug_file = debug_file;
	names->index->loaded = true;
	names->had_debug_file = debug_file;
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
		demangle(stub.symbol, NAME_SHORT, &name);
	else if (stub.resolver &&
		 symbol_index_find(&names->index->symbols, stub.resolver, &match) &&
		 match.first->start == stub.resolver)
		buffer_add_text(&name, symbol_from_match(&match, &names->tree.arena)->name);
	buffer_add_text(&name, name.size ? "@plt" : "[plt]");
	return cache_symbol(names, 0, UINT64_MAX,
			    create_symbol(names, stub.start, stub.end, name.data));
}

/* A symbol with no size extends to the end of its unwind entry, or else to the next symbol. */
static const struct symbol *name_unsized(struct elf_names *names, uint64_t address,
					 struct index_match *match)
{
	const struct elf_section *section = elf_code_section_at(names->dso->file, address);
	const struct eh_frame *frame = dso_eh_frame(names->dso);
	uint64_t start = match->first->start;
	struct eh_frame_entry entry;

	if (eh_frame_find(frame, start, &entry)) {
		match->size = MIN(entry.end, match->to) - start;
	} else if (names->index->complete && section && section->address <= start &&
		   !eh_frame_find(frame, address, &entry)) {
		match->size = MIN(section->address + section->size, match->to) - start;
	}
	if (address - start >= match->size)
		return NULL;
	return cache_symbol(names, match->from, match->to,
			    symbol_from_match(match, &names->tree.arena));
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
		symbol = cache_symbol(names, match.from, match.to,
				      symbol_from_match(&match, &names->tree.arena));
	if (!symbol && matched)
		symbol = name_unsized(names, address, &match);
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
	vec_free(&((struct function_index *)value)->symbols.entries);
	free(value);
}

const struct symbol *dso_known_function_at(struct dso *dso, uint64_t address)
{
	struct elf_names *names = dso_part(dso, PART_NAMES, create_names, destroy_names);

	HOLD(&dso->parts[PART_NAMES].lock);
	const struct symbol *symbol = symbol_tree_find(&names->tree, address);

	return symbol && *symbol->name ? symbol : NULL;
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
