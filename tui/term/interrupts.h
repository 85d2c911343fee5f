/* The signals that end a run. SIGHUP stays ignored if it was when we started, as under nohup. */
#pragma once

#include "core/source/live/command.h"

/* Keeps them pending until interrupts_catch. A command that is forked meanwhile is not affected. */
void interrupts_hold(void);

/*
 * Catches them even if it fails, in which case there is no descriptor. The screen also ends on
 * SIGQUIT. They start the stall guard, except for a first Ctrl-C without the screen: that is the
 * usual way to end sampling, and the report may then wait for a slow terminal or a pager.
 */
struct error *interrupts_catch(bool for_screen);

/* Gives them their earlier actions again, if they were caught. */
void interrupts_release(void);

/* Readable when interrupts_take has a signal. */
int interrupts_fd(void);

/* Returns the latest signal since the last call, or 0. A quick repeat does not count. */
int interrupts_take(void);

/* The first one that came; zeroed if none has. */
struct interrupt interrupts_first(void);
