/* frames SECONDS KIND: spends its time under one kind of unusual frame. */
#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include "tests/workloads/chain.h"

static double seconds;
static volatile sig_atomic_t handled;
static _Alignas(16) char other_stack[1 << 16];

static FRAME void handler(int number)
{
	(void)number;
	outer(seconds);
	handled = 1;
}

static FRAME void interrupted(void)
{
	while (!handled)
		continue;
}

static FRAME void run_signal(int flags)
{
	sigaltstack(&(stack_t){.ss_sp = other_stack, .ss_size = sizeof(other_stack)}, NULL);
	sigaction(SIGVTALRM, &(struct sigaction){.sa_handler = handler, .sa_flags = flags}, NULL);
	setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value.tv_usec = 1000}, NULL);
	interrupted();
	NO_TAIL_CALL();
}

static FRAME void run_plt(void)
{
	static const char *volatile text = "";

	while (cpu_seconds() < seconds)
		for (int left = 200000; left; left--)
			handled = (int)strlen(text);
}

static FRAME void run_vdso(void)
{
	struct timespec now;

	while (cpu_seconds() < seconds)
		for (int left = 10000; left; left--)
			clock_gettime(CLOCK_MONOTONIC, &now);
}

static FRAME void empty(void)
{
	NO_TAIL_CALL();
}

/* Little but pushes and pops. */
static FRAME long saves_registers(long a, long b, long c, long d, long e, long f)
{
	empty();
	__asm__ volatile("" : "+r"(a), "+r"(b), "+r"(c), "+r"(d), "+r"(e), "+r"(f));
	return a;
}

/* Its caller's frame is found through the frame pointer that it saves and restores. */
static FRAME void run_prologue(void)
{
	char *volatile room = alloca(16 + (size_t)handled);

	while (cpu_seconds() < seconds)
		for (int left = 50000; left; left--)
			saves_registers(1, 2, 3, 4, 5, (long)room);
}

static FRAME __attribute__((noreturn)) void never_returns(void)
{
	outer(seconds);
	_exit(0);
}

static FRAME void run_noreturn(void)
{
	never_returns();
}

/* With both alignment and alloca, gcc finds the frame through a saved pointer. */
static FRAME void run_realigned(void)
{
	_Alignas(64) char aligned[64];
	char *room = alloca(100 + (size_t)handled);

	__asm__ volatile("" : : "r"(aligned), "r"(room) : "memory");
	outer(seconds);
	NO_TAIL_CALL();
}

/* The child runs on the parent's stack, and the parent's return address is in a register. */
/* NOLINTBEGIN(clang-analyzer-*fork): running in the child is the point. */
static FRAME void run_vfork(void)
{
	for (int left = (int)(seconds * 4000); left; left--) {
		pid_t child = vfork();

		if (!child) {
			SPIN(1000000);
			_exit(0);
		}
		waitpid(child, NULL, 0);
	}
}
/* NOLINTEND(clang-analyzer-*fork) */

static FRAME void fiber(void)
{
	outer(seconds);
	_exit(0);
}

static FRAME void run_fiber(void)
{
	ucontext_t context;

	getcontext(&context);
	context.uc_stack = (stack_t){.ss_sp = other_stack, .ss_size = sizeof(other_stack)};
	context.uc_link = NULL;
	makecontext(&context, fiber, 0);
	setcontext(&context);
}

/* As coroutine libraries do it: a new stack, and a return address of zero. */
static FRAME void run_bare_fiber(void)
{
#ifdef __x86_64__
	__asm__ volatile("mov %0, %%rsp; push $0; jmp *%1"
#else
	__asm__ volatile("mov sp, %0; mov x16, %1; mov x30, xzr; br x16"
#endif
			 :
			 : "r"(other_stack + sizeof(other_stack)), "r"(fiber)
			 : "memory");
}

static FRAME void *thread(void *unused)
{
	outer(seconds);
	return unused;
}

int main(int argc, char **argv)
{
	const char *kind = argc > 2 ? argv[2] : "";
	pthread_t id;

	seconds = seconds_argument(argc, argv);
	if (!strcmp(kind, "signal") || !strcmp(kind, "altstack"))
		run_signal(kind[0] == 'a' ? SA_ONSTACK : 0);
	else if (!strcmp(kind, "plt"))
		run_plt();
	else if (!strcmp(kind, "vdso"))
		run_vdso();
	else if (!strcmp(kind, "prologue"))
		run_prologue();
	else if (!strcmp(kind, "noreturn"))
		run_noreturn();
	else if (!strcmp(kind, "realigned"))
		run_realigned();
	else if (!strcmp(kind, "vfork"))
		run_vfork();
	else if (!strcmp(kind, "fiber"))
		run_fiber();
	else if (!strcmp(kind, "bare-fiber"))
		run_bare_fiber();
	else if (!strcmp(kind, "thread") && !pthread_create(&id, NULL, thread, NULL))
		pthread_join(id, NULL);
	else
		return 2;
	NO_TAIL_CALL();
	return 0;
}
