/* A thread's user registers, and how the kernel's samples hold them on this architecture. */
#pragma once

#include "core/base/util.h"

/* Registers are identified by their DWARF numbers. */
#if defined(__x86_64__)
enum {
	ARCH_ARG0 = 5, /* of a system call */
	ARCH_ARG1 = 4,
	ARCH_ARG2 = 1,
	ARCH_FP = 6,
	ARCH_SP = 7,
	ARCH_PC = 16,
	ARCH_REG_COUNT = 17,
};
#define ARCH_NAME "x86_64"
#elif defined(__aarch64__)
enum {
	ARCH_ARG0 = 0,
	ARCH_ARG1 = 1,
	ARCH_ARG2 = 2,
	ARCH_FP = 29,
	ARCH_LR = 30,
	ARCH_SP = 31,
	ARCH_PC = 32,
	ARCH_REG_COUNT = 33,
};
#define ARCH_NAME "aarch64"
#else
#error "stacktop runs on x86-64 and aarch64"
#endif

struct user_regs {
	uint64_t valid; /* a bit for each register whose value is known; 0 if there are none */
	bool is_32bit;
	uint64_t value[ARCH_REG_COUNT];
};

static inline void regs_set(struct user_regs *regs, unsigned number, uint64_t value)
{
	regs->value[number] = value;
	regs->valid |= UINT64_C(1) << number;
}

static inline bool regs_has(const struct user_regs *regs, unsigned number)
{
	return regs && (regs->valid >> number & 1);
}

/* For perf_event_attr.sample_regs_user. */
uint64_t arch_perf_regs_mask(void);

/* `values` holds one word, perhaps unaligned, for each bit of `mask`. */
void arch_regs_from_perf(uint64_t mask, const void *values, bool is_32bit, struct user_regs *regs);
