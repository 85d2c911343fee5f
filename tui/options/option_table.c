#include "tui/options/option_table.h"

#include "core/base/pattern.h"
#include "tui/options/values.h"
#include "tui/state/length_text.h"

#define SETTER(name)                                                                               \
	static struct error *set_##name(struct options *options __attribute__((unused)),           \
					void *member __attribute__((unused)),                      \
					const char *argument __attribute__((unused)))

/* The `apply` and `offset` of a flag that sets one member. The member's type is checked. */
#define MEMBER(setter, type, name)                                                                 \
	setter, _Generic((struct options){0}.name, typeof(type) : offsetof(struct options, name))
#define FLAG(name) MEMBER(set_flag, bool, name)
#define TEXT(name) MEMBER(set_text, const char *, name)
#define LIST(name) MEMBER(set_list, const char *, session.target.name)
#define PATTERN(name) MEMBER(set_pattern, char *, query.name)
#define SECONDS(name) MEMBER(set_seconds, uint64_t, name)
#define COUNT(name) MEMBER(set_count, uint32_t, name)
#define CUSTOM(name) set_##name, 0

static void replace_text(char **text, const char *replacement)
{
	free(*text);
	*text = xstrdup_or_null(replacement);
}

SETTER(flag)
{
	*(bool *)member = true;
	return NULL;
}

SETTER(text)
{
	*(const char **)member = argument;
	return argument[0] ? NULL : error_usage("it is empty");
}

/* Repeating the flag appends to the list. */
SETTER(list)
{
	const char **list = member;
	autofree char *joined = *list ? xasprintf("%s,%s", *list, argument) : xstrdup(argument);

	*list = arena_strdup(&options->strings, joined);
	return argument[0] ? NULL : error_usage("it is empty");
}

SETTER(pattern)
{
	replace_text(member, argument);
	return pattern_check(argument);
}

SETTER(seconds)
{
	return parse_seconds(argument, member == &options->query.window.from, member);
}

SETTER(count)
{
	bool is_depth = member == &options->session.sampling.max_stack;
	uint64_t number;

	TRY(parse_number(argument, 1, is_depth ? STACK_DEPTH_MAX / 2 : 1000000, &number));
	*(uint32_t *)member = (uint32_t)number;
	return NULL;
}

SETTER(period)
{
	return parse_number(argument, 1, INT64_MAX, &options->session.sampling.period);
}

SETTER(longer_than)
{
	return parse_length(argument, &options->query.longer_than);
}

SETTER(nothing)
{
	return NULL;
}

SETTER(event)
{
	vec_push(&options->session.sampling.events, argument);
	return argument[0] ? NULL : error_usage("it is empty");
}

SETTER(no_inline)
{
	options->session.no_inline = options->query.folding.no_inline = true;
	return NULL;
}

SETTER(call_graph)
{
	static const char *const modes[] = {[CALL_GRAPH_AUTO] = "auto",
					    [CALL_GRAPH_DWARF] = "dwarf",
					    [CALL_GRAPH_FP] = "fp",
					    [CALL_GRAPH_LBR] = "lbr",
					    NULL};
	struct sampling *sampling = &options->session.sampling;
	const char *comma = strchrnul(argument, ',');
	autofree char *mode = xstrndup(argument, (size_t)(comma - argument));
	uint64_t size = 0;
	int choice;

	TRY(parse_choice(mode, modes, &choice));
	sampling->call_graph = (enum call_graph)choice;
	if (*comma && choice >= CALL_GRAPH_FP)
		return error_usage("%s copies no stack, so it takes no size", mode);
	if (*comma)
		TRY(parse_number(comma + 1, 8, LARGEST_COPY, &size));
	sampling->copy_size = (uint32_t)ALIGN_UP(size, 8);
	if (options->session.unwinder != UNWIND_LIBUNWIND)
		options->session.unwinder = choice == CALL_GRAPH_DWARF ? UNWIND_DWARF : UNWIND_AUTO;
	return NULL;
}

SETTER(unwinder)
{
	static const char *const unwinders[] = {"auto", "libunwind", NULL};
	int choice;

	TRY(parse_choice(argument, unwinders, &choice));
	if (choice)
		options->session.unwinder = UNWIND_LIBUNWIND;
	return NULL;
}

SETTER(window)
{
	options->window_given = true;
	options->query.window.length = 0;
	if (strcmp(argument, "all") == 0)
		return NULL;
	return parse_seconds(argument, false, &options->query.window.length);
}

/* Parses "field:NAME", and requests that field in the samples. False for any other text. */
static bool parse_field(struct options *options, const char *argument, char **key)
{
	if (!starts_with(argument, LABEL_KEY_FIELD) || !*label_name(argument))
		return false;
	replace_text(key, argument);
	vec_push(&options->session.sampling.fields, label_name(argument));
	return true;
}

