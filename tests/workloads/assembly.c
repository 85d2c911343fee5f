/*
 * assembly SECONDS KIND: main > framed > between > KIND, which is hand-written code that no unwind
 * table describes rightly. Only `framed` sets the frame pointer, so that leads past `between`.
 */
#include <string.h>
#include <sys/mman.h>

#include "tests/workloads/workload.h"

#define ROUNDS 200000

#define FUNCTION(name, code)                                                                       \
	void name(long rounds);                                                                    \
	__asm__(".text\n.p2align 4\n.globl " #name "\n.type " #name ", %function\n" #name          \
		":\n" code "\n"                                                                    \
		".size " #name ", . - " #name)

void returns_or_exits(void);
void switch_stack(void **from, void *to);
extern const char pushes_end[];
void *hidden_sp;

#if defined(__x86_64__)

#define LOOP "1: dec %rdi; jnz 1b\n"
#define SWITCH_FRAME 3 /* words, of which the last is the return address */

/* It uses rbp for data, and its locals hold a return address that is not its own. */
FUNCTION(pushes,
	 "push %rbx; push %rbp; push %r12; sub $96, %rsp\n"
	 "mov 8(%rbp), %rax; mov %rax, (%rsp); mov %rax, 8(%rsp); mov %rdi, %rbp\n" LOOP
	 "add $96, %rsp; pop %r12; pop %rbp; pop %rbx; ret\n.globl pushes_end; pushes_end:");
FUNCTION(helper, "push %rbx; xor %ebx, %ebx\n" LOOP "pop %rbx; ret");
FUNCTION(sp_in_register, "push %rbx; mov %rsp, %rbx; sub $300, %rsp; and $-256, %rsp\n"
			 "call helper; mov %rbx, %rsp; pop %rbx; ret");
FUNCTION(sp_in_frame,
	 "push %rbp; mov %rsp, %rbp; and $-64, %rsp; sub $128, %rsp\n"
	 "mov %rbp, 72(%rsp); xor %ebp, %ebp\n" LOOP "mov 72(%rsp), %rsp; pop %rbp; ret");
FUNCTION(misaligned_call, "call helper; ret");
FUNCTION(tail_call, "push %rbx; push %rbp\n" LOOP "pop %rbp; pop %rbx; jmp getpid@PLT");
FUNCTION(never_returns, "push %rbx; sub $32, %rsp; mov %rdi, %rbx\n"
			"2: mov %rbx, %rdi\n" LOOP "call returns_or_exits; jmp 2b");
FUNCTION(wrong_table, ".cfi_startproc\npush %rbx; sub $32, %rsp; mov 8(%rbp), %rax\n"
		      "mov %rax, (%rsp)\n" LOOP "add $32, %rsp; pop %rbx; ret\n.cfi_endproc");
FUNCTION(described, ".cfi_startproc\n" LOOP "ret\n.cfi_endproc");
FUNCTION(cfa_in_scratch, ".cfi_startproc\nmov %rsp, %rax\n.cfi_def_cfa_register %rax\n"
			 "sub $200, %rsp; and $-128, %rsp; call described\n"
			 "mov %rax, %rsp\n.cfi_def_cfa_register %rsp\nret\n.cfi_endproc");
FUNCTION(unknowable, "mov %rsp, hidden_sp(%rip); mov 8(%rbp), %rax; and $-64, %rsp\n"
		     "push %rax; push %rax\n" LOOP "mov hidden_sp(%rip), %rsp; ret");

/* It spins on the old stack, and then on the new. */
__asm__(".p2align 4\n.type switch_stack, %function\nswitch_stack:\n"
	"push %rbx; push %rbp; mov $50000, %ecx\n1: dec %ecx; jnz 1b\n"
	"mov %rsp, (%rdi); mov %rsi, %rsp; mov $50000, %ecx\n1: dec %ecx; jnz 1b\n"
	"pop %rbp; pop %rbx; ret\n.size switch_stack, . - switch_stack");

#else

#define LOOP "1: subs x0, x0, #1; b.ne 1b\n"
#define SWITCH_FRAME 2

FUNCTION(pushes, "stp x19, x29, [sp, #-32]!; str x30, [sp, #16]; sub sp, sp, #96\n"
		 "ldr x30, [x29, #8]; stp x30, x30, [sp]; mov x29, x0\n" LOOP
		 "add sp, sp, #96; ldr x30, [sp, #16]; ldp x19, x29, [sp], #32; ret\n.globl "
		 "pushes_end; pushes_end:");
FUNCTION(helper, "str x19, [sp, #-16]!; mov x19, #0\n" LOOP "ldr x19, [sp], #16; ret");
FUNCTION(sp_in_register, "stp x19, x30, [sp, #-16]!; mov x19, sp; sub x9, sp, #300\n"
			 "and sp, x9, #-256; bl helper; mov sp, x19; ldp x19, x30, [sp], #16; ret");
FUNCTION(sp_in_frame, "mov x9, sp; sub x10, sp, #128; and sp, x10, #-64; str x9, [sp, #72]\n"
		      "mov x9, #0\n" LOOP "ldr x9, [sp, #72]; mov sp, x9; ret");
FUNCTION(misaligned_call, "mov x9, x30; bl helper; ret x9");
FUNCTION(tail_call, "stp x19, x30, [sp, #-16]!\n" LOOP "ldp x19, x30, [sp], #16; b getpid");
FUNCTION(never_returns, "stp x19, x30, [sp, #-48]!; mov x19, x0\n"
			"2: mov x0, x19\n" LOOP "bl returns_or_exits; b 2b");
FUNCTION(wrong_table, ".cfi_startproc\nstp x19, x30, [sp, #-48]!; ldr x30, [x29, #8]\n" LOOP
		      "ldp x19, x30, [sp], #48; ret\n.cfi_endproc");
FUNCTION(described, ".cfi_startproc\n" LOOP "ret\n.cfi_endproc");
FUNCTION(cfa_in_scratch, ".cfi_startproc\nmov x9, sp\n.cfi_def_cfa_register x9\n"
			 "str x30, [sp, #-16]!\n.cfi_offset x30, -16\n"
			 "sub x10, sp, #200; and sp, x10, #-128; bl described\n"
			 "ldr x30, [x9, #-16]\n.cfi_restore x30\n"
			 "mov sp, x9\n.cfi_def_cfa_register sp\nret\n.cfi_endproc");
FUNCTION(unknowable, "adrp x9, hidden_sp; str x30, [x9, :lo12:hidden_sp]; ldr x30, [x29, #8]\n" LOOP
		     "adrp x9, hidden_sp; ldr x30, [x9, :lo12:hidden_sp]; ret");

__asm__(".p2align 4\n.type switch_stack, %function\nswitch_stack:\n"
	"stp x29, x30, [sp, #-16]!; mov x9, #50000\n1: subs x9, x9, #1; b.ne 1b\n"
	"mov x9, sp; str x9, [x0]; mov sp, x1; mov x9, #50000\n1: subs x9, x9, #1; b.ne 1b\n"
	"ldp x29, x9, [sp], #16; mov x30, #0; ret x9\n.size switch_stack, . - switch_stack");

#endif

static double seconds;
static void *main_sp, *fiber_sp;

FRAME void returns_or_exits(void)
{
	if (cpu_seconds() > seconds)
		exit(0);
}

static FRAME void fiber(void)
{
	for (;;)
		switch_stack(&fiber_sp, main_sp);
}

/* The fiber's stack is just above ours, so that a copy of ours includes it. */
static FRAME void fibers(long rounds)
{
	_Alignas(16) void *stack[512] = {0};
	void **top = stack + 512 - (SWITCH_FRAME % 2);

	top[-1] = fiber;
	fiber_sp = top - SWITCH_FRAME;
	for (long i = 0; i < rounds / 10000; i++)
		switch_stack(&main_sp, fiber_sp);
	fiber_sp = NULL;
}

static void (*copy_of_pushes(void))(long)
{
	size_t size = (size_t)(pushes_end - (const char *)pushes);
	char *code = mmap(NULL, size, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	memcpy(code, pushes, size);
	__builtin___clear_cache(code, code + size);
	return (void (*)(long))code;
}

static FRAME void between(void (*function)(long))
{
	function(ROUNDS);
	NO_TAIL_CALL();
}

static FRAME void framed(void (*function)(long))
{
	__asm__ volatile("" : : "r"(__builtin_frame_address(0)));
	between(function);
	NO_TAIL_CALL();
}

int main(int argc, char **argv)
{
	const struct {
		const char *name;
		void (*function)(long);
	} kinds[] = {
		{"pushes", pushes},
		{"sp_in_register", sp_in_register},
		{"sp_in_frame", sp_in_frame},
		{"misaligned_call", misaligned_call},
		{"tail_call", tail_call},
		{"never_returns", never_returns},
		{"wrong_table", wrong_table},
		{"cfa_in_scratch", cfa_in_scratch},
		{"unknowable", unknowable},
		{"fibers", fibers},
		{"generated", copy_of_pushes()},
	};

	seconds = seconds_argument(argc, argv);
	for (size_t i = 0; argc > 2 && i < sizeof(kinds) / sizeof(*kinds); i++)
		while (strcmp(argv[2], kinds[i].name) == 0 && cpu_seconds() < seconds)
			framed(kinds[i].function);
	return 0;
}
