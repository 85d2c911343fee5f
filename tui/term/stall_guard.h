/* After a signal to end, keeps a terminal that takes no output from blocking the exit. */
#pragma once

#include <stdbool.h>

/* Whether a write would go ahead at once, or fail at once. Safe in a signal handler. */
bool output_has_room(int fd);

/*
 * Sets what to call, from a signal handler, once standard output has stalled for a moment; or NULL.
 */
void stall_guard_set_handler(void (*on_stall)(void));

/*
 * From now on, output that Ctrl-S stopped is resumed, and standard error is abandoned if it stays
 * stalled. So is standard output if it is a terminal. Safe in a signal handler.
 */
void stall_guard_start(void);

/* Undoes Ctrl-S, unless we are a background job. Safe in a signal handler. */
void output_resume(int fd);

/* Makes each write to `fd` fail, including a blocked one that the current signal interrupted. */
void output_abandon(int fd);
