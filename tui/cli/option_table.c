#include "tui/cli/option_table.h"

#include "core/base/pattern.h"
#include "tui/cli/values.h"

#define FIELD_PREFIX "field:"

#define SETTER(name)                                                                               \
	static struct error *set_##name(struct options *options __attribute__((unused)),           \
					const char *argument __attribute__((unused)))

#define FLAG(name, member)                                                                         \
	SETTER(name)                                                                               \
	{                                                                                          \
		options->member = true;                                                            \
		return NULL;                                                                       \
	}

#define TEXT(name, member)                                                                         \
	SETTER(name)                                                                               \
	{                                                                                          \
		options->member = argument;                                                        \
		return argument[0] ? NULL : error_usage("it is empty");                            \
	}

/* Given twice, a list grows. */
#define LIST(name, member)                                                                         \
	SETTER(name)                                                                               \
	{                                                                                          \
		return extend_list(options, argument, &options->session.target.member);            \
	}

#define PATTERN(name, member)                                                                      \
	SETTER(name)                                                                               \
	{                                                                                          \
		replace_text(&options->query.member, argument);                                    \
		return pattern_check(argument);                                                    \
	}

#define NUMBER(name, member, least, most)                                                          \
	SETTER(name)                                                                               \
	{                                                                                          \
		uint64_t number;                                                                   \
		TRY(parse_number(argument, least, most, &number));                                 \
		options->member = (typeof(options->member))number;                                 \
		return NULL;                                                                       \
	}

#define SECONDS(name, member, may_be_zero)                                                         \
	SETTER(name)                                                                               \
	{                                                                                          \
		return parse_seconds(argument, may_be_zero, &options->member);                     \
	}

static struct error *extend_list(struct options *options, const char *more, const char **list)
{
	autofree char *joined = *list ? xasprintf("%s,%s", *list, more) : xstrdup(more);

	*list = arena_strdup(&options->strings, joined);
	return more[0] ? NULL : error_usage("it is empty");
}

static void replace_text(char **text, const char *replacement)
{
	free(*text);
	*text = xstrdup(replacement);
}

FLAG(all, session.target.all)
FLAG(no_inherit, session.target.no_inherit)
FLAG(no_join, session.no_join)
FLAG(own_code, query.folding.own_code)
FLAG(no_kernel, query.folding.no_kernel)
FLAG(collapse_recursion, query.folding.collapse_recursion)
FLAG(no_mouse, no_mouse)
FLAG(help, help)
FLAG(version, version)
LIST(pids, pids)
LIST(tids, tids)
LIST(cpus, cpus)
TEXT(user, session.target.user)
TEXT(as, session.target.command_user)
TEXT(cgroup, session.target.cgroup)
TEXT(capture, session.sampling.capture)
TEXT(around, session.sampling.around)
TEXT(base, session.base)
TEXT(symfs, session.symfs)
TEXT(output, output)
PATTERN(comm, comm)
PATTERN(dso, dso)
PATTERN(focus, focus)
PATTERN(hide, folding.hide)
NUMBER(frequency, session.sampling.frequency, 1, 1000000)
NUMBER(period, session.sampling.period, 1, INT64_MAX)
NUMBER(max_stack, session.sampling.max_stack, 1, STACK_DEPTH_MAX / 2)
NUMBER(keep, keep, 1, 1000000)
SECONDS(duration, session.sampling.duration, false)
SECONDS(from, query.window.from, true)
SECONDS(to, query.window.to, false)
SECONDS(rotate, rotate, false)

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

/* Takes "field:NAME", and has the samples carry that field. */
static bool take_field(struct options *options, const char *argument, char **name)
{
	if (!starts_with(argument, FIELD_PREFIX) || !argument[strlen(FIELD_PREFIX)])
		return false;
	replace_text(name, argument + strlen(FIELD_PREFIX));
	vec_push(&options->session.sampling.fields, argument + strlen(FIELD_PREFIX));
	return true;
}

SETTER(by)
{
	static const char *const groupings[] = {[BY_COMM] = "comm",	  [BY_PID] = "pid",
						[BY_TID] = "tid",	  [BY_CPU] = "cpu",
						[BY_CAPTURE] = "capture", [BY_FIELD] = "field:NAME",
						[BY_NOTHING] = "none",	  NULL};
	int choice = BY_FIELD;

	if (!take_field(options, argument, &options->query.by_field))
		TRY(parse_choice(argument, groupings, &choice));
	options->query.by = (enum grouping)choice;
	return NULL;
}

SETTER(weight)
{
	static const char *const weightings[] = {"samples", "period", "field:NAME", NULL};
	int choice = WEIGH_FIELD - WEIGH_SAMPLES;

	if (!take_field(options, argument, &options->query.weight_field))
		TRY(parse_choice(argument, weightings, &choice));
	options->query.weight = (enum weighting)(WEIGH_SAMPLES + choice);
	return NULL;
}

SETTER(format)
{
	options->format_given = true;
	return format_parse(argument, &options->format);
}

SETTER(max_memory)
{
	return parse_size(argument, 16 * MIB, &options->session.max_memory);
}

#define SAMPLERS (FOR(TOP) | FOR(REPORT) | FOR(RECORD))
#define SHOWERS (FOR(TOP) | FOR(REPORT) | FOR(VIEW))
#define PROFILERS (SAMPLERS | FOR(VIEW))
#define EVERY (PROFILERS | FOR(EVENTS) | FOR(DOCTOR))
#define LIVE true
#define ANY false

