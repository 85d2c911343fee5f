#include "symbols/dwarf/dwarf_reader.h"

#include <dwarf.h>

#include "core/base/arena.h"
#include "core/base/map.h"
#include "core/base/search.h"
#include "symbols/dwarf/dwarf_files.h"
#include "symbols/dwarf/dwarf_scopes.h"
#include "symbols/elf/demangle.h"

#define DAMAGED "its DWARF is damaged"
#define DEEPEST_NESTING 128

/* Code that a unit or a function covers. */
struct unit_span {
	uint64_t start, end;
	size_t owner; /* a position among the units, or among the unit's functions */
};

typedef VEC(struct unit_span) span_list;

struct unit {
	Dwarf_Die die; /* the one with the line table: for split DWARF, the skeleton */
	bool indexed;
	Dwarf_Files *files;
	Dwarf_Lines *lines; /* by address */
	size_t line_count;
	struct dwarf_file split;
	uint64_t split_base;
	uint64_t discarded_end; /* the line table also has rows of discarded code, up to here */
	VEC(Dwarf_Die) functions;
	struct map outlined; /* by the address of a declaration's entry: some of its code */
	uint64_t language;
	struct dwarf_scopes scopes;
	span_list spans;
};

struct dwarf_reader {
	struct dso *dso;
	const atomic_bool *abandon;
	struct dwarf_file file;
	VEC(struct unit) units;
	span_list spans;	    /* built here, as clang writes no .debug_aranges */
	struct arena texts;	    /* of the last result */
	struct map declaring_units; /* by Dwarf_CU: units that were read only for their scopes */
	struct dwarf_definitions *definitions; /* NULL until it is needed */
};

struct range_walk {
	const struct unit *unit;
	Dwarf_Die *die;
	ptrdiff_t position;
	Dwarf_Addr base, start, end;
};

static bool next_range(struct range_walk *walk)
{
	walk->position =
		dwarf_ranges(walk->die, walk->position, &walk->base, &walk->start, &walk->end);
	if (walk->position <= 0)
		return false;

	/*
	 * libdw does not know a split unit's skeleton, so it uses 0 as the base address. That
	 * affects only a range list, and only until the list sets its own base.
	 */
	if (walk->unit->split_base && !walk->base && dwarf_hasattr(walk->die, DW_AT_ranges)) {
		walk->start += walk->unit->split_base;
		walk->end += walk->unit->split_base;
	}
	return true;
}

/* Linkers leave the ranges of the code that they discard at or near 0. */
static bool add_spans(const struct dwarf_reader *reader, struct unit *unit, Dwarf_Die *die,
		      size_t owner, span_list *spans)
{
	size_t before = spans->count;

	for (struct range_walk walk = {unit, die}; next_range(&walk);)
		if (walk.start <= 1)
			unit->discarded_end = MAX(unit->discarded_end, walk.end);
		else if (walk.start < walk.end && elf_is_code(reader->dso->file, walk.start))
			vec_push(spans, (struct unit_span){walk.start, walk.end, owner});
	return spans->count > before;
}

static int compare_spans(const void *left, const void *right)
{
	const struct unit_span *a = left, *b = right;

	return COMPARE(a->start, b->start) ?: COMPARE(b->owner, a->owner);
}

static const struct unit_span *find_span(const span_list *spans, uint64_t address)
{
	const struct unit_span *all = spans->items;
	size_t started = count_leading(at, spans->count, all[at].start <= address);

	return started && address < all[started - 1].end ? &all[started - 1] : NULL;
}

static void index_units(struct dwarf_reader *reader)
{
	struct unit unit = {0};
	Dwarf_CU *next = NULL;
	uint8_t type;
	int result;

	while (!*reader->abandon && (result = dwarf_get_units(reader->file.dwarf, next, &next, NULL,
							      &type, &unit.die, NULL)) <= 0) {
		if (result < 0 || !unit.die.addr || dwarf_tag(&unit.die) == DW_TAG_invalid) {
			dso_set_problem(reader->dso, error_new(DAMAGED));
			break;
		}

		/* libdw mistakes a DWARF 4 skeleton that has children for a split unit. */
		if ((type == DW_UT_compile || type == DW_UT_skeleton ||
		     type == DW_UT_split_compile) &&
		    add_spans(reader, &unit, &unit.die, reader->units.count, &reader->spans))
			vec_push(&reader->units, unit);
		unit.discarded_end = 0;
	}
	vec_sort(&reader->spans, compare_spans);
}

