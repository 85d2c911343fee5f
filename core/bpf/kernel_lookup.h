/*
 * Asks the running kernel to name single addresses, through a BPF program that prints one with %pS.
 * That takes microseconds, where listing every symbol in /proc/kallsyms takes 60 ms: more than
 * all the rest of a short profile. It needs privilege and Linux 5.14.
 */
#pragma once

#include "core/base/util.h"

#define KERNEL_NAME_SIZE 384

struct kernel_name {
	uint64_t start, end;
	char name[KERNEL_NAME_SIZE];
	char module[64]; /* in brackets, or "" */
};

/* The program's descriptor, or -1 where there can be none. It is attached to nothing. */
int kernel_lookup_open(void);

bool kernel_lookup(int program, uint64_t address, struct kernel_name *name);

/* From the kernel's words: "name+0x10/0x80", perhaps followed by " [module]". */
bool kernel_name_parse(const char *text, uint64_t address, struct kernel_name *name);
