/* One long call of probed(), during which another thread calls it from 8,192 distinct stacks. */
#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

#define KEPT __attribute__((noinline, used))
#define LEVELS 13
#define PADDING 8

static sem_t entered, finished;
static volatile int calls;

KEPT void probed(int is_long);

KEPT void probed(int is_long)
{
	if (is_long) {
		sem_post(&entered);
		sem_wait(&finished);
	}
	calls++;
}

/* The two call sites give each path through the recursion a stack of its own. */
static KEPT void branch(int level)
{
	if (level == -PADDING) {
		probed(0);
	} else {
		branch(level - 1);
		calls++;
		if (level > 0)
			branch(level - 1);
	}
	if (level == 4)
		usleep(2000);
	calls++;
}

static KEPT void *long_caller(void *unused)
{
	probed(1);
	calls++;
	return unused;
}

int main(void)
{
	pthread_t thread;

	sem_init(&entered, 0, 0);
	sem_init(&finished, 0, 0);
	pthread_create(&thread, NULL, long_caller, NULL);
	sem_wait(&entered);
	branch(LEVELS);

	/* The profiler checks the size of its tables once a second. */
	sleep(2);
	sem_post(&finished);
	return pthread_join(thread, NULL);
}