struct dwarf_reader *dwarf_reader_create(struct dso *dso, struct downloader *downloader,
					 const atomic_bool *abandon)
{
	struct dwarf_reader *reader = xnew(struct dwarf_reader);

	reader->dso = dso;
	reader->abandon = abandon;
	if (!dwarf_file_open(dso, downloader, abandon, &reader->file)) {
		dwarf_reader_destroy(reader);
		return NULL;
	}
	index_units(reader);
	return reader;
}

static void unit_free(struct unit *unit)
{
	dwarf_file_close(&unit->split);
	vec_free(&unit->functions);
	map_free(&unit->outlined);
	vec_free(&unit->scopes.list);
	vec_free(&unit->spans);
}

void dwarf_reader_destroy(struct dwarf_reader *reader)
{
	if (!reader)
		return;
	vec_each(unit, &reader->units)
		unit_free(unit);
	map_each(slot, &reader->declaring_units) {
		unit_free(slot->pointer);
		free(slot->pointer);
	}
	map_free(&reader->declaring_units);
	dwarf_definitions_destroy(reader->definitions);
	vec_free(&reader->units);
	vec_free(&reader->spans);
	dwarf_file_close(&reader->file);
	arena_free(&reader->texts);
	free(reader);
}

const struct dwarf_definitions *dwarf_reader_definitions(struct dwarf_reader *reader)
{
	if (!reader->definitions)
		reader->definitions =
			dwarf_definitions_create(&reader->file, reader->dso->file, reader->abandon);
	return reader->definitions;
}

static bool may_hold_functions(int tag)
{
	return tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_subprogram ||
	       tag == DW_TAG_lexical_block || tag == DW_TAG_class_type ||
	       tag == DW_TAG_structure_type || tag == DW_TAG_union_type ||
	       tag == DW_TAG_enumeration_type;
}

static void index_functions(struct dwarf_reader *reader, struct unit *unit, Dwarf_Die *parent,
			    unsigned depth)
{
	Dwarf_Die die;
	int result;

	for (result = dwarf_child(parent, &die); result == 0 && !*reader->abandon;
	     result = dwarf_siblingof(&die, &die)) {
		int tag = dwarf_tag(&die);

		if (tag == DW_TAG_subprogram &&
		    add_spans(reader, unit, &die, unit->functions.count, &unit->spans)) {
			vec_push(&unit->functions, die);
			map_put(&unit->outlined, (uintptr_t)die_declaration(die).addr,
				vec_last(&unit->spans).start);
		}
		if (tag == DW_TAG_subprogram)
			dwarf_scopes_add_function(&unit->scopes, &die);
		if (depth < DEEPEST_NESTING && may_hold_functions(tag)) {
			dwarf_scopes_enter(&unit->scopes, &die);
			index_functions(reader, unit, &die, depth + 1);
			dwarf_scopes_leave(&unit->scopes);
		}
	}
	if (result < 0)
		dso_set_problem(reader->dso, error_new(DAMAGED));
}

static void index_root(struct dwarf_reader *reader, struct unit *unit, Dwarf_Die *root)
{
	unit->language = die_number(root, DW_AT_language);
	unit->scopes.is_ada = unit->language == DW_LANG_Ada83 || unit->language == DW_LANG_Ada95;
	unit->scopes.is_fortran =
		unit->language == DW_LANG_Fortran90 || unit->language == DW_LANG_Fortran95 ||
		unit->language == DW_LANG_Fortran03 || unit->language == DW_LANG_Fortran08;
	index_functions(reader, unit, root, 0);
}

/* If libdw mistakes a skeleton for a split unit, it finds the line table only by its offset. */
static bool read_line_table(const struct dwarf_reader *reader, struct unit *unit)
{
	Dwarf_CU *owner = NULL;
	Dwarf_Off next;

	if (dwarf_getsrclines(&unit->die, &unit->lines, &unit->line_count) == 0)
		return dwarf_getsrcfiles(&unit->die, &unit->files, NULL) == 0;
	return dwarf_next_lines(reader->file.dwarf, die_number(&unit->die, DW_AT_stmt_list), &next,
				&owner, &unit->files, NULL, &unit->lines, &unit->line_count) == 0;
}

