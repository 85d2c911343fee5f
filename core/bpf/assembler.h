/* Assembles and loads small BPF programs. It needs neither a BPF compiler nor libbpf. */
#pragma once

#include <linux/bpf.h>

#include "core/base/vec.h"

/* R0 holds a helper's result and R1 to R5 its arguments; calls preserve R6 to R9. */
enum {
	R0,
	R1,
	R2,
	R3,
	R4,
	R5,
	R6,
	R7,
	R8,
	R9,
	STACK_TOP
};

/* A zeroed struct is an empty program. */
struct assembly {
	VEC(struct bpf_insn) code;
};

void asm_emit(struct assembly *a, int code, int to, int from, int offset, int32_t value);

/* to = value. `kind` is 0, or a BPF_PSEUDO_ constant if the value is a map's descriptor. */
void asm_set(struct assembly *a, int to, int32_t value);
void asm_set_wide(struct assembly *a, int to, int kind, uint64_t value);

/* to = from + addend */
void asm_sum(struct assembly *a, int to, int from, int32_t addend);

/* These load and store 64 bits. */
void asm_load(struct assembly *a, int to, int base, int offset);
void asm_store(struct assembly *a, int base, int offset, int from);

void asm_call(struct assembly *a, int helper);

/* Adds the exit, loads the program and frees `a`. Returns a descriptor, or -1 with errno set. */
int asm_finish(struct assembly *a, const char *name, uint32_t type, uint32_t flags);

/* The kernel requires unused bytes to be zero, which a union initialiser does not guarantee. */
static inline union bpf_attr *bpf_attr_cleared(union bpf_attr *attr)
{
	return memset(attr, 0, sizeof(*attr));
}

int bpf_command(int command, union bpf_attr *attr);
