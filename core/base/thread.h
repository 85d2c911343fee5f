/* Threads and scope-bound locks. */
#pragma once

#include <pthread.h>

#include "core/base/error.h"

struct thread {
	pthread_t handle;
	bool running;
};

/* The thread blocks every signal but faults, so that the main thread handles them all. */
must_check struct error *thread_start(const char *name, void *(*run)(void *), void *argument,
				      struct thread *thread);

/* For a thread that may block for ever, so that nothing can wait for its end. */
must_check struct error *thread_start_detached(const char *name, void *(*run)(void *),
					       void *argument);

/* Does nothing for a thread that never started, or has been joined. */
void thread_join(struct thread *thread);

/* Both act on the calling thread, if that is permitted. The first returns its earlier nice. */
int thread_raise_priority(void);
void thread_set_priority(int nice);

/* Asks that the calling thread preempt others when it wakes. Linux honours that from 6.12. */
void thread_wake_promptly(void);

/* Makes the calling thread run before all ordinary ones, if that is allowed. */
void thread_run_in_real_time(void);

/* Initialises a condition variable whose deadlines are clock_now times. */
void condition_init(pthread_cond_t *condition);

/* As pthread_cond_wait, but returns at the deadline. */
void condition_wait_until(pthread_cond_t *condition, pthread_mutex_t *mutex, uint64_t deadline);

static inline void unlock_mutex(pthread_mutex_t **mutex)
{
	pthread_mutex_unlock(*mutex);
}

/* Holds the mutex until the end of the enclosing block. */
#define HOLD(mutex)                                                                                \
	cleanup(unlock_mutex) pthread_mutex_t *held_ = (pthread_mutex_lock(mutex), (mutex))
