/* The full-screen interface, on a live target or a file. */
#pragma once

#include "core/pipeline/session.h"

struct screen_options {
	const struct query *query; /* the filters to start with */
	bool window_given;	   /* the user chose the window, so no default replaces it */
	const char *event;	   /* the event to show first, by name, or NULL */
	const char *file;	   /* the file being viewed, or NULL */
	const char *symfs;	   /* where its binaries are, or NULL */
	int command_output;	   /* where a launched command's output arrives, or -1 */
	bool no_mouse;
};

/* A broken terminal or config file, found before anything is launched. */
must_check struct error *screen_check(void);

/*
 * Returns, with the terminal restored, when the user quits or a signal ends the run. Keys come from
 * /dev/tty if standard input is not the terminal. `notices_shown` is how many its message pane had.
 */
must_check struct error *screen_run(struct session *session, const struct screen_options *options,
				    struct notices *notices, size_t *notices_shown);

/* Gives the terminal back at once, if it was taken. Safe in a signal handler, on any thread. */
void screen_restore_terminal(void);
