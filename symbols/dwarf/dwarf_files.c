#include "symbols/dwarf/dwarf_files.h"

#include <dwarf.h>

#include "symbols/dso/debug_files.h"

#define COLUMNS_MAX 16

const char *die_text(Dwarf_Die *die, unsigned attribute)
{
	Dwarf_Attribute found;

	return dwarf_formstring(dwarf_attr(die, attribute, &found));
}

uint64_t die_number(Dwarf_Die *die, unsigned attribute)
{
	Dwarf_Attribute found;
	Dwarf_Word number;

	return dwarf_formudata(dwarf_attr(die, attribute, &found), &number) == 0 ? number : 0;
}

bool die_to_origin(Dwarf_Die *die)
{
	Dwarf_Attribute link;
	Dwarf_Die origin;

	if ((!dwarf_attr(die, DW_AT_abstract_origin, &link) &&
	     !dwarf_attr(die, DW_AT_specification, &link)) ||
	    !dwarf_formref_die(&link, &origin))
		return false;
	*die = origin;
	return true;
}

Dwarf_Die die_declaration(Dwarf_Die die)
{
	for (int i = 0; i < LONGEST_ORIGIN_CHAIN && die_to_origin(&die); i++)
		continue;
	return die;
}

/* Adds only the sections that names and lines need. Variable locations are large, and unused. */
static struct error *add_sections(struct elf_view *view, const char *suffix,
				  const atomic_bool *abandon)
{
	static const char *const names[] = {"info",	"abbrev", "str",    "str_offsets", "line",
					    "line_str", "addr",	  "ranges", "rnglists"};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		autofree char *name = xasprintf("%s%s", names[i], suffix);

		TRY(elf_view_add_debug(view, name, abandon));
	}
	return NULL;
}

static struct error *begin(struct dwarf_file *file)
{
	Elf *elf = elf_view_finish(file->view);

	if (!elf)
		return error_new("too little memory to read it");
	file->dwarf = dwarf_begin_elf(elf, DWARF_C_READ, NULL);
	return file->dwarf ? NULL : error_new("its DWARF is damaged");
}

static struct error *open_plain(const struct elf_file *elf, const atomic_bool *abandon,
				struct dwarf_file *file)
{
	file->view = elf_view_create(elf);
	TRY(add_sections(file->view, "", abandon));
	return begin(file);
}

static struct error *open_shared(struct dso *dso, const struct elf_file *elf,
				 struct downloader *downloader, const atomic_bool *abandon,
				 struct dwarf_file *file)
{
	const struct elf_section *link = elf_section_named(elf, ".gnu_debugaltlink");

	if (!link)
		return NULL;

	struct reader bytes = link->bytes;
	autofree char *name = xstrndup(reader_string(&bytes), PATH_MAX);
	autofree char *path = path_beside(elf->path, name);
	struct build_id id = build_id_from_bytes(bytes);
	struct dwarf_file *shared = file->shared = xnew(struct dwarf_file);

	shared->owned = debug_file_by_id(dso, &id, path);
	if (!shared->owned && id.size && download_possible())
		shared->owned = downloader_fetch(downloader, &id, dso->identity.name);
	if (!shared->owned)
		return error_new("part of its DWARF is in %s, which is not there", name);

	/* libdw refuses a file that has only strings, unless it sees some other section too. */
	shared->view = elf_view_create(shared->owned);
	TRY(add_sections(shared->view, "", abandon));
	elf_view_add(shared->view, ".debug_frame", reader_over("\0\0\0", 4));
	TRY(begin(shared));
	dwarf_setalt(file->dwarf, shared->dwarf);
	return NULL;
}

bool dwarf_file_open(struct dso *dso, struct downloader *downloader, const atomic_bool *abandon,
		     struct dwarf_file *file)
{
	const struct elf_file *elf = dso_file_with(dso, "info");

	if (!elf)
		return false;

	struct error *error =
		open_plain(elf, abandon, file) ?: open_shared(dso, elf, downloader, abandon, file);

	if (*abandon)
		error_destroy(take(error));
	dso_set_problem(dso, error_context(error, "%s", elf == dso->file ? "DWARF" : elf->path));
	return file->dwarf;
}

static uint64_t unit_id(Dwarf_CU *unit)
{
	uint64_t id = 0;

	dwarf_cu_info(unit, NULL, NULL, NULL, NULL, &id, NULL, NULL);
	return id;
}

/* A split unit's addresses are in the parent file, so add that section from the unit's base on. */
static void add_parent_section(const struct dwarf_file *parent, const char *name, uint64_t base,
			       struct elf_view *view)
{
	autofree char *split_name = xasprintf("%s.dwo", name);

	elf_view_add(view, split_name, reader_from(elf_view_bytes(parent->view, name), base));
}

static struct error *find_split_unit(const struct dwarf_file *parent, Dwarf_Die *skeleton,
				     struct dwarf_file *file, Dwarf_Die *unit)
{
	uint64_t addresses =
		die_number(skeleton, DW_AT_addr_base) ?: die_number(skeleton, DW_AT_GNU_addr_base);

