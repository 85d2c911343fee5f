#include "tui/term/terminal.h"

#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/ioctl.h>
#include <termios.h>

#include "core/base/file.h"
#include "core/base/text.h"
#include "core/base/wakeup.h"

/* Last, because it defines a macro for each capability's name. */
#include <term.h>
#undef wakeup

/* Presses and drags, in the SGR encoding: terminfo often offers only the old one. */
#define MOUSE_ON "\033[?1002h\033[?1006h"
#define MOUSE_OFF "\033[?1006l\033[?1002l"
#define MOUSE_REPORT (KEY_MAX + 500)
#define OLD_MOUSE_REPORT (KEY_MAX + 501)
#define MOUSE_MODIFIERS (4 | 8 | 16) /* Shift, Alt and Control */
#define SEQUENCE_WAIT_MS 25

#define ENDING_SIGNALS (1U << SIGINT | 1U << SIGTERM | 1U << SIGHUP | 1U << SIGQUIT)

static const int crash_signals[] = {SIGSEGV, SIGBUS, SIGABRT, SIGFPE, SIGILL};
static const int handled_signals[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP, SIGCONT, SIGWINCH};

/* Static, because signal handlers need it and a process has only one terminal. */
static struct {
	SCREEN *screen;
	FILE *input;
	bool mouse;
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
	file_write_all(STDOUT_FILENO, tty.restore_bytes, tty.restore_size);
	tcsetattr(STDOUT_FILENO, TCSANOW, &tty.modes);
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
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (capability(names[i]))
			tputs(capability(names[i]), 1, add_restore_byte);
}

/* Adds sequences that terminals commonly send even if their terminfo entry lacks them. */
static void define_common_keys(void)
{
	static const struct {
		const char *sequence;
		int code;
	} keys[] = {
		{"\033[A", KEY_UP},	      {"\033[B", KEY_DOWN},	 {"\033[C", KEY_RIGHT},
		{"\033[D", KEY_LEFT},	      {"\033[H", KEY_HOME},	 {"\033[F", KEY_END},
		{"\033OH", KEY_HOME},	      {"\033OF", KEY_END},	 {"\033[1~", KEY_HOME},
		{"\033[4~", KEY_END},	      {"\033[11~", KEY_F(1)},	 {"\033[12~", KEY_F(2)},
		{"\033[13~", KEY_F(3)},	      {"\033[14~", KEY_F(4)},	 {"\033[Z", KEY_BTAB},
		{"\033[1;2D", KEY_SLEFT},     {"\033[1;2C", KEY_SRIGHT}, {"\033[<", MOUSE_REPORT},
		{"\033[M", OLD_MOUSE_REPORT}, {"\033OM", KEY_ENTER},
	};

	define_key(NULL, KEY_MOUSE);
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		if (!key_defined(keys[i].sequence))
			define_key(keys[i].sequence, keys[i].code);
}

static void send_mouse_mode(const char *mode)
{
	if (tty.mouse)
		file_write_all(STDOUT_FILENO, mode, strlen(mode));
}

static void take_terminal(void)
{
	atomic_store(&tty.taken, true);
	reset_prog_mode();
	clearok(curscr, true);
	send_mouse_mode(MOUSE_ON);
}

static void release_terminal(void)
{
	if (!tty.taken)
		return;

	/* If our parent stopped first, we are in the background, and SIGTTOU would stop us. */
	sighandler_t before = signal(SIGTTOU, SIG_IGN);

	send_mouse_mode(MOUSE_OFF);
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

struct error *terminal_open(bool mouse)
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
	compose_restore_bytes();
	cbreak();
	noecho();
	nonl();
	keypad(stdscr, true);
	nodelay(stdscr, true);
	leaveok(stdscr, true);
	typeahead(-1);
	set_escdelay(SEQUENCE_WAIT_MS);
	curs_set(0);
	define_common_keys();
	def_prog_mode();

	/* Until its first endwin, ncurses makes a system call for each move of the cursor. */
	endwin();
	take_terminal();
	refresh();
	return NULL;
}

void terminal_close(void)
{
	release_terminal();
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
	signal(SIGTSTP, SIG_DFL);
	raise(SIGTSTP);
	catch_signal(SIGTSTP, NULL);
}

