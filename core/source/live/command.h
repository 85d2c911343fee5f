/* A command to sample from its first instruction: it is forked, then held until events are open. */
#pragma once

#include "core/base/notices.h"
#include "core/model/sampling.h"

struct command {
	const char *name;
	pid_t pid;	/* 0 if there is none */
	int control_fd; /* a byte sent lets it go; a `struct failure` comes back if it cannot run */
	bool ended;	/* and reaped */
	int status;	/* the exit code, or 128 plus the signal */
};

/*
 * It gets the target's standard streams and user, and our limits as they are now. Signals that we
 * ignore stay ignored, but for SIGPIPE and SIGXFSZ; the rest are default, and none is blocked.
 */
must_check struct error *command_fork(const struct target *target, bool fixed_addresses,
				      struct command *command);

/* Returns once it has called exec. */
must_check struct error *command_release(struct command *command);

/* Never waits. */
bool command_has_ended(struct command *command);

/* Asks it to end, kills it if it will not, and reaps it. */
void command_end(struct command *command);