	add_parent_section(parent, ".debug_addr", addresses, file->view);
	add_parent_section(parent, ".debug_ranges", die_number(skeleton, DW_AT_GNU_ranges_base),
			   file->view);
	TRY(begin(file));
	for (Dwarf_CU *next = NULL;
	     dwarf_get_units(file->dwarf, next, &next, NULL, NULL, unit, NULL) == 0;)
		if (unit_id(next) == unit_id(skeleton->cu))
			return NULL;
	return error_new("it is from another build");
}

/* The layout is in section 7.3.5 of DWARF 5; version 2 is the GNU form that came before it. */
static const char *column_section(uint32_t column, uint16_t version)
{
	static const char *const names[] = {
		[1] = ".debug_info.dwo",
		[3] = ".debug_abbrev.dwo",
		[6] = ".debug_str_offsets.dwo",
		[8] = ".debug_rnglists.dwo",
	};

	return column < ARRAY_SIZE(names) && (column != 8 || version >= 5) ? names[column] : NULL;
}

/* Rows count from 1. */
static uint32_t find_row(struct reader *index, uint64_t slot_count, uint64_t unit_id)
{
	struct reader ids = reader_part(index, slot_count * sizeof(uint64_t));
	struct reader rows = reader_part(index, slot_count * sizeof(uint32_t));

	while (reader_left(&ids)) {
		uint32_t row = reader_u32(&rows);

		if (reader_u64(&ids) == unit_id)
			return row;
	}
	return 0;
}

/*
 * A .dwp file packs a program's .dwo files. Older libdw cannot read one, so this adds one unit's
 * part of each section to `unit`. False if the unit is not there.
 */
static bool dwarf_package_add_unit(const struct elf_view *package, uint64_t unit_id,
				   struct elf_view *unit)
{
	struct reader index = elf_view_bytes(package, ".debug_cu_index");
	uint16_t version = (uint16_t)reader_u32(&index);
	uint64_t column_count = reader_u32(&index), row_count = reader_u32(&index);
	uint64_t row = find_row(&index, reader_u32(&index), unit_id);
	uint64_t row_size = column_count * sizeof(uint32_t);

	if (!row || row > row_count || column_count > COLUMNS_MAX)
		return false;

	struct reader columns = reader_part(&index, row_size);
	struct reader offsets = reader_part(&index, row_count * row_size);
	struct reader sizes = reader_part(&index, row_count * row_size);

	reader_skip(&offsets, (row - 1) * row_size);
	reader_skip(&sizes, (row - 1) * row_size);
	while (reader_left(&columns)) {
		const char *name = column_section(reader_u32(&columns), version);
		struct reader rest =
			reader_from(elf_view_bytes(package, name), reader_u32(&offsets));

		elf_view_add(unit, name, reader_part(&rest, reader_u32(&sizes)));
	}
	elf_view_add(unit, ".debug_str.dwo", elf_view_bytes(package, ".debug_str.dwo"));
	return !index.failed;
}

static struct dwarf_file *open_package(struct dso *dso)
{
	autofree char *path = xasprintf("%s.dwp", dso->identity.path);
	struct dwarf_file *package = xnew(struct dwarf_file);

	package->owned = debug_file_at(dso, path);
	package->view = elf_view_create(package->owned);

	struct error *error = add_sections(package->view, ".dwo", NULL)
				      ?: elf_view_add_debug(package->view, "cu_index", NULL);

	dso_set_problem(dso, error_context(error, "%s", path));
	return package;
}

static struct error *load_split_sections(struct dso *dso, struct dwarf_file *parent,
					 Dwarf_Die *skeleton, const char *as_built,
					 struct dwarf_file *file)
{
	autofree char *beside = path_beside(dso->identity.path, path_basename(as_built));

	parent->package = parent->package ?: open_package(dso);
	file->view = elf_view_create(parent->package->owned);
	if (dwarf_package_add_unit(parent->package->view, unit_id(skeleton->cu), file->view))
		return NULL;

	elf_view_destroy(file->view);
	file->owned = debug_file_at(dso, as_built) ?: debug_file_at(dso, beside);
	file->view = elf_view_create(file->owned);
	return file->owned ? add_sections(file->view, ".dwo", NULL) : error_new("it is not there");
}

bool dwarf_file_open_split(struct dso *dso, struct dwarf_file *parent, Dwarf_Die *skeleton,
			   struct dwarf_file *file, Dwarf_Die *unit)
{
	const char *name =
		die_text(skeleton, DW_AT_dwo_name) ?: die_text(skeleton, DW_AT_GNU_dwo_name) ?: "";
	autofree char *directory = xasprintf("%s/", die_text(skeleton, DW_AT_comp_dir) ?: ".");
	autofree char *as_built = path_beside(directory, name);
	struct error *error = load_split_sections(dso, parent, skeleton, as_built, file)
				      ?: find_split_unit(parent, skeleton, file, unit);
	bool opened = !error;

	dso_set_problem(dso, error_context(error, "its inlined functions are in %s", as_built));
	return opened;
}

void dwarf_file_close(struct dwarf_file *file)
{
	if (!file)
		return;
	dwarf_end(file->dwarf);
	elf_view_destroy(file->view);
	elf_file_destroy(file->owned);
	dwarf_file_close(file->shared);
	dwarf_file_close(file->package);
	free(file->shared);
	free(file->package);
}
