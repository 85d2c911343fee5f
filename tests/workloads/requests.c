/*
 * Serves two kinds of request, and names the one in hand in two globals, as a database does:
 * "requests SECONDS MICROSECONDS_EACH". Half of the time is a forked child's.
 */
#include <string.h>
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
		announce("read a row");
		serve_read(each);
		announce("write a row");
		serve_write(each);
		announce(NULL);
	}
}

int main(int argc, char **argv)
{
	double seconds = seconds_argument(argc, argv) / 2;
	double each = (argc > 2 ? strtod(argv[2], NULL) : 100) / 1e6;

	serve(seconds, each);
	if (fork() == 0)
		serve(seconds, each);
	wait(NULL);
	return 0;
}
