/*
 * Processes whose command lines are known by construction.
 *   jobs COUNT PROGRAM  runs "PROGRAM job N" for each N in turn, and prints "PID N"
 *   job N               burns CPU until it is 20 ms old, or for at least 5 ms
 *   phases ROUNDS PAD   takes turns at two titles, each in a function of its own
 *   churn SECONDS PAD   four processes that never repeat a title, as long as PAD
 *   settle SECONDS PAD  it and a child set their titles, too briefly for a sample, and wait
 *   burn SECONDS ...    burns CPU
 *   crowd COUNT         so many processes, of which each runs briefly every 5 s
 */
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "workload.h"

static char *title;
static size_t title_size;

#define BURN(seconds)                                                                              \
	for (double end_ = cpu_seconds() + (seconds); cpu_seconds() < end_;)                       \
	SPIN(100000)

static void set_title(const char *text, char padding)
{
	char next[8192];
	size_t size = title_size < sizeof(next) ? title_size : sizeof(next);

	memset(next, padding, size);
	memcpy(next, text, strlen(text));
	next[size - 1] = '\0';
	memcpy(title, next, size);
}

FRAME static void reading(void)
{
	set_title("server reading", 0);
	BURN(0.4);
}

FRAME static void writing(void)
{
	set_title("server writing", 0);
	BURN(0.4);
}

static void run_jobs(long count, const char *program)
{
	for (long job = 0; job < count; job++) {
		char number[24];

		snprintf(number, sizeof(number), "%ld", job);

		pid_t pid = fork();

		if (!pid)
			_exit(execl(program, "worker", "job", number, NULL));
		printf("%d %ld\n", pid, job);
		waitpid(pid, NULL, 0);
	}
}

FRAME static void run_job(void)
{
	struct timespec start, now;

	clock_gettime(CLOCK_MONOTONIC, &start);
	BURN(0.005);
	do {
		SPIN(100000);
		clock_gettime(CLOCK_MONOTONIC, &now);
	} while ((now.tv_sec - start.tv_sec) * 1000000000 + now.tv_nsec - start.tv_nsec < 19000000);
}

static void churn(long seconds)
{
	time_t end = time(NULL) + seconds;

	for (int i = 0; i < 3 && fork() > 0; i++)
		continue;
	for (long count = 0; time(NULL) < end; count++) {
		char text[64];

		snprintf(text, sizeof(text), "server: %d request %ld ", getpid(), count);
		set_title(text, 'x');
		BURN(0.001);
		usleep(10000);
	}
}

static void settle(unsigned seconds)
{
	set_title("server: starting", 0);
	usleep(300000);
	set_title(fork() ? "server: waiting" : "server: child", 0);
	sleep(seconds);
}

static void crowd(long count)
{
	long index = 1;

	while (index < count && fork() > 0)
		index++;
	usleep((useconds_t)(index * 5000000 / count));
	for (;;) {
		SPIN(200000);
		sleep(5);
	}
}

int main(int argc, char **argv)
{
	if (argc < 3)
		return 2;

	double amount = strtod(argv[2], NULL);

	title = argv[0];
	title_size = (size_t)(strchr(argv[argc - 1], 0) - title) + 1;
	if (strcmp(argv[1], "jobs") == 0) {
		run_jobs((long)amount, argv[3]);
	} else if (strcmp(argv[1], "job") == 0) {
		run_job();
	} else if (strcmp(argv[1], "churn") == 0) {
		churn((long)amount);
	} else if (strcmp(argv[1], "settle") == 0) {
		settle((unsigned)amount);
	} else if (strcmp(argv[1], "crowd") == 0) {
		crowd((long)amount);
	} else if (strcmp(argv[1], "burn") == 0) {
		BURN(amount);
	} else {
		for (long round = 0; round < (long)amount; round++) {
			reading();
			writing();
		}
	}
	while (wait(NULL) > 0)
		continue;
	return 0;
}
