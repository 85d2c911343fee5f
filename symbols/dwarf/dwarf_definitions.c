#include "symbols/dwarf/dwarf_definitions.h"

#include <dwarf.h>

#include "core/base/map.h"
#include "core/base/string_pool.h"
#include "symbols/dwarf/dwarf_file_names.h"
#include "symbols/elf/elf_symbols.h"

/* Reading more would delay the first inlined frames by seconds. */
#define LARGEST_INFO (64 * MIB)
#define DEEPEST_SCOPE 32
#define SOURCES_MAX 256

/* A source file that defines a function of some name. */
struct source {
	const char *name; /* with no folder; interned */
	const char *path; /* interned; NULL for a header, whose path varies between units */
	const struct source *next;
};

struct definition {
	uint64_t key; /* a hash of its name and scope */
	const struct source *source;
	bool is_external;
};

struct dwarf_definitions {
	struct map by_entry; /* by the address of its declaration's entry: a definition */
	struct map sources;  /* by key: a list */
	struct map bodies; /* a set: hashes of a name and its code's address, or 0 if it has none */
	struct map starts; /* by address: a hash of a function there, odd if it is static */
	struct map overlaps; /* a set of addresses */
	struct string_pool texts;
	struct arena arena;
};

struct unit_scan {
	struct dwarf_definitions *definitions;
	const struct elf_file *code;
	const atomic_bool *abandon;
	file_name_list files;
	const char *path;
};

static const struct source *add_source(struct unit_scan *scan, uint64_t key, uint64_t number)
{
	struct dwarf_definitions *definitions = scan->definitions;
	const char *name = number < scan->files.count ? scan->files.items[number] : "";
	struct source source = {
		.name = string_pool_intern(&definitions->texts, name),
		.path = same_text(name, path_basename(scan->path)) ? scan->path : NULL,
		.next = map_get_pointer(&definitions->sources, key),
	};
	size_t count = 0;

	for (const struct source *known = source.next; known; known = known->next)
		if (++count > SOURCES_MAX)
			return NULL;
		else if (known->name == source.name && known->path == source.path)
			return known;
	if (!*name)
		return NULL;
	map_put_pointer(&definitions->sources, key,
			arena_copy(&definitions->arena, &source, sizeof(source)));
	return map_get_pointer(&definitions->sources, key);
}

static void add_definition(struct unit_scan *scan, Dwarf_Die *die, uint64_t key, bool is_external)
{
	struct definition definition = {
		key, add_source(scan, key, die_number(die, DW_AT_decl_file)), is_external};

	if (definition.source)
		map_put_pointer(
			&scan->definitions->by_entry, (uintptr_t)die->addr,
			arena_copy(&scan->definitions->arena, &definition, sizeof(definition)));
}

/* lld and mold give the address 0 to a function that they fold. gold gives both the same one. */
static void add_body(struct unit_scan *scan, Dwarf_Die *die)
{
	struct dwarf_definitions *definitions = scan->definitions;
	Dwarf_Die declaration = die_declaration(*die);
	const char *name = die_text(&declaration, DW_AT_name);
	Dwarf_Addr base, start = 0, end;

	if (!name || symbol_is_too_long(name))
		return;
	if (dwarf_ranges(die, 0, &base, &start, &end) <= 0 || start <= 1 ||
	    !elf_is_code(scan->code, start))
		start = 0;
	map_put(&definitions->bodies, hash_text(start, name), true);
	if (!start)
		return;

	uint64_t other = map_get(&definitions->starts, start);
	uint64_t own = hash_text(die_number(&declaration, DW_AT_decl_line), name) << 2 | 2 |
		       !dwarf_hasattr(&declaration, DW_AT_external);

	if (other && other != own && (other | own) & 1)
		map_put(&definitions->overlaps, start, true);
	map_put(&definitions->starts, start, own);
}

static void add_function(struct unit_scan *scan, Dwarf_Die *die, uint64_t scope)
{
	bool is_external = dwarf_hasattr(die, DW_AT_external);
	bool is_declaration = dwarf_hasattr(die, DW_AT_declaration);

	if (is_external && is_declaration)
		return;

	const char *name = die_text(die, DW_AT_name);

	if (name && !symbol_is_too_long(name))
		add_definition(scan, die, hash_text(scope, name), is_external);
	if (!is_declaration && !dwarf_hasattr(die, DW_AT_inline))
		add_body(scan, die);
}

