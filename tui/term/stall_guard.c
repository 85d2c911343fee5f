/*
 * Writes stay blocking, since the shell and a launched command share the terminal's O_NONBLOCK
 * flag. A timer interrupts a blocked write, which restarts on whatever its descriptor is by then.
 */
#include "tui/term/stall_guard.h"

#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/time.h>
#include <termios.h>

#include "core/base/util.h"

#define TICK_MICROSECONDS 100000
#define TICKS_TO_RESUME 2
#define TICKS_TO_ABANDON 10

static void (*_Atomic stall_handler)(void);

bool output_has_room(int fd)
{
	return RETRY(poll(&(struct pollfd){fd, POLLOUT}, 1, 0)) != 0;
}

void output_resume(int fd)
{
	pid_t foreground = tcgetpgrp(fd);

	/* Alone, TCOON undoes only TCOOFF. */
	if ((foreground < 0 || foreground == getpgrp()) && tcflow(fd, TCOOFF) == 0)
		tcflow(fd, TCOON);
}

/* The read end of a pipe takes its place, so that no file is opened under its number. */
void output_abandon(int fd)
{
	int ends[2];

	if (pipe(ends) != 0) {
		close(fd);
		return;
	}
	dup2(ends[0], fd);
	close(ends[0]);
	close(ends[1]);
}

static void on_tick(int number)
{
	static int stalled_ticks[STDERR_FILENO + 1];
	void (*on_stall)(void) = stall_handler;
	int saved = errno;

	(void)number;

	/* Results that go to a pipe or a file must be complete, however long that takes. */
	for (int fd = isatty(STDOUT_FILENO) ? STDOUT_FILENO : STDERR_FILENO; fd <= STDERR_FILENO;
	     fd++) {
		stalled_ticks[fd] = output_has_room(fd) ? 0 : stalled_ticks[fd] + 1;
		if (stalled_ticks[fd] == TICKS_TO_RESUME && fd == STDOUT_FILENO && on_stall)
			on_stall();
		else if (stalled_ticks[fd] == TICKS_TO_RESUME)
			output_resume(fd);
		else if (stalled_ticks[fd] == TICKS_TO_ABANDON)
			output_abandon(fd);
	}
	errno = saved;
}

void stall_guard_set_handler(void (*on_stall)(void))
{
	stall_handler = on_stall;
}

void stall_guard_start(void)
{
	static atomic_bool started;
	struct sigaction action = {.sa_handler = on_tick, .sa_flags = SA_RESTART};
	struct timeval tick = {.tv_usec = TICK_MICROSECONDS};

	if (atomic_exchange(&started, true))
		return;
	sigfillset(&action.sa_mask);
	sigaction(SIGALRM, &action, NULL);
	setitimer(ITIMER_REAL, &(struct itimerval){tick, tick}, NULL);
}
