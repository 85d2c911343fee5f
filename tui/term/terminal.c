#include "tui/term/terminal.h"

#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/ioctl.h>
#include <termios.h>

#include "core/base/file.h"
#include "core/base/text.h"
#include "core/base/wakeup.h"
#include "tui/term/interrupts.h"
#include "tui/term/stall_guard.h"
#include "tui/term/tty_watch.h"

/* Last, because it defines a macro for each capability's name. */
#include <term.h>
#undef wakeup

/* Presses and drags, in the SGR encoding: terminfo often offers only the old one. */
#define MOUSE_ON "\033[?1002h\033[?1006h"
#define MOUSE_OFF "\033[?1006l\033[?1002l"

/* Bracketed paste, which few terminfo entries list. A terminal without it ignores these. */
#define PASTE_ON "\033[?2004h"
#define PASTE_OFF "\033[?2004l"

static const int crash_signals[] = {SIGSEGV, SIGBUS, SIGABRT, SIGFPE, SIGILL};
static const int handled_signals[] = {SIGTSTP, SIGCONT, SIGWINCH};

/* Static, because signal handlers need it and a process has only one terminal. */
static struct {
	SCREEN *screen;
	FILE *input;
	bool mouse, paste, expects_noise;
	struct tty_watch watch;
	struct wakeup wakeup;
	atomic_bool taken;
	atomic_uint pending; /* a bit for each signal */
	struct termios modes;
	char restore_bytes[256]; /* what endwin would send */
	size_t restore_size;
	struct sigaction before[NSIG];
} tty;

void terminal_restore(void)
{
	if (!atomic_exchange(&tty.taken, false))
		return;

	/* Discarding unsent frames makes room to restore a frozen link when it recovers. */
	if (!output_has_room(STDOUT_FILENO)) {
		tcflush(STDOUT_FILENO, TCOFLUSH);
		output_resume(STDOUT_FILENO);
	}
	if (output_has_room(STDOUT_FILENO))
		file_write_all(STDOUT_FILENO, tty.restore_bytes, tty.restore_size);
	tcsetattr(STDOUT_FILENO, TCSANOW, &tty.modes);
}

/* ncurses may be in the middle of a frame, whose rest must not reach the restored terminal. */
static void on_stall(void)
{
	terminal_restore();
	output_abandon(STDOUT_FILENO);
}

static void on_crash(int number, siginfo_t *info, void *context)
{
	(void)context;
	terminal_restore();
	sigaction(number, &tty.before[number], NULL);

	/* A real fault recurs on return, which keeps its address for a core dump. */
	if (!info || info->si_code <= 0)
		raise(number);
}

static void on_signal(int number)
{
	int saved = errno;

	atomic_fetch_or(&tty.pending, 1U << number);
	wakeup_signal(&tty.wakeup);
	errno = saved;
}

static void catch_crashes(void)
{
	static char spare_stack[64 * KIB];
	struct sigaction action = {.sa_sigaction = on_crash, .sa_flags = SA_SIGINFO | SA_ONSTACK};
	stack_t stack;

	if (sigaltstack(NULL, &stack) == 0 && (stack.ss_flags & SS_DISABLE))
		sigaltstack(&(stack_t){.ss_sp = spare_stack, .ss_size = sizeof(spare_stack)}, NULL);
	for (size_t i = 0; i < ARRAY_SIZE(crash_signals); i++)
		sigaction(crash_signals[i], &action, &tty.before[crash_signals[i]]);
}

static const char *capability(const char *name)
{
	const char *text = tigetstr(name);

	return text == (char *)-1 ? NULL : text;
}

/* Defined only in a static build: pairs of terminal name and description, then NULL. */
extern const char *const built_in_terminals[] __attribute__((weak));

static bool use_built_in_description(const char *name)
{
	for (const char *const *pair = built_in_terminals; pair && *pair; pair += 2)
		if (same_text(pair[0], name))
			return setenv("TERMINFO", pair[1], true) == 0;
	return false;
}

static struct error *check_terminfo(void)
{
	const char *name = getenv("TERM"), *problem = "is unknown here";
	int found;

	if (setupterm(NULL, STDOUT_FILENO, &found) == OK ||
	    (use_built_in_description(name) && setupterm(NULL, STDOUT_FILENO, &found) == OK)) {
		problem = capability("cup") ? NULL : "cannot move its cursor";
		del_curterm(cur_term);
	}
	if (!problem)
		return NULL;
	return error_new("the terminal type '%s' %s; set TERM, for example to xterm-256color, or "
			 "use stacktop report",
			 name ?: "", problem);
}

static struct error *open_input(FILE **input)
{
	*input = isatty(STDIN_FILENO) ? stdin : fopen("/dev/tty", "re");
	return *input ? NULL : error_errno(errno, "cannot read keys from /dev/tty");
}

static void close_input(FILE *input)
{
	if (input != stdin)
		fclose(input);
}

struct error *terminal_check(void)
{
	FILE *input;

	if (!isatty(STDOUT_FILENO))
		return error_new("the screen needs a terminal; use stacktop report for text");
	TRY(check_terminfo());
	TRY(open_input(&input));
	close_input(input);
	catch_crashes();
	return NULL;
}