/* Only a class in an anonymous namespace has methods that are private to their file. */
static void scan_scope(struct unit_scan *scan, Dwarf_Die *parent, uint64_t scope, bool is_private,
		       unsigned depth)
{
	Dwarf_Die die;

	for (int result = dwarf_child(parent, &die); result == 0 && !*scan->abandon;
	     result = dwarf_siblingof(&die, &die)) {
		int tag = dwarf_tag(&die);
		bool is_class = tag == DW_TAG_class_type || tag == DW_TAG_structure_type;

		if (tag == DW_TAG_subprogram)
			add_function(scan, &die, scope);
		if (depth == DEEPEST_SCOPE ||
		    (tag != DW_TAG_namespace && !(is_class && is_private)))
			continue;

		const char *name = die_text(&die, DW_AT_name);

		if (name ? !same_text(name, "std") && !symbol_is_too_long(name) : !is_class)
			scan_scope(scan, &die, hash_text(scope, name), is_private || !name,
				   depth + 1);
	}
}

/* An assembler gives every alias an entry of its own, and other languages have unique names. */
static bool is_c_or_cplusplus(Dwarf_Die *unit)
{
	switch (die_number(unit, DW_AT_language)) {
	case 0: /* a unit that dwz has made */
	case DW_LANG_C89:
	case DW_LANG_C:
	case DW_LANG_C99:
	case DW_LANG_C11:
	case DW_LANG_C_plus_plus:
	case DW_LANG_C_plus_plus_11:
	case DW_LANG_C_plus_plus_14:
	case 0x2a ... 0x2c: /* C++17, C++20 and C17, which older headers lack */
		return true;
	default:
		return false;
	}
}

static const char *unit_path(struct dwarf_definitions *definitions, Dwarf_Die *unit)
{
	const char *name = die_text(unit, DW_AT_name) ?: "";
	const char *folder = *name == '/' ? "" : die_text(unit, DW_AT_comp_dir) ?: "";
	autofree char *path = xasprintf("%.4096s/%.4096s", folder, name + (*name == '/'));

	return string_pool_intern(&definitions->texts, path);
}

struct dwarf_definitions *dwarf_definitions_create(const struct dwarf_file *file,
						   const struct elf_file *code,
						   const atomic_bool *abandon)
{
	struct unit_scan scan = {xnew(struct dwarf_definitions), code, abandon};
	Dwarf_CU *next = NULL;
	Dwarf_Die unit;
	uint8_t type;

	if (elf_view_bytes(file->view, ".debug_info").size > LARGEST_INFO)
		return scan.definitions;
	while (!*abandon &&
	       dwarf_get_units(file->dwarf, next, &next, NULL, &type, &unit, NULL) == 0 &&
	       unit.addr) {
		if ((type != DW_UT_compile && type != DW_UT_partial) || !is_c_or_cplusplus(&unit))
			continue;
		dwarf_read_file_names(file, &unit, &scan.files);
		scan.path = unit_path(scan.definitions, &unit);
		scan_scope(&scan, &unit, 0, false, 0);
	}
	vec_free(&scan.files);
	return scan.definitions;
}

void dwarf_definitions_destroy(struct dwarf_definitions *definitions)
{
	if (!definitions)
		return;
	map_free(&definitions->by_entry);
	map_free(&definitions->sources);
	map_free(&definitions->bodies);
	map_free(&definitions->starts);
	map_free(&definitions->overlaps);
	string_pool_free(&definitions->texts);
	arena_free(&definitions->arena);
	free(definitions);
}

/* The fewest last parts of a path that differ from the other's. */
static const char *distinct_tail(const char *path, const char *other)
{
	const char *tail = path + strlen(path), *theirs = other + strlen(other);

	while (tail > path && theirs > other && tail[-1] == theirs[-1])
		tail--, theirs--;
	tail -= tail > path;
	while (tail > path && tail[-1] != '/')
		tail--;
	return tail + (*tail == '/');
}

bool dwarf_definitions_label(const struct dwarf_definitions *definitions,
			     const Dwarf_Die *declaration, struct buffer *label)
{
	const struct definition *definition =
		map_get_pointer(&definitions->by_entry, (uintptr_t)declaration->addr);
	const char *longest = "";

	if (!definition || definition->is_external)
		return definition;

	const struct source *own = definition->source;

	for (const struct source *other = map_get_pointer(&definitions->sources, definition->key);
	     other; other = other->next) {
		const char *text = other->name != own->name ? own->name
				   : other != own && other->path && own->path
					   ? distinct_tail(own->path, other->path)
					   : "";

		longest = strlen(text) > strlen(longest) ? text : longest;
	}
	buffer_add_text(label, longest);
	return true;
}

bool dwarf_definitions_may_be_at(const struct dwarf_definitions *definitions, const char *name,
				 uint64_t entry)
{
	return map_get(&definitions->bodies, hash_text(entry, name)) ||
	       map_get(&definitions->bodies, hash_text(0, name));
}

bool dwarf_definitions_overlap(const struct dwarf_definitions *definitions, uint64_t entry)
{
	return map_get(&definitions->overlaps, entry);
}
