/* The formats are in CPython's Objects/lnotab_notes.txt and InternalDocs/code_objects.md. */
#include "core/runtime/python/python_lines.h"

#define RANGE_HAS_NO_LINE (-128)

/* An entry of LINES_LOCATIONS starts with a set bit, 4 bits of form and 3 bits of length. */
#define ENTRY_START 0x80
#define CODE_UNIT 2

enum location_form {
	FORM_ONE_LINE = 10, /* to 12: adds 0 to 2 to the line. Lower forms keep the line. */
	FORM_NO_COLUMNS = 13,
	FORM_LONG = 14,
	FORM_NO_LINE = 15,
};

static int64_t line_in_lnotab(struct reader *table, bool is_cut, int64_t line, uint32_t instruction)
{
	for (uint64_t start = 0; reader_left(table);) {
		start += reader_u8(table);
		if (start > instruction)
			return line;
		line += (int8_t)reader_u8(table);
	}
	return is_cut ? 0 : line;
}

static int64_t line_in_ranges(struct reader *table, int64_t line, uint32_t instruction)
{
	for (uint64_t end = 0; reader_left(table);) {
		end += reader_u8(table);

		int8_t change = (int8_t)reader_u8(table);

		if (change != RANGE_HAS_NO_LINE)
			line += change;
		if (end > instruction)
			return change == RANGE_HAS_NO_LINE ? 0 : line;
	}
	return 0;
}

/* Groups of 6 bits, lowest first, with 0x40 set in all but the last. Bit 0 is the sign. */
static int64_t read_signed_varint(struct reader *table)
{
	int64_t value = 0;

	for (unsigned shift = 0; shift < 32; shift += 6) {
		uint8_t byte = reader_u8(table);

		value |= (int64_t)(byte & 0x3f) << shift;
		if (!(byte & 0x40))
			return value & 1 ? -(value >> 1) : value >> 1;
	}
	reader_fail(table);
	return 0;
}

static int64_t line_in_locations(struct reader *table, int64_t line, uint32_t instruction)
{
	for (uint64_t end = 0; reader_left(table) && line == (int32_t)line;) {
		uint8_t byte = reader_u8(table), form = byte >> 3 & 15;

		if (!(byte & ENTRY_START))
			continue; /* the previous entry's columns */
		if (form == FORM_NO_COLUMNS || form == FORM_LONG)
			line += read_signed_varint(table);
		else if (form >= FORM_ONE_LINE && form < FORM_NO_COLUMNS)
			line += form - FORM_ONE_LINE;
		end += (uint64_t)((byte & 7) + 1) * CODE_UNIT;
		if (end > instruction)
			return form == FORM_NO_LINE ? 0 : line;
	}
	return 0;
}

uint32_t python_line_at(enum python_line_format format, struct reader table, uint32_t first_line,
			uint32_t instruction)
{
	bool is_cut = table.failed;
	int64_t line = 0;

	table.failed = false;
	switch (format) {
	case LINES_LNOTAB:
		line = line_in_lnotab(&table, is_cut, first_line, instruction);
		break;
	case LINES_RANGES:
		line = line_in_ranges(&table, first_line, instruction);
		break;
	case LINES_LOCATIONS:
		line = line_in_locations(&table, first_line, instruction);
		break;
	}
	return table.failed || line < 0 || line > INT32_MAX ? 0 : (uint32_t)line;
}
