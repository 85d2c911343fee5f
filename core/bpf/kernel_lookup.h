/*
 * Symbolizes one kernel address with a BPF program that prints it with %pS. That takes
 * microseconds, whereas reading /proc/kallsyms takes 60 ms. It needs privilege and Linux 5.14.
 */
#pragma once

#include "core/base/util.h"

#define KERNEL_NAME_SIZE 384

struct kernel_name {
	uint64_t start, end;
	char name[KERNEL_NAME_SIZE];
	char module[64]; /* in brackets, or "" */
};

/* Loads the program without attaching it. Returns its descriptor, or -1. */
int kernel_lookup_open(void);

bool kernel_lookup(int program, uint64_t address, struct kernel_name *name);

/* Parses the output of %pS: "name+0x10/0x80", perhaps followed by " [module]". */
bool kernel_name_parse(const char *text, uint64_t address, struct kernel_name *name);