SETTER(by)
{
	static const char *const names[] = {"comm",
					    "pid",
					    "tid",
					    "cpu",
					    LABEL_KEY_CMDLINE,
					    LABEL_KEY_USER,
					    LABEL_KEY_CGROUP,
					    LABEL_KEY_CONTAINER,
					    LABEL_KEY_UNIT,
					    LABEL_KEY_CAPTURE,
					    "field:NAME",
					    "none",
					    NULL};
	static const enum grouping groupings[] = {BY_COMM, BY_PID, BY_TID, BY_CPU};
	struct query *query = &options->query;
	int choice;

	query->by = BY_LABEL;
	if (parse_field(options, argument, &query->by_label))
		return NULL;
	TRY(parse_choice(argument, names, &choice));
	if ((size_t)choice < ARRAY_SIZE(groupings))
		query->by = groupings[choice];
	else if (same_text(argument, "none"))
		query->by = BY_NOTHING;
	replace_text(&query->by_label, query->by == BY_LABEL ? argument : NULL);
	return NULL;
}

SETTER(weight)
{
	static const char *const weightings[] = {"samples", "period", "field:NAME", NULL};
	int choice = WEIGH_LABEL - WEIGH_SAMPLES;

	if (!parse_field(options, argument, &options->query.weight_label))
		TRY(parse_choice(argument, weightings, &choice));
	options->query.weight = (enum weighting)(WEIGH_SAMPLES + choice);
	return NULL;
}

SETTER(frames)
{
	int choice;

	TRY(parse_choice(argument, frames_mode_names, &choice));
	options->query.folding.frames = (enum frames_mode)(FRAMES_ALL + choice);
	return NULL;
}

SETTER(format)
{
	options->format_given = true;
	return format_parse(argument, &options->format);
}

SETTER(compare)
{
	static const char *const bases[] = {"totals", "rates", NULL};
	int choice;

	TRY(parse_choice(argument, bases, &choice));
	options->query.basis = (enum comparison_basis)(BASIS_TOTALS + choice);
	return NULL;
}

SETTER(fail_above)
{
	options->fail_above_text = argument;
	return parse_percent(argument, &options->fail_above);
}

SETTER(label)
{
	vec_push(&options->labels, argument);
	return NULL;
}

SETTER(max_memory)
{
	return parse_size(argument, 16 * MIB, &options->session.max_memory);
}

#define SAMPLERS (FOR(TOP) | FOR(REPORT) | FOR(RECORD) | FOR(ANNOTATE))
#define VIEWERS (FOR(TOP) | FOR(REPORT) | FOR(VIEW) | FOR(DIFF) | FOR(ANNOTATE))
#define PROFILERS (SAMPLERS | FOR(VIEW) | FOR(DIFF))
#define EVERY (PROFILERS | FOR(DUMP) | FOR(EVENTS) | FOR(DOCTOR))
#define LIVE true
#define ANY false