/* clang-format off */
const struct option_info option_table[] = {
	{.help = "Target (default: the whole machine, or without privilege your own processes)"},
	{"all-cpus", 'a', NULL, SAMPLERS, LIVE, set_all, "the whole machine"},
	{"pid", 'p', "PID,...", PROFILERS | FOR(DOCTOR), ANY, set_pids,
	 "processes by number or name, with descendants"},
	{"tid", 't', "TID,...", PROFILERS, ANY, set_tids, "threads"},
	{"uid", 'u', "USER", SAMPLERS, LIVE, set_user, "a user's processes"},
	{"cpu", 'C', "CPUS", SAMPLERS, LIVE, set_cpus, "these CPUs, such as 0,2-3"},
	{"cgroup", 'G', "CGROUP", SAMPLERS, LIVE, set_cgroup, "a control group"},
	{"as", 0, "USER", SAMPLERS, LIVE, set_as, "run the command as this user"},
	{"no-inherit", 0, NULL, SAMPLERS, LIVE, set_no_inherit, "new threads, but no descendants"},
	{"duration", 0, "SECONDS", SAMPLERS, LIVE, set_duration, "stop after this long"},

	{.help = "Sampling"},
	{"event", 'e', "EVENT,...", PROFILERS, ANY, set_event,
	 "cpu (default), off-cpu, wall; see stacktop events"},
	{"freq", 'F', "HZ", SAMPLERS, LIVE, set_frequency, "samples a second (default 999)"},
	{"count", 'c', "PERIOD", SAMPLERS, LIVE, set_period, "one sample for this many events"},
	{"call-graph", 0, "MODE[,BYTES]", SAMPLERS, LIVE, set_call_graph,
	 "auto (default), dwarf, fp or lbr"},
	{"stacks", 'g', NULL, PROFILERS, ANY, set_nothing, "accepted, as in perf; stacks are always on"},
	{"max-stack", 0, "N", PROFILERS, ANY, set_max_stack, "frames in a stack (default 4096)"},
	{"no-join", 0, NULL, PROFILERS, ANY, set_no_join, "leave a stack cut where the copy ends"},
	{"no-inline", 0, NULL, PROFILERS, ANY, set_no_inline, "no inlined frames, files or lines"},
	{"unwinder", 0, "libunwind", PROFILERS, ANY, set_unwinder, "walk with the slow reference"},
	{"capture", 0, "SYMBOL", SAMPLERS, LIVE, set_capture, "label samples with this global's string"},
	{"around", 0, "[DSO:]FUNCTION", SAMPLERS, LIVE, set_around,
	 "time and events per call of a function"},

	{.help = "Filter (on a FILE also -p, -t and -e)"},
	{"comm", 0, "RE", SHOWERS, ANY, set_comm, "threads or processes with such a name"},
	{"dso", 0, "RE", SHOWERS, ANY, set_dso, "stacks through such a library"},
	{"focus", 0, "RE", SHOWERS, ANY, set_focus, "stacks through such a function"},
	{"hide", 0, "RE", SHOWERS, ANY, set_hide, "fold such functions into their callers"},
	{"own-code", 0, NULL, SHOWERS, ANY, set_own_code, "fold the system's code into yours"},
	{"no-kernel", 0, NULL, SHOWERS, ANY, set_no_kernel, "fold the kernel into its user caller"},
	{"collapse-recursion", 0, NULL, SHOWERS, ANY, set_collapse_recursion,
	 "show each function once in a stack"},
	{"window", 0, "SECONDS|all", SHOWERS, ANY, set_window, "only the last so many seconds"},
	{"from", 0, "SECONDS", SHOWERS, ANY, set_from, "from this long after the start"},
	{"to", 0, "SECONDS", SHOWERS, ANY, set_to, "until this long after the start"},
	{"by", 0, "WHAT", SHOWERS, ANY, set_by, "comm, pid, tid, cpu, capture, field:NAME, none"},
	{"weight", 0, "WHAT", SHOWERS, ANY, set_weight, "samples, period or field:NAME"},
	{"base", 0, "FILE", SHOWERS, ANY, set_base, "compare with this profile"},

	{.help = "Output"},
	{"format", 0, "FORMAT", FOR(TOP) | FOR(REPORT), ANY, set_format,
	 "text, folded, stacks, json, svg, dot or pprof"},
	{"output", 'o', "FILE", SAMPLERS, ANY, set_output, "write here; - is standard output"},
	{"rotate", 0, "SECONDS", FOR(RECORD), LIVE, set_rotate, "record: start a new file this often"},
	{"keep", 0, "N", FOR(RECORD), LIVE, set_keep, "record: keep only the newest N files"},

	{.help = "Other"},
	{"symfs", 0, "DIR", FOR(REPORT) | FOR(VIEW), ANY, set_symfs,
	 "where a FILE's binaries are"},
	{"max-memory", 0, "SIZE", PROFILERS, ANY, set_max_memory,
	 "coarsen old history past this (default 512M)"},
	{"no-mouse", 0, NULL, SHOWERS, ANY, set_no_mouse, "leave the mouse to the terminal"},
	{"help", 'h', NULL, EVERY, ANY, set_help, "this text"},
	{"version", 'V', NULL, EVERY, ANY, set_version, "the version"},
};
/* clang-format on */

const size_t option_count = ARRAY_SIZE(option_table);
