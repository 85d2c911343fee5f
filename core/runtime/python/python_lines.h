/* Decodes the tables that map CPython's bytecode to source lines. */
#pragma once

#include "core/runtime/python/python_layout.h"

/*
 * Returns the line of the instruction at that byte offset in the bytecode, or 0 if it has none or
 * lies past the table.
 *
 * Set `table.failed` if the table was cut short. LINES_LNOTAB needs that: its last line has no end,
 * so the start of a table looks like a whole one.
 */
uint32_t python_line_at(enum python_line_format format, struct reader table, uint32_t first_line,
			uint32_t instruction);
