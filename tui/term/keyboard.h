/* Decodes the terminal's input: keys, mouse events and pasted text. */
#pragma once

#include <curses.h>

#include "core/base/util.h"

/* A key is a character, or an ncurses KEY_ code offset past the last Unicode code point. */
#define SPECIAL_KEY(code) (0x110000U + (code))
#define CONTROL_KEY(letter) ((letter)&0x1fU)
#define ESCAPE_KEY 27U

enum gesture {
	GESTURE_NONE, /* the input is a key or a paste */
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
	const char *pasted; /* one printable line, valid until the next read; or NULL */
};

/* Call it after newterm. */
void keyboard_open(bool mouse);

/* Forgets a paste that has not ended. Call it when another program gets the terminal. */
void keyboard_reset(void);

/* Does not block. Returns false if there is no more input. */
bool keyboard_read(struct keystroke *stroke);
