/* A command to sample from its first instruction: it is forked, then held until events are open. */
#pragma once

#include "core/base/error.h"
#include "core/model/sampling.h"

struct child_command {
	const char *name;
	pid_t pid;	/* 0 if there is none */
	int control_fd; /* a byte sent starts it, and the reason comes back if exec fails */
	bool ended;	/* and reaped */
	int status;	/* the exit code, or 128 plus the signal */
	uint64_t ended_at;

	/* The most bytes resident in it, or in a descendant that it waited for; 0 if unknown. */
	uint64_t peak;
	uint64_t own_peak; /* ours at the fork, which the kernel counts as the child's too */

	bool adopts_orphans; /* every child of ours is the command or one of its orphans */
	bool was_terminated;
};

/*
 * The child gets the target's standard streams and user, and our current limits. Ignored signals
 * stay ignored, except SIGPIPE and SIGXFSZ. The rest are reset, and none is blocked.
 */
must_check struct error *command_fork(const struct target *target, bool fixed_addresses,
				      struct child_command *command);

/* Returns once it has called exec. */
must_check struct error *command_release(struct child_command *command);

/* Never waits. Call it often, since it also reaps the orphans. */
bool command_has_ended(struct child_command *command);

struct interrupt {
	uint64_t time;	/* when a signal ended the run, or 0 */
	bool is_ctrl_c; /* the command got it too */
};

/*
 * Sends SIGTERM to the command and all that it started, and SIGKILL after a timeout. Returns how
 * many processes outlived that. After Ctrl-C they first get a moment to handle it. If the command
 * exited before any interrupt, what it left keeps running. Fork no other child before this call.
 */
size_t command_end(struct child_command *command, struct interrupt interrupt);
