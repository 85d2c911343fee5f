/* Threads whose stacks are known, for stacktop dump. It prints "ready" once all have started. */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "workload.h"

pthread_mutex_t first_lock = PTHREAD_MUTEX_INITIALIZER, second_lock = PTHREAD_MUTEX_INITIALIZER;
pthread_mutex_t queue_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t both_locked;
static _Atomic int started, in_place;
static volatile int for_ever = 1;

static void arrive(const char *name)
{
	prctl(PR_SET_NAME, name);
	in_place++;
}

static void wait_for_all(void)
{
	while (in_place < started)
		usleep(1000);
}

static void start(void *(*function)(void *), const void *argument)
{
	pthread_t thread;

	started++;
	if (pthread_create(&thread, NULL, function, (void *)argument))
		exit(1);
}

static FRAME void *idle(void *name)
{
	arrive(name);
	while (for_ever)
		pause();
	return NULL;
}

static FRAME void *spin(void *name)
{
	arrive(name);
	while (for_ever)
		continue;
	return NULL;
}

static FRAME void *lock_both(void *first)
{
	pthread_mutex_lock(first);
	pthread_barrier_wait(&both_locked);
	arrive(first == &first_lock ? "left" : "right");
	pthread_mutex_lock(first == &first_lock ? &second_lock : &first_lock); /* deadlocks */
	return NULL;
}

static FRAME void *hold_queue(void *name)
{
	pthread_mutex_lock(&queue_lock);
	idle(name);
	NO_TAIL_CALL();
	return NULL;
}

static FRAME void *join_queue(void *name)
{
	arrive(name);
	pthread_mutex_lock(&queue_lock);
	return NULL;
}

static FRAME void *take_turns(void *name)
{
	arrive(name);
	while (for_ever) {
		pthread_mutex_lock(&queue_lock);
		usleep(2000);
		pthread_mutex_unlock(&queue_lock);
		usleep(100);
	}
	return NULL;
}

static FRAME void descend(int depth, void *(*leaf)(void *), void *name)
{
	volatile char padding[200];

	padding[0] = 0;
	if (depth > 1)
		descend(depth - 1, leaf, name);
	else
		leaf(name);
	(void)padding[0];
}

static FRAME void *deep_idle(void *name)
{
	descend(2000, idle, name);
	return NULL;
}

static FRAME void *deep_spin(void *name)
{
	descend(2000, spin, name);
	return NULL;
}

static FRAME void *read_zeros(void *name)
{
	static char zeros[256 << 20];
	int fd = open("/dev/zero", O_RDONLY);

	arrive(name);
	while (read(fd, zeros, sizeof(zeros)) > 0)
		continue;
	return NULL;
}

static FRAME void *wait_in_vfork(void *name)
{
	arrive(name);
	if (!vfork()) { /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */
		prctl(PR_SET_PDEATHSIG, SIGKILL); /* NOLINT(clang-analyzer-unix.Vfork) */
		while (for_ever)
			pause();
	}
	return NULL;
}

static FRAME void *spin_a_while(void *unused)
{
	SPIN(1000000);
	return unused;
}

static FRAME void *nap_a_while(void *unused)
{
	usleep(300);
	return unused;
}

static FRAME void to_spin(void)
{
	descend(2000, spin_a_while, NULL);
	NO_TAIL_CALL();
}

static FRAME void to_nap(void)
{
	descend(2000, nap_a_while, NULL);
	NO_TAIL_CALL();
}

/* Its two stacks differ only at their ends, which are further apart than any copy is long. */
static FRAME void *alternate(void *name)
{
	arrive(name);
	while (for_ever) {
		to_spin();
		to_nap();
	}
	return NULL;
}

static void start_locks(void)
{
	pthread_barrier_init(&both_locked, NULL, 2);
	start(idle, "\033[2J\"a\nb\377");
	start(hold_queue, "holder");
	wait_for_all();
	for (int i = 0; i < 3; i++)
		start(join_queue, "queued");
	start(lock_both, &first_lock);
	start(lock_both, &second_lock);
	start(spin, "spinner");
}

/* Each argument adds threads: a number of idle ones, or a scene. */
int main(int argc, char **argv)
{
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	for (char **word = argv + 1; word < argv + argc; word++) {
		for (long count = strtol(*word, NULL, 10); count > 0; count--)
			start(idle, "idle");
		if (!strcmp(*word, "locks"))
			start_locks();
		for (int i = 0; i < 4 && !strcmp(*word, "turns"); i++)
			start(take_turns, *word);
		if (!strcmp(*word, "deep-idle"))
			start(deep_idle, *word);
		if (!strcmp(*word, "deep-spin"))
			start(deep_spin, *word);
		if (!strcmp(*word, "spin"))
			start(spin, *word);
		if (!strcmp(*word, "kernel"))
			start(read_zeros, *word);
		if (!strcmp(*word, "alternate"))
			start(alternate, *word);
		if (!strcmp(*word, "vfork"))
			start(wait_in_vfork, *word);
		if (!strcmp(*word, "zombie") && !fork())
			_exit(0);
	}
	wait_for_all();
	puts("ready");
	fflush(stdout);
	while (for_ever)
		pause();
	return 0;
}
