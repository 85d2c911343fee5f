/* bad_rules SECONDS KIND: runs in a function whose frame address is an expression with no value. */
#include "tests/workloads/workload.h"

/* DW_CFA_def_cfa_expression, with its size and operations. No frame pointer leads on either. */
#define WITH_RULE(name, expression)                                                                \
	void name(long rounds);                                                                    \
	__asm__(".type " #name ", @function\n" #name ":\n"                                         \
		".cfi_startproc\n"                                                                 \
		".cfi_escape 0x0f, " expression "\n"                                               \
		"push %rbp; push $0; push $0; mov $1, %ebp\n"                                      \
		"1: dec %rdi; jnz 1b\n"                                                            \
		"add $16, %rsp; pop %rbp; ret\n"                                                   \
		".cfi_endproc\n"                                                                   \
		".size " #name ", . - " #name)

WITH_RULE(loops, "3, 0x2f, 0xfd, 0xff");			 /* skip back to itself */
WITH_RULE(divides, "7, 0x31, 0x08, 63, 0x24, 0x09, 0xff, 0x1b"); /* (1 << 63) / -1 */

int main(int argc, char **argv)
{
	while (cpu_seconds() < seconds_argument(argc, argv))
		(argc > 2 && argv[2][0] == 'l' ? loops : divides)(1000000);
	return 0;
}
