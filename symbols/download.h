/* Fetches debug files from the debuginfod servers in DEBUGINFOD_URLS. It can take minutes. */
#pragma once

#include <stdatomic.h>

#include "symbols/elf_file.h"

/* Whether the user has named a server. */
bool download_possible(void);

/* It leaves `file` alone, with no error, if no server has it. */
must_check struct error *download_debug_file(const struct build_id *id, const atomic_bool *abandon,
					     struct elf_file **file);
