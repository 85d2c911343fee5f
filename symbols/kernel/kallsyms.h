/* Names kernel code, with modules and BPF programs, from /proc/kallsyms. Thread-safe. */
#pragma once

#include "core/base/notices.h"
#include "symbols/elf/symbol_tree.h"
#include "symbols/files/mapping_info.h"

#define KERNEL_SYMBOL_LIST "/proc/kallsyms"

struct kernel;

/* It reads nothing until the first lookup. `kallsyms` is the path of the list, and is borrowed. */
never_null struct kernel *kernel_create(const char *kallsyms, bool offline);
void kernel_destroy(struct kernel *kernel);

/* Returns the running kernel's build id. */
struct build_id kernel_build_id(void);

/* Whether a recording's mapping is of the kernel or a module. */
bool is_kernel_mapping(const struct mapping_info *mapping);

/* Takes the recorded kernel's build id and load address, or a module's range, from a mapping. */
void kernel_add_mapping(struct kernel *kernel, const struct mapping_info *mapping);

/* Whether the recording is known to be of the running kernel. */
bool kernel_matches_recording(struct kernel *kernel);

/* Returns why the list has zeros for addresses, and the fix. */
never_null struct error *kernel_addresses_hidden(const char *kallsyms);

/* If there is no name, the symbol is `nameless`, and a notice explains why. */
struct symbol kernel_function_at(struct kernel *kernel, uint64_t address, struct notices *notices);
