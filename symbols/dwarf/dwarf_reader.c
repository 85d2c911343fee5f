#include "symbols/dwarf/dwarf_reader.h"

#include <dwarf.h>

#include "core/base/arena.h"
#include "core/base/search.h"
#include "symbols/dwarf/dwarf_files.h"
#include "symbols/dwarf/dwarf_scopes.h"
#include "symbols/elf/demangle.h"

#define DAMAGED "its DWARF is damaged"
#define DEEPEST_NESTING 128
#define LONGEST_ORIGIN_CHAIN 8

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
	struct dwarf_scopes scopes;
	span_list spans;
};

struct dwarf_reader {
	struct dso *dso;
	const atomic_bool *abandon;
	struct dwarf_file file;
	VEC(struct unit) units;
	span_list spans;    /* built here, as clang writes no .debug_aranges */
	struct arena texts; /* of the last result */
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

void dwarf_reader_destroy(struct dwarf_reader *reader)
{
	if (!reader)
		return;
	vec_each(unit, &reader->units) {
		dwarf_file_close(&unit->split);
		vec_free(&unit->functions);
		vec_free(&unit->scopes.list);
		vec_free(&unit->spans);
	}
	vec_free(&reader->units);
	vec_free(&reader->spans);
	dwarf_file_close(&reader->file);
	arena_free(&reader->texts);
	free(reader);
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
		    add_spans(reader, unit, &die, unit->functions.count, &unit->spans))
			vec_push(&unit->functions, die);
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
	index_functions(reader, unit, &root, 0);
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

/* Prefers a mangled name, which includes the namespaces. In C, a linkage name is only an alias. */
static const char *function_name(struct dwarf_reader *reader, const struct unit *unit,
				 Dwarf_Die die)
{
	const char *name = NULL;

	for (int i = 0; i < LONGEST_ORIGIN_CHAIN; i++) {
		const char *linkage = die_text(&die, DW_AT_linkage_name)
					      ?: die_text(&die, DW_AT_MIPS_linkage_name);
		Dwarf_Attribute origin;

		if (linkage && is_mangled(linkage))
			return linkage;
		name = name ?: die_text(&die, DW_AT_name);
		if ((!dwarf_attr(&die, DW_AT_abstract_origin, &origin) &&
		     !dwarf_attr(&die, DW_AT_specification, &origin)) ||
		    !dwarf_formref_die(&origin, &die))
			break;
	}
	return name ? dwarf_scopes_qualify(&unit->scopes, &die, name, &reader->texts) : NULL;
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
			  struct code_site *site)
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
			     struct code_site *site)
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

size_t dwarf_reader_sites(struct dwarf_reader *reader, uint64_t address,
			  struct code_site sites[INLINE_DEPTH_MAX])
{
	const struct unit_span *span = find_span(&reader->spans, address);
	size_t last = 0;

	if (!span)
		return 0;

	struct unit *unit = &reader->units.items[span->owner];

	arena_free(&reader->texts);
	if (!unit->indexed)
		index_unit(reader, unit);
	sites[0] = (struct code_site){0};
	span = find_span(&unit->spans, address);
	if (span) {
		Dwarf_Die scope = unit->functions.items[span->owner], call;

		sites[0].name = function_name(reader, unit, scope);
		for (; find_inlined(unit, &scope, address, 0, &call); scope = call) {
			place_at_call(reader, unit, &call, &sites[last]);
			if (last + 1 == INLINE_DEPTH_MAX)
				return INLINE_DEPTH_MAX;
			sites[++last] =
				(struct code_site){.name = function_name(reader, unit, call)};
		}
	}
	place_at_address(reader, unit, address, &sites[last]);
	return last + 1;
}
