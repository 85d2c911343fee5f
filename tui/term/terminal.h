/* Sets up the terminal, restores it even after a crash, and reads keys and mouse events. */
#pragma once

#include <curses.h>

#include "core/base/error.h"

/* A key is a character, or an ncurses KEY_ code offset past the last Unicode code point. */
#define SPECIAL_KEY(code) (0x110000U + (code))
#define CONTROL_KEY(letter) ((letter)&0x1fU)
#define ESCAPE_KEY 27U

enum gesture {
	GESTURE_NONE, /* the input is a key */
	GESTURE_PRESS,
	GESTURE_DRAG,
	GESTURE_RELEASE,
	GESTURE_WHEEL_UP,
	GESTURE_WHEEL_DOWN,
};

struct keystroke {
	uint32_t key;
	enum gesture gesture;
	int x, y;
};

/* Call it before any thread starts: it may set TERMINFO, and installs the crash handlers. */
must_check struct error *terminal_check(void);

must_check struct error *terminal_open(bool mouse);
void terminal_close(void);

int terminal_input_fd(void);

/* Readable when a signal is pending: call terminal_handle_signals then. */
int terminal_signal_fd(void);

/* Resizes, or suspends the program until it is continued. Returns false on a signal to exit. */
bool terminal_handle_signals(void);

/* Does not block. Returns false if there is no more input. */
bool terminal_read(struct keystroke *stroke);

/* Makes the next refresh write every cell, without the flicker of clearing the screen. */
void terminal_redraw_all(void);

/* Restores the terminal at once, if it is open. Safe in a signal handler, on any thread. */
void terminal_restore(void);
