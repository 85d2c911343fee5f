/* Sets up the terminal, keeps the screen intact, and restores the terminal even after a crash. */
#pragma once

#include "core/base/error.h"
#include "tui/term/keyboard.h"

/* Call it before any thread starts: it may set TERMINFO, and installs the crash handlers. */
must_check struct error *terminal_check(void);

/* With `expects_noise`, each refresh writes every cell if others' writes cannot be detected. */
must_check struct error *terminal_open(bool mouse, bool expects_noise);
void terminal_close(void);

int terminal_input_fd(void);

/* Readable when a signal is pending: call terminal_handle_signals then. */
int terminal_signal_fd(void);

/* Resizes, or suspends the program until it is continued. */
void terminal_handle_signals(void);

/* Readable when something else may have written to the terminal; or -1. */
int terminal_noise_fd(void);

/* Resets terminal_noise_fd. Returns true if the screen should be drawn again. */
bool terminal_read_noise(void);

/* Shows what was drawn. After noise it writes every cell, without the flicker of clearing them. */
void terminal_refresh(void);

/* Restores the terminal at once, if it is open. Safe in a signal handler, on any thread. */
void terminal_restore(void);
