/*
 * python_lines MINOR < CODES: decodes the line tables of CPython 3.MINOR. Each line of input is
 * "FIRST_LINE BYTECODE_SIZE TABLE_SIZE TABLE_IN_HEX", and each of output has every instruction's
 * line number.
 */
#include "core/runtime/python/python_lines.h"

#include "core/base/text.h"

static bool print_lines(enum python_line_format format)
{
	autobuffer struct buffer table = {0};
	unsigned first_line, code_size, table_size;
	uint8_t byte;

	if (scanf("%u %u %u", &first_line, &code_size, &table_size) != 3)
		return false;
	while (table.size < table_size && scanf("%2hhx", &byte) == 1)
		buffer_add_byte(&table, byte);
	for (uint32_t at = 0; at < code_size; at += 2)
		printf("%u ",
		       python_line_at(format, reader_over(table.data, table.size), first_line, at));
	putchar('\n');
	return true;
}

int main(int argc, char **argv)
{
	static const char description[KIB] = "xdebugpy";
	struct python_layout layout;
	bool is_free_threaded;

	if (argc != 2 || !python_layout_find((unsigned)strtoul(argv[1], NULL, 10),
					     reader_over(description, sizeof(description)), &layout,
					     &is_free_threaded)) {
		fputs("usage: python_lines MINOR < CODES\n", stderr);
		return 2;
	}
	while (print_lines(layout.line_format))
		continue;
	return 0;
}
