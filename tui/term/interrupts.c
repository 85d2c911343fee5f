#include "tui/term/interrupts.h"

#include <signal.h>
#include <stdatomic.h>

#include "core/base/clock.h"
#include "core/base/wakeup.h"
#include "tui/term/stall_guard.h"

/* timeout(1) and sudo can deliver one interrupt twice. */
#define REPEAT_TIME (100 * MILLISECOND)

/* Static, because the signal handler needs it. */
static struct {
	bool for_screen;
	sigset_t caught;
	struct sigaction before[NSIG];
	struct wakeup wakeup;
	atomic_int pending;
	atomic_bool first_was_ctrl_c;
	_Atomic uint64_t first_time, last_time;
} interrupts = {.wakeup.fd = -1};

static sigset_t ending_signals(void)
{
	struct sigaction hangup;
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
		sigaddset(&signals, SIGHUP);
	return signals;
}

static void on_interrupt(int number, siginfo_t *info, void *context)
{
	int saved = errno;
	uint64_t now = clock_now();
	bool is_repeat = now < interrupts.last_time + REPEAT_TIME;
	bool is_ctrl_c = number == SIGINT && info->si_code == SI_KERNEL;

	(void)context;
	if (interrupts.for_screen || !is_ctrl_c || interrupts.first_time)
		stall_guard_start();
	if (!interrupts.first_time) {
		interrupts.first_was_ctrl_c = is_ctrl_c;
		interrupts.first_time = now;
	}
	if (!is_repeat) {
		interrupts.last_time = now;
		interrupts.pending = number;
		wakeup_signal(&interrupts.wakeup);
	}
	errno = saved;
}

void interrupts_hold(void)
{
	sigset_t signals = ending_signals();

	pthread_sigmask(SIG_BLOCK, &signals, NULL);
}

struct error *interrupts_catch(bool for_screen)
{
	struct error *error = wakeup_open(&interrupts.wakeup);
	sigset_t signals = ending_signals();

	if (for_screen)
		sigaddset(&signals, SIGQUIT);
	interrupts.for_screen = for_screen;
	interrupts.caught = signals;

	struct sigaction action = {.sa_sigaction = on_interrupt,
				   .sa_mask = signals,
				   .sa_flags = SA_SIGINFO | SA_RESTART};

	for (int number = 1; number < NSIG; number++)
		if (sigismember(&signals, number) == 1)
			sigaction(number, &action, &interrupts.before[number]);
	sigaddset(&signals, SIGALRM); /* the stall guard's, which our parent may have blocked */
	pthread_sigmask(SIG_UNBLOCK, &signals, NULL);
	return error;
}

void interrupts_release(void)
{
	for (int number = 1; number < NSIG; number++)
		if (sigismember(&interrupts.caught, number) == 1)
			sigaction(number, &interrupts.before[number], NULL);
	sigemptyset(&interrupts.caught);
	wakeup_close(&interrupts.wakeup);
}

int interrupts_fd(void)
{
	return interrupts.wakeup.fd;
}

int interrupts_take(void)
{
	wakeup_clear(&interrupts.wakeup);
	return atomic_exchange(&interrupts.pending, 0);
}

struct interrupt interrupts_first(void)
{
	return (struct interrupt){interrupts.first_time, interrupts.first_was_ctrl_c};
}
