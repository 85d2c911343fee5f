#include "tui/cli/option_table.h"

#define HELP_COLUMN 31

static const char usage[] =
	"stacktop: top for call stacks\n"
	"\n"
	"Usage:\n"
	"  stacktop        [OPTION...] [-- COMMAND...]         the live view\n"
	"  stacktop report [OPTION...] [FILE | -- COMMAND...]  a report or an export\n"
	"  stacktop record [OPTION...] [-- COMMAND...]         save to stacktop.pb.gz\n"
	"  stacktop view   [OPTION...] FILE                    the same screen, on a file\n"
	"  stacktop events [PATTERN]                           what can be sampled here\n"
	"  stacktop doctor [-p PID]                            what works, and the fixes\n"
	"\n"
	"FILE is pprof, perf.data or folded text; - is standard input.\n";

static const char examples[] = "\nExamples:\n"
			       "  stacktop -p postgres\n"
			       "  stacktop -e off-cpu -p 1234\n"
			       "  stacktop report --format svg -o flame.svg -- make\n"
			       "\nOn the screen, ? lists the keys. The manual is stacktop(1).\n";

static void print_option(FILE *out, const struct option_info *option)
{
	int width =
		option->letter ? fprintf(out, "  -%c, ", option->letter) : fprintf(out, "      ");

	width += fprintf(out, "--%s", option->name);
	if (option->argument)
		width += fprintf(out, " %s", option->argument);
	fprintf(out, "%*s%s\n", MAX(HELP_COLUMN - width, 1), "", option->help);
}

void print_help(FILE *out)
{
	fputs(usage, out);
	for (const struct option_info *option = option_table; option < option_table + option_count;
	     option++) {
		if (option->name)
			print_option(out, option);
		else
			fprintf(out, "\n%s:\n", option->help);
	}
	fputs(examples, out);
}
