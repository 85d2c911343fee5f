#include "tui/term/keyboard.h"

#include "core/base/clock.h"
#include "core/base/text.h"

#define MOUSE_REPORT (KEY_MAX + 500)
#define OLD_MOUSE_REPORT (KEY_MAX + 501)
#define MOUSE_MODIFIERS (4 | 8 | 16) /* Shift, Alt and Control */
#define SEQUENCE_WAIT_MS 25

/* A paste is enclosed in ESC [ 200 ~ and PASTE_END. */
#define PASTE_START_NUMBER 200
#define PASTE_END "\033[201~"
#define LONGEST_PASTE (4 * KIB)

/* In case a paste's end is lost, a byte that comes alone after this pause is a key again. */
#define PASTE_PAUSE SECOND

static struct {
	bool mouse;
	struct {
		bool is_open;
		size_t end_matched; /* how much of PASTE_END the latest bytes are */
		uint64_t read_at;
		char text[LONGEST_PASTE + 1];
		size_t size;
	} paste;
} keyboard;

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

void keyboard_open(bool mouse)
{
	keyboard.mouse = mouse;
	keypad(stdscr, true);
	nodelay(stdscr, true);
	set_escdelay(SEQUENCE_WAIT_MS);
	define_common_keys();
}

void keyboard_reset(void)
{
	memset(&keyboard.paste, 0, sizeof(keyboard.paste));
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
	return keyboard.mouse && stroke->gesture && (final == 'm' || final == 'M');
}

/* Starts a paste, or skips an unknown key, which must not act as Esc and several commands. */
static bool read_other_sequence(void)
{
	int next = getch(), numbers[3] = {0};
	bool is_sequence = next == '[' || next == 'O';

	if (!is_sequence && next != ERR)
		ungetch(next);
	if (is_sequence && read_sequence(numbers) == '~' && numbers[0] == PASTE_START_NUMBER) {
		keyboard_reset();
		keyboard.paste.is_open = true;
		keyboard.paste.read_at = clock_now();
	}
	return is_sequence;
}

/* Line breaks and tabs between words become a space. Other controls are dropped. */
static const char *printable_paste(void)
{
	char *text = keyboard.paste.text;
	size_t size = 0;
	bool needs_space = false;

	for (size_t i = 0; i < keyboard.paste.size; i++) {
		uint8_t byte = (uint8_t)text[i];

		needs_space |= size && byte >= '\t' && byte <= '\r';
		if (byte < ' ' || byte == 127)
			continue;
		if (needs_space)
			text[size++] = ' ';
		text[size++] = (char)byte;
		needs_space = false;
	}
	text[size] = '\0';
	return text_sanitize(text);
}

static bool is_lone_key(int byte)
{
	if (clock_now() < keyboard.paste.read_at + PASTE_PAUSE ||
	    (keyboard.paste.end_matched && byte == PASTE_END[keyboard.paste.end_matched]))
		return false;

	int next = getch();

	if (next != ERR)
		ungetch(next);
	return next == ERR;
}

static void add_pasted_byte(int byte)
{
	typeof(keyboard.paste) *paste = &keyboard.paste;

	if (byte != PASTE_END[paste->end_matched])
		paste->end_matched = 0;
	if (byte == PASTE_END[paste->end_matched])
		paste->end_matched++;
	else if (byte <= UINT8_MAX && paste->size < LONGEST_PASTE)
		paste->text[paste->size++] = (char)byte;
	paste->is_open = PASTE_END[paste->end_matched];
	paste->read_at = clock_now();
}

/* Returns false if the rest has not arrived yet. */
static bool read_paste(struct keystroke *stroke)
{
	while (keyboard.paste.is_open) {
		int byte = getch();

		if (byte == ERR)
			return false;
		if (is_lone_key(byte)) {
			ungetch(byte);
			keyboard.paste.is_open = false;
		} else {
			add_pasted_byte(byte);
		}
	}
	*stroke = (struct keystroke){.pasted = printable_paste()};
	return true;
}

static uint32_t normalise_key(uint32_t key)
{
	if (key == '\r' || key == SPECIAL_KEY(KEY_ENTER))
		return '\n';
	return key == 127 || key == '\b' ? SPECIAL_KEY(KEY_BACKSPACE) : key;
}

bool keyboard_read(struct keystroke *stroke)
{
	wint_t code;
	int kind;

	while (!keyboard.paste.is_open && (kind = get_wch(&code)) != ERR) {
		if (kind == KEY_CODE_YES && (code == MOUSE_REPORT || code == OLD_MOUSE_REPORT)) {
			if (read_mouse(code == OLD_MOUSE_REPORT, stroke))
				return true;
		} else if (code != ESCAPE_KEY || !read_other_sequence()) {
			uint32_t key = kind == KEY_CODE_YES ? SPECIAL_KEY(code) : code;

			*stroke = (struct keystroke){.key = normalise_key(key)};
			return true;
		}
	}
	return keyboard.paste.is_open && read_paste(stroke);
}
