/* What the commands that profile share: starting, waiting, notices and the summary. */
#pragma once

#include "tui/options/options.h"

/* Zero it, then call run_start. run_free prints the remaining notices. */
struct run {
	struct options *options;
	struct notices *notices;
	const char *unwanted_notice; /* the id of one that does not apply to the command, or NULL */
	size_t notices_printed;
	VEC(uint64_t) omitted_printed; /* by notice: the last "N more like this" that was printed */
	uint64_t started, omitted_printed_at;
	struct session *session;
	struct profile *profile; /* NULL until the run has ended */
};

must_check struct error *run_start(struct options *options, struct run *run);
void run_free(struct run *run);

/* Before run_start: blocks Ctrl-C during start-up, so that run_wait handles it. */
void run_hold_signals(const struct options *options);

/*
 * Waits for the end, or Ctrl-C, with notices and progress on standard error. With `needs_names` it
 * then waits for downloads and DWARF, which Ctrl-C skips. The profile holds what was sampled even
 * if the run failed.
 */
must_check struct error *run_wait(struct run *run, bool needs_names);

/* Prints the new notices and, periodically, the counts of omitted ones. Call it while waiting. */
void run_print_notices(struct run *run);

/* Prints the remaining notices, including those on losses and silent events, then the totals. */
void run_print_summary(struct run *run);

/* The launched command's status if it ended by itself, and otherwise 0. */
int run_exit_status(struct run *run);

/* Prints "stacktop: message", sanitized, on standard error. */
void print_message(const char *message);

/* Whether a write failed only because standard output's reader has left, as head does. */
bool is_closed_pipe(const struct error *error);
