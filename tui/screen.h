/* The full-screen interface, on a live target or a file. */
#pragma once

#include "core/pipeline/session.h"
#include "tui/state/settings.h"
#include "tui/term/terminal.h"

/* Reports an unusable terminal or config file. Call it before anything is launched. */
must_check struct error *screen_check(void);

/*
 * Returns, with the terminal restored, when the user quits or an interrupt comes: call
 * interrupts_catch first. Keys come from /dev/tty if standard input is not the terminal. The first
 * `notices_shown` notices were on screen.
 */
must_check struct error *screen_run(struct session *session, const struct screen_options *options,
				    struct notices *notices, size_t *notices_shown,
				    bool *save_failed);
