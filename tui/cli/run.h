/* What the commands that profile share: starting, waiting, and saying how it went. */
#pragma once

#include "tui/cli/options.h"

/* Zero, then run_start; `cleanup(run_free)` prints any notices that are left. */
struct run {
	struct options *options;
	struct notices *notices;
	size_t notices_printed;
	struct session *session;
	struct profile *profile; /* once the run has ended */
};

must_check struct error *run_start(struct options *options, struct run *run);
void run_free(struct run *run);

/* Before run_start: a Ctrl-C that comes as the run starts is kept for run_wait. */
void run_hold_signals(const struct options *options);

/*
 * Waits for the end, or Ctrl-C, with notices and progress on standard error. With `needs_names` it
 * then waits for downloads and DWARF, which Ctrl-C skips. The profile holds what was sampled even
 * if the run failed.
 */
must_check struct error *run_wait(struct run *run, bool needs_names);

/* Those not printed yet. */
void run_print_notices(struct run *run);

/* Why each event with no samples had none, the notices, and the one line of counts. */
void run_print_summary(struct run *run);

/* The launched command's status if it ended by itself, and otherwise 0. */
int run_exit_status(struct run *run);

/* "stacktop: message" on standard error, safe for a terminal. */
void print_message(const char *message);
