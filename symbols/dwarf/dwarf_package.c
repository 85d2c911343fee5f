#include "symbols/dwarf/dwarf_package.h"

#define MOST_COLUMNS 16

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

bool dwarf_package_add_unit(const struct elf_view *package, uint64_t unit_id, struct elf_view *unit)
{
	struct reader index = elf_view_bytes(package, ".debug_cu_index");
	uint16_t version = (uint16_t)reader_u32(&index);
	uint64_t column_count = reader_u32(&index), row_count = reader_u32(&index);
	uint64_t row = find_row(&index, reader_u32(&index), unit_id);
	uint64_t row_size = column_count * sizeof(uint32_t);

	if (!row || row > row_count || column_count > MOST_COLUMNS)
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
