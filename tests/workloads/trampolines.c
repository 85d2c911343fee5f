/*
 * trampolines SECONDS MODE: calls through copies of a template in anonymous memory, as CPython does
 * with -X perf. Build it with -rdynamic and -DFORM=name, and with -DDECOY to copy other code. The
 * chain is run, py::first, evaluate, py::second, innermost. The modes are:
 *   plain     lists the copies in a perf map
 *   dump      lists them in a jitdump in the current folder, as -X perf_jit does
 *   inject    the same with unwind tables but no real code, as CPython 3.15 does (FRAMED, x86-64)
 *   unlisted  lists them nowhere
 *   renamed   lists them without the prefix py::
 *   resized   lists them with another size
 *   private   forbids reading its memory
 *   fork      runs in a child, whose copies only its parent's map lists
 *   deep      recurses through py::first, far beyond a sample's copy of the stack
 *   step      stops at each instruction of py::second, and spins in a signal handler (x86-64)
 */
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#include "tests/workloads/workload.h"

#define PAGE 65536
#define DEPTH 300

/* Assembled here, so that they do not depend on the unwinder's table of bytes. */
#define STUB(name, code)                                                                           \
	__asm__(".pushsection .rodata; .balign 4; .globl " #name "_start, " #name "_end;" #name    \
		"_start: " code "; " #name "_end: .popsection")

#ifdef __x86_64__
#define BARE "sub $8,%rsp; call *%rcx; add $8,%rsp; ret"
#define FRAMED "push %rbp; mov %rsp,%rbp; call *%rcx; pop %rbp; ret"
#define GUARDED_BARE "endbr64; " BARE
#define GUARDED_FRAMED "endbr64; " FRAMED
#else
#define BODY "stp x29, x30, [sp, -16]!; mov x29, sp; blr x3; ldp x29, x30, [sp], 16; "
#define FRAMED BODY "ret"
#define GUARDED_FRAMED "hint 34; " FRAMED
#define SIGNED_A "hint 25; " BODY "hint 29; ret"
#define SIGNED_B "hint 27; " BODY "hint 31; ret"
#endif

#ifndef FORM
#define FORM FRAMED
#endif

STUB(_Py_trampoline_func, FORM);

#ifdef DECOY
/* It has the size of BARE, and its call is at the same offset. Its return slot is further up. */
STUB(copied, "push %rbp; push %rdx; push %rdx; xchg %eax,%ebp; call *%rcx;"
	     "pop %rdx; pop %rdx; pop %rbp; nop; ret");
#else
STUB(copied, FORM);
#endif

extern const char copied_start[], copied_end[];

typedef void evaluator(long depth);
typedef void stub(long depth, long unused, void *stale, evaluator *evaluate);

static stub *first, *second;
static size_t stub_size;
static void *stale_address;
static int stepping;

#ifdef __x86_64__
#define TRAP_FLAG 0x100
#define STOP(number)                                                                               \
	static FRAME void stop_##number(void)                                                      \
	{                                                                                          \
		SPIN(1000000);                                                                     \
	}

STOP(0)
STOP(1)
STOP(2)
STOP(3)
STOP(4)
STOP(5)

/* Each instruction spins in a function of its own, so that a test can tell that all were seen. */
static FRAME void on_step(int number, siginfo_t *info, void *context)
{
	static void (*const stops[])(void) = {stop_0, stop_1, stop_2, stop_3, stop_4, stop_5};
	static unsigned seen;
	greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
	size_t offset = (uintptr_t)registers[REG_RIP] - (uintptr_t)second;

	(void)number, (void)info;
	if (offset < stub_size)
		stops[seen++]();
	if (offset == stub_size - 1) {
		seen = 0;
		registers[REG_EFL] &= ~TRAP_FLAG;
	}
}

static FRAME void on_start(int number, siginfo_t *info, void *context)
{
	(void)number, (void)info;
	((ucontext_t *)context)->uc_mcontext.gregs[REG_EFL] |= TRAP_FLAG;
}

static void prepare_stepping(void)
{
	sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = on_step, .sa_flags = SA_SIGINFO},
		  NULL);
	sigaction(SIGUSR1, &(struct sigaction){.sa_sigaction = on_start, .sa_flags = SA_SIGINFO},
		  NULL);
}
#else
static void prepare_stepping(void)
{
	exit(2);
}
#endif

static FRAME void innermost(long rounds)
{
	SPIN(rounds);
}

static FRAME void evaluate(long depth)
{
	volatile char locals[200];

	locals[0] = 0;
	if (depth) {
		first(depth - 1, 0, stale_address, evaluate);
	} else if (stepping) {
		raise(SIGUSR1);
		second(0, 0, stale_address, innermost);
	} else {
		for (int i = 0; i < 100000; i++)
			second(2, 0, stale_address, innermost);
	}
	locals[1] = locals[0];
}

#ifdef VIA_RBX
/* Calls its last argument. Its CFA depends on rbx, which the trampoline must hand up unchanged. */
void via_rbx(long depth, long unused, void *stale, evaluator *evaluate, stub *callee);
__asm__(".pushsection .text; .type via_rbx, @function; via_rbx: .cfi_startproc;"
	"push %rbx; .cfi_def_cfa_offset 16; .cfi_offset %rbx, -16;"
	"mov %rsp, %rbx; .cfi_def_cfa_register %rbx; call *%r8;"
	"pop %rbx; .cfi_def_cfa %rsp, 8; ret;"
	".cfi_endproc; .size via_rbx, . - via_rbx; .popsection");