static void index_unit(struct dwarf_reader *reader, struct unit *unit)
{
	Dwarf_Die root = unit->die;

	unit->indexed = true;
	if (dwarf_hasattr(&root, DW_AT_stmt_list) && !read_line_table(reader, unit))
		dso_set_problem(reader->dso, error_new(DAMAGED));
	if (dwarf_hasattr(&root, DW_AT_dwo_name) || dwarf_hasattr(&root, DW_AT_GNU_dwo_name)) {
		if (!dwarf_file_open_split(reader->dso, &reader->file, &unit->die, &unit->split,
					   &root))
			return;

		Dwarf_Attribute low;

		dwarf_formaddr(dwarf_attr(&unit->die, DW_AT_low_pc, &low), &unit->split_base);
	}
	index_root(reader, unit, &root);
	vec_sort(&unit->spans, compare_spans);
}

static bool covers(const struct unit *unit, Dwarf_Die *die, uint64_t address)
{
	for (struct range_walk walk = {unit, die}; next_range(&walk);)
		if (walk.start <= address && address < walk.end)
			return true;
	return false;
}

/* Finds the call inlined directly in `scope` that has the address. Some blocks have no range. */
static bool find_inlined(const struct unit *unit, Dwarf_Die *scope, uint64_t address,
			 unsigned depth, Dwarf_Die *call)
{
	Dwarf_Die die;

	for (int result = dwarf_child(scope, &die); result == 0;
	     result = dwarf_siblingof(&die, &die)) {
		int tag = dwarf_tag(&die);

		if (tag == DW_TAG_inlined_subroutine && covers(unit, &die, address)) {
			*call = die;
			return true;
		}
		if (tag == DW_TAG_lexical_block && depth < DEEPEST_NESTING &&
		    find_inlined(unit, &die, address, depth + 1, call))
			return true;
	}
	return false;
}

/* With link-time optimization, a function is declared in another unit than has its code. */
static const char *qualified_name(struct dwarf_reader *reader, const struct unit *unit,
				  Dwarf_Die *declaration, const char *name)
{
	Dwarf_Die root;

	if (declaration->cu != unit->functions.items[0].cu &&
	    dwarf_diecu(declaration, &root, NULL, NULL)) {
		struct unit *other = map_get_pointer(&reader->declaring_units, (uintptr_t)root.cu);

		if (!other) {
			other = xnew(struct unit);
			map_put_pointer(&reader->declaring_units, (uintptr_t)root.cu, other);
			index_root(reader, other, &root);
		}
		unit = other;
	}
	return dwarf_scopes_qualify(&unit->scopes, declaration, name, &reader->texts);
}

/* A mangled name includes the namespaces. In C, a linkage name is only an alias. */
static const char *mangled_name(Dwarf_Die die)
{
	for (int i = 0; i < LONGEST_ORIGIN_CHAIN; i++) {
		const char *linkage = die_text(&die, DW_AT_linkage_name)
					      ?: die_text(&die, DW_AT_MIPS_linkage_name);

		if (linkage && is_mangled(linkage))
			return linkage;
		if (!die_to_origin(&die))
			break;
	}
	return NULL;
}

static const char *source_name(Dwarf_Die die)
{
	const char *name = die_text(&die, DW_AT_name);

	for (int i = 0; !name && i < LONGEST_ORIGIN_CHAIN && die_to_origin(&die); i++)
		name = die_text(&die, DW_AT_name);
	return name && *name ? name : NULL;
}

static bool is_in_header(const struct unit *unit, Dwarf_Die *declaration)
{
	if (declaration->cu != unit->functions.items[0].cu ||
	    !dwarf_hasattr(declaration, DW_AT_decl_file))
		return false;

	const char *path =
		dwarf_filesrc(unit->files, die_number(declaration, DW_AT_decl_file), NULL, NULL);

	return path && starts_with(strrchr(path_basename(path), '.') ?: "", ".h");
}

