/* Every flag: its names, the commands that take it, its line of help and its effect. */
#pragma once

#include "tui/cli/options.h"

#define FOR(command) (1U << COMMAND_##command)

struct option_info {
	const char *name; /* NULL for a heading in the help */
	char letter;
	const char *argument; /* NULL if it takes none */
	unsigned commands;    /* FOR each that takes it */
	bool live_only;	      /* it makes no sense with a FILE */
	struct error *(*apply)(struct options *options, const char *argument);
	const char *help;
};

extern const struct option_info option_table[];
extern const size_t option_count;
