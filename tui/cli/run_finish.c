#include "tui/cli/run_finish.h"

#include "tui/term/interrupts.h"

struct error *run_finish(struct run *run)
{
	/* A signal's default action would leave the command running. */
	if (!run->options->session.target.command)
		interrupts_release();

	struct error *error = session_finish(run->session, &run->profile);

	session_end_command(run->session, interrupts_first());
	interrupts_release();
	return error;
}
