/* Tells identical functions that were folded into one from one function with several names. */
#pragma once

#include "symbols/elf/elf_file.h"
#include "symbols/elf/symbol_index.h"

/* Judges by the symbols alone. `shown` is the one of the match that names the code. */
enum sharing sharing_of(const struct elf_file *file, const struct index_match *match,
			const struct index_entry *shown);
