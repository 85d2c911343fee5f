/*
 * Serves two kinds of request, and names the current one in two globals, as a database does:
 * "requests SECONDS MICROSECONDS_EACH". Half of the time is a forked child's. Or "requests unread":
 * every other request's name is in a page that is not present. Or "requests headless".
 */
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "workload.h"

const char *volatile current_request;
char request_name[32];

static void announce(const char *name)
{
	current_request = name;
	strncpy(request_name, name ?: "", sizeof(request_name) - 1);
	NO_TAIL_CALL();
}

#define WORK(seconds)                                                                              \
	for (double end_ = cpu_seconds() + (seconds); cpu_seconds() < end_;)                       \
	SPIN(20000)

FRAME void serve_read(double seconds)
{
	WORK(seconds);
}

FRAME void serve_write(double seconds)
{
	WORK(seconds);
	usleep(50);
	NO_TAIL_CALL();
}

FRAME void serve(double seconds, double each)
{
	while (cpu_seconds() < seconds) {
		/* A steady cycle could match the sample period, and hide one kind of request. */
		double jitter = (drand48() - 0.5) * 60e-6;

		announce("read a row");
		serve_read(each + jitter);
		announce("write a row");
		serve_write(each);
		announce(NULL);
	}
}

FRAME void serve_named(void)
{
	current_request = "named";
	getppid();
	NO_TAIL_CALL();
}

FRAME void serve_unread(const char *name)
{
	current_request = name;
	getppid();
	NO_TAIL_CALL();
}

static int alternate(void)
{
	announce("named");
	puts("ready");
	fflush(stdout);
	getchar();
	for (int i = 0; i < 40; i++) {
		const char *absent = mmap(NULL, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

		serve_named();
		serve_unread(absent);
	}
	return 0;
}

static void *serve_alone(void *unused)
{
	announce("alone");
	serve_read(60);
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	if (argc > 1 && strcmp(argv[1], "unread") == 0)
		return alternate();
	if (argc > 1 && strcmp(argv[1], "headless") == 0 &&
	    pthread_create(&thread, NULL, serve_alone, NULL) == 0)
		pthread_exit(NULL);

	double seconds = seconds_argument(argc, argv) / 2;
	double each = (argc > 2 ? strtod(argv[2], NULL) : 100) / 1e6;

	serve(seconds, each);
	if (fork() == 0)
		serve(seconds, each);
	wait(NULL);
	return 0;
}