bool terminal_handle_signals(void)
{
	struct winsize size;

	wakeup_clear(&tty.wakeup);

	unsigned pending = atomic_exchange(&tty.pending, 0);

	if (pending & 1U << SIGTSTP && !(pending & ENDING_SIGNALS))
		suspend();

	/* If killed while suspended, we are in the background: do not take the terminal. */
	if ((pending | tty.pending) & ENDING_SIGNALS)
		return false;
	if (pending & (1U << SIGTSTP | 1U << SIGCONT))
		take_terminal();
	if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row && size.ws_col)
		resize_term(size.ws_row, size.ws_col);
	clearok(curscr, true);
	return true;
}

/* Reads a control sequence's numbers and returns its final byte, or ERR. */
static int read_sequence(int numbers[3])
{
	int byte, at = 0;

	timeout(SEQUENCE_WAIT_MS);
	while ((byte = getch()) >= ' ' && byte < '@') {
		if (byte == ';')
			at = MIN(at + 1, 2);
		else if (byte >= '0' && byte <= '9' && numbers[at] < 100000)
			numbers[at] = numbers[at] * 10 + byte - '0';
	}
	nodelay(stdscr, true);
	return byte;
}

/* Without SGR, a report is three bytes, each offset by 32. Button 3 means any release. */
static int read_old_report(int numbers[3])
{
	timeout(SEQUENCE_WAIT_MS);
	for (int i = 0; i < 3; i++) {
		int byte = getch();

		numbers[i] = (byte == KEY_BACKSPACE ? 127 : byte) - ' ';
	}
	nodelay(stdscr, true);
	if (numbers[1] < 1 || numbers[2] < 1)
		return ERR;
	if ((numbers[0] & ~MOUSE_MODIFIERS) != 3)
		return 'M';
	numbers[0] = 0;
	return 'm';
}

static bool read_mouse(bool is_old, struct keystroke *stroke)
{
	int numbers[3] = {0};
	int final = is_old ? read_old_report(numbers) : read_sequence(numbers);
	int button = numbers[0] & ~MOUSE_MODIFIERS;

	*stroke = (struct keystroke){.x = numbers[1] - 1, .y = numbers[2] - 1};
	if (button == 0)
		stroke->gesture = final == 'm' ? GESTURE_RELEASE : GESTURE_PRESS;
	else if (button == 32)
		stroke->gesture = GESTURE_DRAG;
	else if (button == 64 || button == 65)
		stroke->gesture = button == 64 ? GESTURE_WHEEL_UP : GESTURE_WHEEL_DOWN;
	return tty.mouse && stroke->gesture && (final == 'm' || final == 'M');
}

/* An unknown key's sequence must not be read as Esc followed by several commands. */
static bool skip_unknown_sequence(void)
{
	int next = getch(), numbers[3] = {0};
	bool is_sequence = next == '[' || next == 'O';

	if (is_sequence)
		read_sequence(numbers);
	else if (next != ERR)
		ungetch(next);
	return is_sequence;
}

static uint32_t normalise_key(uint32_t key)
{
	if (key == '\r' || key == SPECIAL_KEY(KEY_ENTER))
		return '\n';
	return key == 127 || key == '\b' ? SPECIAL_KEY(KEY_BACKSPACE) : key;
}

bool terminal_read(struct keystroke *stroke)
{
	wint_t code;
	int kind;

	while ((kind = get_wch(&code)) != ERR) {
		if (kind == KEY_CODE_YES && (code == MOUSE_REPORT || code == OLD_MOUSE_REPORT)) {
			if (read_mouse(code == OLD_MOUSE_REPORT, stroke))
				return true;
		} else if (code != ESCAPE_KEY || !skip_unknown_sequence()) {
			uint32_t key = kind == KEY_CODE_YES ? SPECIAL_KEY(code) : code;

			*stroke = (struct keystroke){.key = normalise_key(key)};
			return true;
		}
	}
	return false;
}

void terminal_redraw_all(void)
{
	/* The cursor has moved too. Unlike a refresh, this writes through stdio. */
	mvcur(-1, -1, 0, 0);
	fflush(stdout);
	redrawwin(stdscr);
}
