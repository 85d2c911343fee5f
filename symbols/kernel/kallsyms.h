/* Names kernel code, with modules and BPF programs, from /proc/kallsyms. Any thread. */
#pragma once

#include "core/base/notices.h"
#include "symbols/elf/symbol_tree.h"
#include "symbols/files/mapping_info.h"

#define KERNEL_SYMBOL_LIST "/proc/kallsyms"

struct kernel;

/* It reads nothing until a name is wanted. `kallsyms` is the path of the list, and is borrowed. */
never_null struct kernel *kernel_create(const char *kallsyms, bool offline);
void kernel_destroy(struct kernel *kernel);

/* The running kernel's. */
struct build_id kernel_build_id(void);

/* Whether a recording's mapping is of the kernel or a module. */
bool is_kernel_mapping(const struct mapping_info *mapping);

/* Learns from such a mapping which kernel was recorded, and where it lay. */
void kernel_add_mapping(struct kernel *kernel, const struct mapping_info *mapping);

/* Whether the recording is known to be of the running kernel. */
bool kernel_is_recorded(struct kernel *kernel);

/* Why the list has zeros for addresses, and the fix. */
never_null struct error *kernel_addresses_hidden(const char *kallsyms);

/* Where there is no name, one notice says why and the symbol is nameless. */
struct symbol kernel_function_at(struct kernel *kernel, uint64_t address, struct notices *notices);
