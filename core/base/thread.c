#include "core/base/thread.h"

#include <signal.h>

struct error *thread_start(const char *name, void *(*run)(void *), void *argument,
			   struct thread *thread)
{
	static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};
	sigset_t blocked, before;

	sigfillset(&blocked);
	for (size_t i = 0; i < ARRAY_SIZE(faults); i++)
		sigdelset(&blocked, faults[i]);
	pthread_sigmask(SIG_SETMASK, &blocked, &before);
	int code = pthread_create(&thread->handle, NULL, run, argument);
	pthread_sigmask(SIG_SETMASK, &before, NULL);

	if (code)
		return error_errno(code, "cannot start the %s thread (see ulimit -u and ulimit -v)",
				   name);
	pthread_setname_np(thread->handle, name);
	thread->running = true;
	return NULL;
}

void thread_join(struct thread *thread)
{
	if (thread->running)
		pthread_join(thread->handle, NULL);
	thread->running = false;
}