#define CALL_FIRST(...) via_rbx(__VA_ARGS__, first)
#else
#define CALL_FIRST first
#endif

/* Its array has a variable size, so stepping this frame needs the right frame pointer. */
static FRAME void run(double seconds, long depth)
{
	volatile char locals[depth + 1];

	locals[0] = 0;
	while (cpu_seconds() < seconds)
		CALL_FIRST(depth, 0, stale_address, evaluate);
	locals[depth] = locals[0];
}

static FRAME void *return_address(void)
{
	return __builtin_return_address(0);
}

static stub *copy_stub(char *to)
{
	stub_size = (uintptr_t)copied_end - (uintptr_t)copied_start;
	memcpy(to, copied_start, stub_size);
	__builtin___clear_cache(to, to + stub_size);
	return (stub *)to;
}

/* The copies touch the two ends of their mapping, and what is beyond cannot be read. */
static void make_stubs(void)
{
	char *area = mmap(NULL, 3 * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (area == MAP_FAILED || mprotect(area + PAGE, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC))
		exit(1);
	first = copy_stub(area + PAGE);
	second = copy_stub(area + 2 * PAGE - stub_size);
}

static void write_map(const char *prefix, size_t size)
{
	char path[64];

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());

	FILE *map = fopen(path, "w");

	if (!map)
		exit(1);
	fprintf(map, "%lx %zx %sfirst:a.py\n", (unsigned long)first, size, prefix);
	fprintf(map, "%lx %zx %ssecond:a.py\n", (unsigned long)second, size, prefix);
	fclose(map);
}

/* The .eh_frame and .eh_frame_hdr of FRAMED, for perf inject to place just after the code. */
static void write_unwind_record(FILE *dump)
{
	static const char tables[] =
		"\x14\0\0\0\0\0\0\0\1zR\0\1\x78\x10\1\x1b\x0c\7\x08\x90\1\0\0"
		"\x1c\0\0\0\x1c\0\0\0\xd8\xff\xff\xff\x08\0\0\0"
		"\0\x41\x0e\x10\x86\2\x43\x0d\6\x43\x0c\7\x08\0\0\0"
		"\1\x1b\3\x3b\xc4\xff\xff\xff\1\0\0\0\xc0\xff\xff\xff\xe0\xff\xff\xff";
	struct {
		uint32_t kind, size;
		uint64_t time, tables_size, header_size, mapped_size;
	} record = {4, sizeof(record) + sizeof(tables) - 1, 0, sizeof(tables) - 1, 20};

	fwrite(&record, sizeof(record), 1, dump);
	fwrite(tables, sizeof(tables) - 1, 1, dump);
}

static void write_load_record(FILE *dump, stub *code, const char *name, int for_inject)
{
	static const char filler[32];
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	if (for_inject)
		write_unwind_record(dump);

	size_t name_size = strlen(name) + 1;
	struct {
		uint32_t kind, size;
		uint64_t time;
		uint32_t pid, tid;
		uint64_t address, code_address, code_size, serial;
	} record = {.size = (uint32_t)(sizeof(record) + name_size + stub_size),
		    .time = (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec,
		    .pid = (uint32_t)getpid(),
		    .tid = (uint32_t)getpid(),
		    .serial = code == second,
		    .address = (uintptr_t)code,
		    .code_address = (uintptr_t)code,
		    .code_size = stub_size};

	fwrite(&record, sizeof(record), 1, dump);
	fwrite(name, name_size, 1, dump);
	fwrite(for_inject ? filler : (const char *)code, stub_size, 1, dump);
}

static void write_dump(int for_inject)
{
	const uint32_t header[10] = {0x4a695444, 1, sizeof(header)};
	char path[64];

	snprintf(path, sizeof(path), "jit-%d.dump", getpid());

	FILE *dump = fopen(path, "w+");

	if (!dump)
		exit(1);
	fwrite(header, sizeof(header), 1, dump);
	write_load_record(dump, first, "py::first:a.py", for_inject);
	write_load_record(dump, second, "py::second:a.py", for_inject);
	fflush(dump);
	if (mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(dump), 0) == MAP_FAILED)
		exit(1);
	fclose(dump);
}

int main(int argc, char **argv)
{
	const char *mode = argv[argc - 1];

	make_stubs();
	stale_address = return_address();
	stepping = strcmp(mode, "step") == 0;
	if (stepping)
		prepare_stepping();
	if (strcmp(mode, "dump") == 0 || strcmp(mode, "inject") == 0)
		write_dump(strcmp(mode, "inject") == 0);
	else if (strcmp(mode, "unlisted") != 0)
		write_map(strcmp(mode, "renamed") == 0 ? "" : "py::",
			  stub_size + (strcmp(mode, "resized") == 0));
	if (strcmp(mode, "private") == 0)
		prctl(PR_SET_DUMPABLE, 0);
	if (strcmp(mode, "fork") == 0 && fork() > 0)
		return wait(NULL) < 0;
	run(seconds_argument(argc, argv), strcmp(mode, "deep") == 0 ? DEPTH : 0);
	return 0;
}