static struct dwarf_site describe_function(struct dwarf_reader *reader, const struct unit *unit,
					   Dwarf_Die die)
{
	Dwarf_Die declaration = die_declaration(die);
	bool is_external = dwarf_hasattr(&declaration, DW_AT_external);
	const char *name = source_name(die);
	struct dwarf_site site = {mangled_name(die)};
	autobuffer struct buffer label = {0};

	if (!name)
		return site;

	/* An external function that is not mangled is extern "C". */
	if (!site.name)
		site.name = is_external ? name : qualified_name(reader, unit, &declaration, name);
	if (unit->language == DW_LANG_Rust)
		site.closure =
			*name == '{' ? qualified_name(reader, unit, &declaration, name) : NULL;
	else if (dwarf_definitions_label(dwarf_reader_definitions(reader), &declaration, &label))
		site.label = arena_strdup(&reader->texts, buffer_text(&label));
	else if (!is_external)
		site.outlined_entry = map_get(&unit->outlined, (uintptr_t)declaration.addr);
	site.is_in_header = !site.label && !is_external && is_in_header(unit, &declaration);
	return site;
}

/* gold leaves the entries of both functions when it folds them. An assembler lists aliases so. */
static bool has_twin(const struct unit *unit, const struct unit_span *span)
{
	const Dwarf_Die *functions = unit->functions.items;

	return unit->language != DW_LANG_Mips_Assembler && span > unit->spans.items &&
	       span[-1].start == span->start && span[-1].end == span->end &&
	       die_declaration(functions[span[-1].owner]).addr !=
		       die_declaration(functions[span->owner]).addr;
}

static const char *full_path(struct dwarf_reader *reader, struct unit *unit, const char *path)
{
	const char *directory = die_text(&unit->die, DW_AT_comp_dir);

	if (!path || *path == '/' || !directory || *directory != '/')
		return path;

	autofree char *joined = xasprintf("%s/%s", directory, path);

	return arena_strdup(&reader->texts, joined);
}

static void place_at_call(struct dwarf_reader *reader, struct unit *unit, Dwarf_Die *call,
			  struct dwarf_site *site)
{
	uint64_t file = die_number(call, DW_AT_call_file);

	site->line = (uint32_t)die_number(call, DW_AT_call_line);
	if (dwarf_hasattr(call, DW_AT_call_file))
		site->file = full_path(reader, unit, dwarf_filesrc(unit->files, file, NULL, NULL));
}

static uint64_t line_start(const struct unit *unit, size_t position)
{
	Dwarf_Addr start = 0;

	dwarf_lineaddr(dwarf_onesrcline(unit->lines, position), &start);
	return start;
}

static Dwarf_Line *line_at(const struct unit *unit, uint64_t address)
{
	size_t started = count_leading(at, unit->line_count, line_start(unit, at) <= address);
	Dwarf_Line *line = started ? dwarf_onesrcline(unit->lines, started - 1) : NULL;
	bool is_past_code = true;

	dwarf_lineendsequence(line, &is_past_code);
	return is_past_code ? NULL : line;
}

static void place_at_address(struct dwarf_reader *reader, struct unit *unit, uint64_t address,
			     struct dwarf_site *site)
{
	Dwarf_Line *line = line_at(unit, address);
	int number;

	if (address < unit->discarded_end) {
		dso_set_problem(reader->dso, error_new("some lines are left out, as those of code "
						       "that the linker discarded overlap them"));
		return;
	}
	if (!line || dwarf_lineno(line, &number) != 0)
		return;
	site->line = (uint32_t)number;
	site->file = full_path(reader, unit, dwarf_linesrc(line, NULL, NULL));
}

void dwarf_reader_sites(struct dwarf_reader *reader, uint64_t address, struct dwarf_sites *sites)
{
	const struct unit_span *span = find_span(&reader->spans, address);
	struct dwarf_site *last = sites->items;

	sites->count = span != NULL;
	sites->is_shared = false;
	if (!span)
		return;

	struct unit *unit = &reader->units.items[span->owner];

	arena_free(&reader->texts);
	if (!unit->indexed)
		index_unit(reader, unit);
	*last = (struct dwarf_site){0};
	span = find_span(&unit->spans, address);
	if (span) {
		Dwarf_Die scope = unit->functions.items[span->owner], call;

		sites->is_shared = has_twin(unit, span);
		*last = describe_function(reader, unit, scope);
		for (; find_inlined(unit, &scope, address, 0, &call); scope = call) {
			place_at_call(reader, unit, &call, last);
			if (sites->count == INLINE_DEPTH_MAX)
				return;
			last = &sites->items[sites->count++];
			*last = describe_function(reader, unit, call);
		}
	}
	place_at_address(reader, unit, address, last);
}
