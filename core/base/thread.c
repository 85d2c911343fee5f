#include "core/base/thread.h"

#include <signal.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "core/base/clock.h"

/* The demangler and libdw recurse on untrusted input, and musl gives a thread only 128 KiB. */
#define STACK_SIZE (8 * MIB)

#define RAISED_NICE (-10)

/* The least that Linux allows. A waking thread with a shorter slice preempts. */
#define SHORTEST_SLICE (100 * MICROSECOND)

struct error *thread_start(const char *name, void *(*run)(void *), void *argument,
			   struct thread *thread)
{
	static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};
	sigset_t blocked, before;
	pthread_attr_t attributes;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_SIZE);
	sigfillset(&blocked);
	for (size_t i = 0; i < ARRAY_SIZE(faults); i++)
		sigdelset(&blocked, faults[i]);
	pthread_sigmask(SIG_SETMASK, &blocked, &before);
	int code = pthread_create(&thread->handle, &attributes, run, argument);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	pthread_attr_destroy(&attributes);

	if (code)
		return error_errno(code, "cannot start the %s thread (see ulimit -u and ulimit -v)",
				   name);
	pthread_setname_np(thread->handle, name);
	thread->running = true;
	return NULL;
}

struct error *thread_start_detached(const char *name, void *(*run)(void *), void *argument)
{
	struct thread thread = {0};

	TRY(thread_start(name, run, argument, &thread));
	pthread_detach(thread.handle);
	return NULL;
}

void thread_join(struct thread *thread)
{
	if (thread->running)
		pthread_join(thread->handle, NULL);
	thread->running = false;
}

void thread_set_priority(int nice)
{
	setpriority(PRIO_PROCESS, 0, nice);
}

int thread_raise_priority(void)
{
	int before = getpriority(PRIO_PROCESS, 0);

	thread_set_priority(MIN(before, RAISED_NICE));
	return before;
}

void thread_wake_promptly(void)
{
	struct {
		uint32_t size, policy;
		uint64_t flags;
		int32_t nice;
		uint32_t priority;
		uint64_t runtime, deadline, period;
	} attr = {sizeof(attr), SCHED_OTHER, .nice = getpriority(PRIO_PROCESS, 0),
		  .runtime = SHORTEST_SLICE};

	if (sched_getscheduler(0) == SCHED_OTHER)
		syscall(SYS_sched_setattr, 0, &attr, 0);
}

void thread_run_in_real_time(void)
{
	if (sched_getscheduler(0) == SCHED_OTHER)
		pthread_setschedparam(pthread_self(), SCHED_FIFO,
				      &(struct sched_param){.sched_priority = 1});
}

void condition_init(pthread_cond_t *condition)
{
	pthread_condattr_t attributes;

	pthread_condattr_init(&attributes);
	pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
	pthread_cond_init(condition, &attributes);
	pthread_condattr_destroy(&attributes);
}

void condition_wait_until(pthread_cond_t *condition, pthread_mutex_t *mutex, uint64_t deadline)
{
	struct timespec until = to_timespec(deadline);

	pthread_cond_timedwait(condition, mutex, &until);
}
