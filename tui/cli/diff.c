#include "tui/cli/commands.h"

struct error *command_diff(struct options *options, int *status)
{
	return command_report(options, status);
}