/* clang-format off */
const struct option_info option_table[] = {
	{.help = "Target (default: the whole machine, or without privilege your own processes)"},
	{"all-cpus", 'a', NULL, SAMPLERS | FOR(DUMP), LIVE, FLAG(session.target.all), "the whole machine"},
	{"pid", 'p', "PID,...", PROFILERS | FOR(DUMP) | FOR(DOCTOR), ANY, LIST(pids),
	 "processes by number or name, with descendants"},
	{"tid", 't', "TID,...", PROFILERS | FOR(DUMP), ANY, LIST(tids), "threads"},
	{"uid", 'u', "USER", SAMPLERS | FOR(DUMP), LIVE, TEXT(session.target.user), "a user's processes"},
	{"cpu", 'C', "CPUS", SAMPLERS, LIVE, LIST(cpus), "these CPUs, such as 0,2-3"},
	{"cgroup", 'G', "CGROUP", SAMPLERS | FOR(DUMP), LIVE, TEXT(session.target.cgroup), "a control group"},
	{"as", 0, "USER", SAMPLERS, LIVE, TEXT(session.target.command_user),
	 "run the command as this user"},
	{"no-inherit", 0, NULL, SAMPLERS | FOR(DUMP), LIVE, FLAG(session.target.no_inherit),
	 "new threads, but no descendants"},
	{"duration", 0, "SECONDS", SAMPLERS | FOR(DUMP), LIVE, SECONDS(session.sampling.duration),
	 "stop after this long"},

	{.help = "Sampling"},
	{"event", 'e', "EVENT,...", PROFILERS, ANY, CUSTOM(event),
	 "cpu (default), off-cpu, wall; see stacktop events"},
	{"freq", 'F', "HZ", SAMPLERS, LIVE, COUNT(session.sampling.frequency),
	 "samples a second (default 999)"},
	{"count", 'c', "PERIOD", SAMPLERS, LIVE, CUSTOM(period), "one sample for this many events"},
	{"call-graph", 0, "MODE[,BYTES]", SAMPLERS, LIVE, CUSTOM(call_graph),
	 "auto (default), dwarf, fp or lbr"},
	{"stacks", 'g', NULL, PROFILERS, ANY, CUSTOM(nothing),
	 "accepted, as in perf; stacks are always on"},
	{"max-stack", 0, "N", PROFILERS | FOR(DUMP), ANY, COUNT(session.sampling.max_stack),
	 "frames in a stack (default 4096)"},
	{"no-join", 0, NULL, PROFILERS, ANY, FLAG(session.no_join),
	 "leave a stack cut where the copy ends"},
	{"no-inline", 0, NULL, PROFILERS | FOR(DUMP), ANY, CUSTOM(no_inline),
	 "no inlined frames, files or lines"},
	{"unwinder", 0, "libunwind", PROFILERS, ANY, CUSTOM(unwinder),
	 "walk with the slow reference"},
	{"capture", 0, "SYMBOL", SAMPLERS | FOR(DUMP), LIVE, TEXT(session.sampling.capture),
	 "label samples with this global's string"},
	{"around", 0, "[DSO:]FUNCTION", SAMPLERS, LIVE, TEXT(session.sampling.around),
	 "time and events per call of a function"},
	{"wakers", 0, NULL, PROFILERS, ANY, FLAG(session.sampling.wakers),
	 "follow each wait with the stack that ended it"},

	{.help = "Filter (on a FILE also -p, -t and -e)"},
	{"comm", 0, "RE", VIEWERS | FOR(DUMP), ANY, PATTERN(comm), "threads or processes with such a name"},
	{"dso", 0, "RE", VIEWERS, ANY, PATTERN(dso), "stacks through such a library"},
	{"focus", 0, "RE", VIEWERS | FOR(DUMP), ANY, PATTERN(focus), "stacks through such a function"},
	{"ignore", 0, "RE", VIEWERS | FOR(DUMP), ANY, PATTERN(ignore), "drop the stacks through such a function"},
	{"no-idle", 0, NULL, VIEWERS, ANY, FLAG(query.no_idle), "drop threads that only wait for work"},
	{"longer-than", 0, "DURATION", PROFILERS, ANY, CUSTOM(longer_than),
	 "only such slow waits, or --around calls: 100ms"},
	{"hide", 0, "RE", VIEWERS | FOR(DUMP), ANY, PATTERN(folding.hide),
	 "fold such functions into their callers"},
	{"frames", 0, "WHICH", PROFILERS | FOR(DUMP), ANY, CUSTOM(frames),
	 "with a script: show all, mixed, script or native"},
	{"own-code", 0, NULL, VIEWERS | FOR(DUMP), ANY, FLAG(query.folding.own_code),
	 "fold the system's code into yours"},
	{"no-kernel", 0, NULL, VIEWERS | FOR(DUMP), ANY, FLAG(query.folding.no_kernel),
	 "fold the kernel into its user caller"},
	{"wait-frames", 0, NULL, VIEWERS, ANY, FLAG(query.wait_frames),
	 "show a wait's frames below the call that blocked"},
	{"mask-literals", 0, NULL, PROFILERS, ANY, FLAG(query.masks_literals),
	 "group captured SQL with its values masked"},
	{"fold-unnamed", 0, NULL, VIEWERS, ANY, FLAG(query.folding.unnamed),
	 "fold unnamed functions into their named callers"},
	{"collapse-recursion", 0, NULL, VIEWERS, ANY, FLAG(query.folding.collapse_recursion),
	 "show each function once in a stack"},
	{"window", 0, "SECONDS|all", VIEWERS, ANY, CUSTOM(window), "only the last so many seconds"},
	{"from", 0, "SECONDS", VIEWERS, ANY, SECONDS(query.window.from),
	 "from this long after the start"},
	{"to", 0, "SECONDS", VIEWERS, ANY, SECONDS(query.window.to),
	 "until this long after the start"},
	{"by", 0, "WHAT", VIEWERS, ANY, CUSTOM(by),
	 "comm, pid, tid, cpu, cmdline, user, cgroup,\n"
	 "container, unit, capture, field:NAME or none"},
	{"weight", 0, "WHAT", VIEWERS, ANY, CUSTOM(weight), "samples, period or field:NAME"},
	{"base", 0, "FILE", FOR(TOP) | FOR(REPORT) | FOR(VIEW), ANY, TEXT(session.base), "compare with this profile"},
	{"compare", 0, "totals|rates", FOR(DIFF), ANY, CUSTOM(compare),
	 "diff: the default is rates only for a service"},
	{"fail-above", 0, "PERCENT", FOR(DIFF), ANY, CUSTOM(fail_above),
	 "diff: exit with 3 if the total grew by more: 10%"},

	{.help = "Output"},
	{"format", 0, "FORMAT", FOR(TOP) | FOR(REPORT) | FOR(DIFF), ANY, CUSTOM(format),
	 "text, folded, stacks, json, svg, dot, speedscope,\n"
	 "pprof or recording"},
	{"output", 'o', "FILE", SAMPLERS | FOR(DUMP) | FOR(DIFF), ANY, TEXT(output),
	 "write here, in the format of its extension;\n"
	 "- is standard output"},
	{"limit", 0, "N", FOR(TOP) | FOR(REPORT) | FOR(DIFF) | FOR(ANNOTATE), ANY, COUNT(query.row_limit),
	 "rows in each table of a text report"},
	{"assembly", 0, NULL, FOR(ANNOTATE), ANY, FLAG(assembly), "annotate: instructions, not source lines"},
	{"no-cmdline", 0, NULL, PROFILERS, ANY, FLAG(query.no_cmdline),
	 "save no command lines: they can hold secrets"},
	{"rotate", 0, "SECONDS", FOR(RECORD), LIVE, SECONDS(rotate),
	 "record: start a new file this often"},
	{"keep", 0, "N", FOR(RECORD), LIVE, COUNT(keep), "record: keep only the newest N files"},
	{"push", 0, "URL", FOR(RECORD), LIVE, TEXT(push), "record: send profiles to a Pyroscope server"},
	{"label", 0, "KEY=VALUE", FOR(RECORD), LIVE, CUSTOM(label), "add this label to what is pushed"},
	{"push-every", 0, "SECONDS", FOR(RECORD), LIVE, SECONDS(push_interval), "push this often (default 15)"},
	{"push-text", 0, "WHAT,...", FOR(RECORD), LIVE, TEXT(push_text),
	 "also push cmdline or capture, which can be secret"},

	{.help = "Other"},
	{"symfs", 0, "DIR", VIEWERS, ANY, TEXT(session.symfs),
	 "where a FILE's binaries are"},
	{"max-memory", 0, "SIZE", PROFILERS, ANY, CUSTOM(max_memory),
	 "coarsen old history past this (default 512M)"},
	{"no-mouse", 0, NULL, VIEWERS, ANY, FLAG(no_mouse), "leave the mouse to the terminal"},
	{"first-keys", 0, NULL, VIEWERS, ANY, FLAG(first_keys), "show which keys to try first"},
	{"help", 'h', NULL, EVERY, ANY, FLAG(help), "this text"},
	{"version", 'V', NULL, EVERY, ANY, FLAG(version), "the version"},
};
/* clang-format on */

