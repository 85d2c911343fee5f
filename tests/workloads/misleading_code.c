/*
 * misleading_code SECONDS KIND: main > between > KIND, whose instructions suggest a frame that it
 * does not have. Where that frame's return address would be, there is one that points into
 * `stale`, which never runs. x86-64 only.
 */
#include <setjmp.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/workloads/workload.h"

#define FUNCTION(name, code)                                                                       \
	void name(void);                                                                           \
	__asm__(".text\n.globl " #name "\n.type " #name ", %function\n" #name ":\n" code "\n"      \
		".size " #name ", . - " #name)

#define LOOP "mov $200000, %edi\n1: dec %edi; jnz 1b\n"
#define STALE "lea stale_return(%rip), %rax\n"

FUNCTION(idle, "ret");
FUNCTION(stale, "push %rax; call idle\nstale_return: call *%rax\n"
		".globl indirect_return; indirect_return: pop %rax; ret");

/* Its table is right. Its last call never returns, and another function's cold part follows. */
FUNCTION(cold_part,
	 ".cfi_startproc\nsub $40, %rsp\n.cfi_def_cfa_offset 48\n" STALE
	 "mov %rax, 24(%rsp); jmp 2f\n.cfi_endproc\n"
	 ".cfi_startproc\n.cfi_def_cfa_offset 48\n2:" LOOP "call leave_cold\n.cfi_endproc\n"
	 "add $24, %rsp; ret\n"
	 "leave_cold: add $48, %rsp; ret");

static jmp_buf back;

static FRAME __attribute__((used)) void escape(void)
{
	SPIN(200000);
	longjmp(back, 1);
}

/* The arguments of a call that never returns are never popped, and a branch leads past it. */
FUNCTION(pushed_arguments, "sub $40, %rsp\n" STALE "mov %rax, 24(%rsp); test %rax, %rax; jz 2f\n"
			   "push %rax; push %rax; call escape\n2: add $40, %rsp; ret");

/* The same with zeros for a return address and a frame pointer, as at a root. */
FUNCTION(zeros, "push %rbp; sub $32, %rsp; movq $0, 16(%rsp); movq $0, 24(%rsp)\n"
		"test %rsp, %rsp; jz 2f; push %rax; push %rax; call escape\n"
		"2: add $32, %rsp; pop %rbp; ret");

/* It makes no call, so its stack is aligned as it would be for a tail call. Its loop is a case. */
FUNCTION(computed_goto, "sub $32, %rsp; lea indirect_return(%rip), %rax; mov %rax, (%rsp)\n"
			"lea 2f(%rip), %rax; jmp 3f\n2:" LOOP "lea 4f(%rip), %rax\n"
			"3: jmp *%rax\n4: add $32, %rsp; ret");

/*
 * Two versions of a generated function, which differ only far from their loop. The second's locals
 * have a stale return address where the first had its own.
 */
#define VERSION(name, size, slot)                                                                  \
	FUNCTION(name, "sub $" size ", %rsp; mov %rdi, " slot "(%rsp)\n" LOOP                      \
		       ".fill 100, 1, 0xf8; add $" size ", %rsp; ret")
VERSION(first_version, "8", "-8");
VERSION(second_version, "40", "8");

static FRAME void between(void (*function)(void))
{
	if (!setjmp(back))
		function();
	NO_TAIL_CALL();
}

static FRAME void call_version(const void *version, void *room, double until)
{
	extern const char indirect_return[];

	memcpy(room, version, 200);
	while (cpu_seconds() < until)
		((void (*)(const void *))room)(indirect_return);
}

static FRAME void replace(void *room, double until)
{
	call_version(second_version, room, until);
	NO_TAIL_CALL();
}

/* The profiler reads generated code a little after its samples, so each version stays a while. */
static FRAME void reuse_code(double seconds)
{
	void *room = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	call_version(first_version, room, seconds / 2);
	usleep(400000);
	replace(room, seconds);
	usleep(500000);
}

int main(int argc, char **argv)
{
	const struct {
		const char *name;
		void (*function)(void);
	} kinds[] = {
		{"cold_part", cold_part},
		{"pushed_arguments", pushed_arguments},
		{"zeros", zeros},
		{"computed_goto", computed_goto},
	};
	double seconds = seconds_argument(argc, argv);

	if (argc > 2 && strcmp(argv[2], "reuse_code") == 0)
		reuse_code(seconds);
	for (size_t i = 0; argc > 2 && i < sizeof(kinds) / sizeof(*kinds); i++)
		while (strcmp(argv[2], kinds[i].name) == 0 && cpu_seconds() < seconds)
			between(kinds[i].function);
	return 0;
}
