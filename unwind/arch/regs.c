#include "unwind/arch/regs.h"

#include <asm/perf_regs.h>

/* The kernel's number for each register, in the order of their DWARF numbers. */
static unsigned perf_number(unsigned number)
{
#if defined(__x86_64__)
	static const uint8_t numbers[ARCH_REG_COUNT] = {
		PERF_REG_X86_AX,  PERF_REG_X86_DX,  PERF_REG_X86_CX,  PERF_REG_X86_BX,
		PERF_REG_X86_SI,  PERF_REG_X86_DI,  PERF_REG_X86_BP,  PERF_REG_X86_SP,
		PERF_REG_X86_R8,  PERF_REG_X86_R9,  PERF_REG_X86_R10, PERF_REG_X86_R11,
		PERF_REG_X86_R12, PERF_REG_X86_R13, PERF_REG_X86_R14, PERF_REG_X86_R15,
		PERF_REG_X86_IP,
	};

	return numbers[number];
#else
	return PERF_REG_ARM64_X0 + number;
#endif
}

uint64_t arch_perf_regs_mask(void)
{
	uint64_t mask = 0;

	for (unsigned number = 0; number < ARCH_REG_COUNT; number++)
		mask |= UINT64_C(1) << perf_number(number);
	return mask;
}

void arch_regs_from_perf(uint64_t mask, const void *values, bool is_32bit, struct user_regs *regs)
{
	uint64_t by_bit[64];
	const char *next = values;

	for (uint64_t left = mask; left; left &= left - 1, next += sizeof(uint64_t))
		memcpy(&by_bit[__builtin_ctzll(left)], next, sizeof(uint64_t));

	*regs = (struct user_regs){.is_32bit = is_32bit};
	for (unsigned number = 0; number < ARCH_REG_COUNT; number++)
		if (mask >> perf_number(number) & 1)
			regs_set(regs, number, by_bit[perf_number(number)]);
}
