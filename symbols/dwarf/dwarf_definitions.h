/*
 * The C and C++ functions that all of a file's units define. It tells which static functions have
 * one name, even if they are only inlined, and which names at one address are separate functions.
 */
#pragma once

#include "core/base/text.h"
#include "symbols/dwarf/dwarf_files.h"

struct dwarf_definitions;

/* Reads every unit. It is empty if there is too much DWARF for that, and lacks split units. */
never_null struct dwarf_definitions *dwarf_definitions_create(const struct dwarf_file *file,
							      const struct elf_file *code,
							      const atomic_bool *abandon);
void dwarf_definitions_destroy(struct dwarf_definitions *definitions);

/*
 * Appends the function's source file if it is static and another file has a function of its name.
 * False if the function is not known here.
 */
bool dwarf_definitions_label(const struct dwarf_definitions *definitions,
			     const Dwarf_Die *declaration, struct buffer *label);

/* Whether a function of that name has its code at `entry`, or has lost its own. No alias has. */
bool dwarf_definitions_may_be_at(const struct dwarf_definitions *definitions, const char *name,
				 uint64_t entry);

/* Whether a static function and another both start at the address. */
bool dwarf_definitions_overlap(const struct dwarf_definitions *definitions, uint64_t entry);
