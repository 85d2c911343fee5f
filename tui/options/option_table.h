/* Every flag: its names, the commands that take it, its line of help and its effect. */
#pragma once

#include "tui/options/options.h"

#define FOR(command) (1U << COMMAND_##command)

struct option_info {
	const char *name; /* NULL for a heading in the help */
	char letter;
	const char *argument; /* NULL if it takes none */
	unsigned commands;    /* a FOR() bit for each command that accepts it */
	bool live_only;	      /* it is an error with a FILE */
	struct error *(*apply)(struct options *options, void *member, const char *argument);
	size_t offset; /* of `member` in the options */
	const char *help;
};

extern const struct option_info option_table[];
extern const size_t option_count;

void print_help(FILE *out);
