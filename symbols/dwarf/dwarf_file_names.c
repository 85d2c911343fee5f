#include "symbols/dwarf/dwarf_file_names.h"

#include <dwarf.h>
#include <limits.h>

#define FILES_MAX 65536

struct line_header {
	struct reader bytes, strings, line_strings;
	bool is_64_bit;
};

static void add_name(file_name_list *names, const char *path)
{
	vec_push(names, strnlen(path, PATH_MAX) < PATH_MAX ? path_basename(path) : "");
}

static const char *string_at(struct reader strings, uint64_t offset)
{
	struct reader text = reader_from(strings, offset);

	text.size = MIN(text.size, PATH_MAX);
	return reader_string(&text);
}

/* Returns "" for a value that is not text. */
static const char *read_value(struct line_header *header, uint64_t form)
{
	struct reader *bytes = &header->bytes;

	switch (form) {
	case DW_FORM_string:
		return reader_string(bytes);
	case DW_FORM_strp:
		return string_at(header->strings, reader_word(bytes, header->is_64_bit));
	case DW_FORM_line_strp:
		return string_at(header->line_strings, reader_word(bytes, header->is_64_bit));
	case DW_FORM_udata:
		reader_uleb(bytes);
		return "";
	case DW_FORM_data1:
	case DW_FORM_data2:
	case DW_FORM_data16:
		reader_skip(bytes, form == DW_FORM_data1 ? 1 : form == DW_FORM_data2 ? 2 : 16);
		return "";
	default:
		reader_fail(bytes);
		return "";
	}
}

/* Since DWARF 5, folders and files are each a table whose columns are described first. */
static void read_table(struct line_header *header, file_name_list *names)
{
	struct reader *bytes = &header->bytes;
	unsigned column_count = reader_u8(bytes);
	struct reader first_column = *bytes;

	for (unsigned i = 0; i < 2 * column_count; i++)
		reader_uleb(bytes);

	uint64_t count = reader_uleb(bytes);

	for (uint64_t row = 0; row < MIN(count, FILES_MAX) && column_count && !bytes->failed;
	     row++) {
		struct reader columns = first_column;
		const char *path = "";

		for (unsigned i = 0; i < column_count; i++) {
			uint64_t content = reader_uleb(&columns);
			const char *text = read_value(header, reader_uleb(&columns));

			path = content == DW_LNCT_path ? text : path;
		}
		add_name(names, path);
	}
}

static void read_old_lists(struct reader *bytes, file_name_list *names)
{
	while (*reader_string(bytes)) /* the folders */
		continue;
	add_name(names, "");
	for (const char *path; names->count < FILES_MAX && *(path = reader_string(bytes));) {
		add_name(names, path);
		for (int i = 0; i < 3; i++) /* its folder, time and size */
			reader_uleb(bytes);
	}
}

void dwarf_read_file_names(const struct dwarf_file *file, Dwarf_Die *unit, file_name_list *names)
{
	struct line_header header = {
		reader_from(elf_view_bytes(file->view, ".debug_line"),
			    die_number(unit, DW_AT_stmt_list)),
		elf_view_bytes(file->view, ".debug_str"),
		elf_view_bytes(file->view, ".debug_line_str"),
	};
	struct reader *bytes = &header.bytes;

	names->count = 0;
	if (!dwarf_hasattr(unit, DW_AT_stmt_list))
		return;
	header.is_64_bit = reader_u32(bytes) == UINT32_MAX;
	reader_skip(bytes, header.is_64_bit ? 8 : 0);

	uint16_t version = reader_u16(bytes);

	reader_skip(bytes, version >= 5 ? 2 : 0); /* the sizes of an address and a segment */
	*bytes = reader_part(bytes, reader_word(bytes, header.is_64_bit));
	reader_skip(bytes, version >= 4 ? 5 : 4); /* how rows are encoded */
	reader_skip(bytes, reader_u8(bytes) - 1); /* the lengths of the opcodes */
	if (version < 5)
		return read_old_lists(bytes, names);
	read_table(&header, names);
	names->count = 0;
	read_table(&header, names);
}