static int add_restore_byte(int byte)
{
	if (tty.restore_size < sizeof(tty.restore_bytes))
		tty.restore_bytes[tty.restore_size++] = (char)byte;
	return byte;
}

static void compose_restore_bytes(void)
{
	static const char *const names[] = {"sgr0", "cnorm", "rmkx", "rmcup"};

	tty.restore_size = 0;
	if (tty.mouse)
		tputs(MOUSE_OFF, 1, add_restore_byte);
	if (tty.paste)
		tputs(PASTE_OFF, 1, add_restore_byte);
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (capability(names[i]))
			tputs(capability(names[i]), 1, add_restore_byte);
}

static void send_mode(bool is_used, const char *mode)
{
	if (is_used)
		file_write_all(STDOUT_FILENO, mode, strlen(mode));
}

static void take_terminal(void)
{
	atomic_store(&tty.taken, true);
	reset_prog_mode();
	clearok(curscr, true);
	send_mode(tty.mouse, MOUSE_ON);
	send_mode(tty.paste, PASTE_ON);
}

static void release_terminal(void)
{
	if (!tty.taken)
		return;

	/* If our parent stopped first, we are in the background, and SIGTTOU would stop us. */
	sighandler_t before = signal(SIGTTOU, SIG_IGN);

	send_mode(tty.mouse, MOUSE_OFF);
	send_mode(tty.paste, PASTE_OFF);
	endwin();
	atomic_store(&tty.taken, false);
	signal(SIGTTOU, before);
}

static void catch_signal(int number, struct sigaction *before)
{
	sigaction(number, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_RESTART},
		  before);
}

static void undo_open(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(handled_signals); i++)
		sigaction(handled_signals[i], &tty.before[handled_signals[i]], NULL);
	close_input(tty.input);
	wakeup_close(&tty.wakeup);
}

struct error *terminal_open(bool mouse, bool expects_noise)
{
	TRY(open_input(&tty.input));
	TRY(wakeup_open(&tty.wakeup));

	/* Before newterm, which would otherwise install handlers of its own. */
	for (size_t i = 0; i < ARRAY_SIZE(handled_signals); i++)
		catch_signal(handled_signals[i], &tty.before[handled_signals[i]]);
	tcgetattr(STDOUT_FILENO, &tty.modes);
	tty.screen = newterm(NULL, stdout, tty.input);
	if (!tty.screen) {
		undo_open();
		return error_new("cannot set up the terminal; check TERM, or use stacktop report");
	}
	tty.mouse = mouse && capability("kmous");
	tty.paste = starts_with(capability("cup"), "\033[");
	compose_restore_bytes();
	stall_guard_set_handler(on_stall);
	tty.expects_noise = expects_noise;
	tty_watch_open(&tty.watch, STDOUT_FILENO);
	cbreak();
	noecho();
	nonl();
	leaveok(stdscr, true);
	typeahead(-1);
	curs_set(0);
	keyboard_open(tty.mouse);
	def_prog_mode();

	/* Until its first endwin, ncurses makes a system call for each move of the cursor. */
	endwin();
	take_terminal();
	terminal_refresh();
	return NULL;
}

void terminal_close(void)
{
	release_terminal();
	stall_guard_set_handler(NULL);
	delscreen(take(tty.screen));
	undo_open();
}

int terminal_input_fd(void)
{
	return fileno(tty.input);
}

int terminal_signal_fd(void)
{
	return tty.wakeup.fd;
}

static void suspend(void)
{
	release_terminal();
	keyboard_reset();
	signal(SIGTSTP, SIG_DFL);
	raise(SIGTSTP);
	catch_signal(SIGTSTP, NULL);
}

void terminal_handle_signals(void)
{
	struct winsize size;

	wakeup_clear(&tty.wakeup);

	unsigned pending = atomic_exchange(&tty.pending, 0);

	if (pending & 1U << SIGTSTP && !interrupts_first().time)
		suspend();

	/* If killed while suspended, we are in the background: do not take the terminal. */
	if (interrupts_first().time)
		return;
	if (pending & (1U << SIGTSTP | 1U << SIGCONT))
		take_terminal();
	if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row && size.ws_col)
		resize_term(size.ws_row, size.ws_col);
	clearok(curscr, true);
}

int terminal_noise_fd(void)
{
	return tty.watch.fd;
}

bool terminal_read_noise(void)
{
	return tty_watch_read(&tty.watch);
}

static void repaint(void)
{
	/* Other output may have changed these too. Unlike a refresh, they go through stdio. */
	static const char *const names[] = {"sgr0", "civis", "smkx"};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (capability(names[i]))
			putp(capability(names[i]));
	mvcur(-1, -1, 0, 0);
	fflush(stdout);
	send_mode(tty.mouse, MOUSE_ON);
	send_mode(tty.paste, PASTE_ON);
	redrawwin(stdscr);
}

void terminal_refresh(void)
{
	/* After endwin, the cursor is still the shell's, and the refresh writes everything. */
	if (tty_watch_needs_repaint(&tty.watch, tty.expects_noise) && !isendwin())
		repaint();
	refresh();
	tty_watch_drawn(&tty.watch);
}
