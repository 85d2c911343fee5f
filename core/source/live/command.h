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
};

/*
 * The child gets the target's standard streams and user, and our current limits. Ignored signals
 * stay ignored, except SIGPIPE and SIGXFSZ. The rest are reset, and none is blocked.
 */
must_check struct error *command_fork(const struct target *target, bool fixed_addresses,
				      struct child_command *command);

/* Returns once it has called exec. */
must_check struct error *command_release(struct child_command *command);

/* Never waits. */
bool command_has_ended(struct child_command *command);

/* Sends SIGTERM, then SIGKILL after a timeout, and reaps the child. */
void command_end(struct child_command *command);