const size_t option_count = ARRAY_SIZE(option_table);

#define HELP_COLUMN 31

static const char usage[] =
	"stacktop: top for call stacks\n"
	"\n"
	"Usage:\n"
	"  stacktop          [OPTION...] [-- COMMAND...]     the live view\n"
	"  stacktop report   [OPTION...] [FILE... | -- ...]  a report or an export\n"
	"  stacktop record   [OPTION...] [-- COMMAND...]     save to stacktop.pb.gz\n"
	"  stacktop view     [OPTION...] FILE...             the same screen, on files\n"
	"  stacktop diff     [OPTION...] OLD NEW             what changed, in amounts\n"
	"  stacktop annotate FUNCTION [FILE... | -- ...]     its hot lines, as text\n"
	"  stacktop dump     [OPTION...] [PID]               every thread's stack now\n"
	"  stacktop events   [PATTERN]                       what can be sampled here\n"
	"  stacktop doctor   [-p PID]                        what works, and the fixes\n"
	"\n"
	"FILE is pprof, perf.data, folded text, the text of perf script, bcc or bpftrace,\n"
	"speedscope's JSON or a .cpuprofile; - is standard input. Several files add up.\n"
	"A FILE alone is viewed, or without a terminal reported.\n";

static const char examples[] = "\nExamples:\n"
			       "  stacktop -p postgres\n"
			       "  stacktop -e off-cpu -p 1234\n"
			       "  stacktop report -o flame.svg -- make\n"
			       "  stacktop diff --fail-above 10% old.pb.gz new.pb.gz\n"
			       "\nOn the screen, ? lists the keys. The manual is stacktop(1).\n";

static void print_option(FILE *out, const struct option_info *option)
{
	int width =
		option->letter ? fprintf(out, "  -%c, ", option->letter) : fprintf(out, "      ");

	width += fprintf(out, "--%s", option->name);
	if (option->argument)
		width += fprintf(out, " %s", option->argument);
	for (const char *line = option->help; *line; width = 0) {
		int length = (int)strcspn(line, "\n");

		fprintf(out, "%*s%.*s\n", MAX(HELP_COLUMN - width, 1), "", length, line);
		line += length + (line[length] != '\0');
	}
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
