/* The code that a CPython interpreter copies to make each trampoline of -X perf. */
#pragma once

#include "symbols/elf/elf_file.h"

/* Empty unless the file is CPython 3.12 or later. It scans all of .dynsym. */
struct reader trampoline_template(const struct elf_file *file);
