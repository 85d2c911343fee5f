/* The command line, parsed. option_table.c defines the flags. */
#pragma once

#include "core/format/export.h"
#include "core/pipeline/session.h"

enum subcommand {
	COMMAND_TOP,
	COMMAND_REPORT,
	COMMAND_RECORD,
	COMMAND_ANNOTATE,
	COMMAND_DUMP,
	COMMAND_VIEW,
	COMMAND_DIFF,
	COMMAND_EVENTS,
	COMMAND_DOCTOR,
	COMMAND_COUNT,
};

struct options {
	enum subcommand command;
	bool help, version;

	struct session_config session; /* `input` is the FILE, if there is one */
	struct query query;
	bool window_given;
	const char *pattern; /* the first operand of `events` or `annotate`, or NULL */

	enum format format;
	bool format_given;  /* or implied by --limit, so there is no screen */
	const char *output; /* -o, or NULL */
	uint64_t rotate;    /* nanoseconds, or 0 */
	uint32_t keep;	    /* files, or 0 for all */
	bool no_mouse, first_keys;
	bool assembly; /* annotate shows instructions, even if there is source */

	const char *fail_above_text; /* as it was given, or NULL */
	double fail_above;	     /* percent */

	const char *push;	  /* a URL, or NULL */
	VEC(const char *) labels; /* each as it was given: KEY=VALUE */
	const char *push_text;	/* which of cmdline and capture may be sent, with commas; or NULL */
	uint64_t push_interval; /* nanoseconds, or 0 for the default */

	const char *sampling_flag; /* the last flag given that needs a live target, or NULL */
	struct arena strings;
};

must_check struct error *options_parse(int argc, char **argv, struct options *options);
void options_free(struct options *options);
