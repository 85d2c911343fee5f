#include "tui/cli/run_finish.h"

#include "tui/term/interrupts.h"

struct error *run_finish(struct run *run)
{
	/* A signal's default action would leave the command running. */
	if (!run->options->session.target.command)
		interrupts_release();

	struct error *error = session_finish(run->session, &run->profile);
	struct interrupt interrupt = {interrupts_first_time(), interrupts_first_was_ctrl_c()};

	if (session_live(run->session))
		live_end_command(session_live(run->session), interrupt);
	interrupts_release();
	return error;
}
