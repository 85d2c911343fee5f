#include "tui/options/options.h"

#include <fcntl.h>
#include <getopt.h>
#include <sys/stat.h>

#include "core/base/text.h"
#include "tui/options/option_table.h"
#include "tui/options/values.h"
#include "tui/options/wait_flags.h"

#define DEFAULT_LIVE_MEMORY (512 * MIB)
#define DEFAULT_FILE_MEMORY (8192 * MIB)

/* getopt's value for a flag with no letter is this plus its position in the table. */
#define FIRST_LONG_ONLY 256
#define OPERAND 1

#define WHERE_OPERANDS_GO "a command to run goes after --, and a process after -p"

static const char *const command_names[COMMAND_COUNT] = {
	[COMMAND_TOP] = "top",	 [COMMAND_REPORT] = "report", [COMMAND_RECORD] = "record",
	[COMMAND_VIEW] = "view", [COMMAND_EVENTS] = "events", [COMMAND_DOCTOR] = "doctor",
	[COMMAND_DUMP] = "dump", [COMMAND_DIFF] = "diff",     [COMMAND_ANNOTATE] = "annotate",
};

static int getopt_value(const struct option_info *option)
{
	return option->letter ?: FIRST_LONG_ONLY + (int)(option - option_table);
}

static const struct option_info *option_for(int value)
{
	for (size_t i = 0; i < option_count; i++)
		if (option_table[i].name && getopt_value(&option_table[i]) == value)
			return &option_table[i];
	return NULL;
}

static struct option *describe_to_getopt(struct buffer *letters)
{
	struct option *all = xcalloc(option_count + 1, sizeof(*all)), *next = all;

	/* '-' returns operands in order; ':' reports a missing argument separately. */
	buffer_add_text(letters, "-:");
	for (const struct option_info *option = option_table; option < option_table + option_count;
	     option++) {
		if (option->name)
			*next++ = (struct option){option->name, option->argument != NULL, NULL,
						  getopt_value(option)};
		if (option->letter)
			buffer_printf(letters, "%c%s", option->letter, option->argument ? ":" : "");
	}
	return all;
}

static struct error *unknown_flag(const char *word)
{
	const struct option_info *known = optopt ? option_for(optopt) : NULL;

	if (known)
		return error_usage("--%s takes no value", known->name);
	if (optopt)
		return error_usage("unknown flag -%c", optopt);

	autofree char *name = xstrndup(word + 2, strcspn(word + 2, "="));
	size_t least = 3;

	for (size_t i = 0; i < option_count; i++) {
		size_t distance =
			option_table[i].name ? text_distance(name, option_table[i].name) : least;

		if (distance < least) {
			least = distance;
			known = &option_table[i];
		}
	}
	if (known)
		return error_usage("unknown flag --%s; did you mean --%s?", name, known->name);
	return error_usage("unknown flag --%s", name);
}

static struct error *apply_flag(struct options *options, const struct option_info *option)
{
	autofree char *name =
		option->letter ? xasprintf("-%c", option->letter) : xasprintf("--%s", option->name);

	if (!(option->commands & 1U << options->command))
		return error_usage("%s does not go with '%s'", name,
				   command_names[options->command]);
	if (option->live_only)
		options->sampling_flag = arena_strdup(&options->strings, name);
	return error_context(option->apply(options, (char *)options + option->offset, optarg), "%s",
			     name);
}

/* Profiles on a FAT or network file system are executable too, so this reads the first bytes. */
static bool is_program(const char *path, const struct stat *file)
{
	if (!S_ISREG(file->st_mode) || !(file->st_mode & 0111))
		return false;

	autoclose int fd = open(path, O_RDONLY | O_CLOEXEC);
	char start[5] = "";

	return read(fd, start, 4) > 0 &&
	       (starts_with(start, "#!") || starts_with(start, "\177ELF"));
}

/* With no command word, an operand may also be a mistyped one, or a program that lacks its --. */
static struct error *check_bare_file(const char *word)
{
	struct stat file;
	bool exists = stat(word, &file) == 0;

	/* Any other failure is reported when the file is opened. */
	if (same_text(word, "-") || (!exists && errno != ENOENT))
		return NULL;
	if (exists && is_program(word, &file))
		return error_usage("'%s' is a program; to run it: stacktop -- %s", word, word);
	if (exists && !S_ISDIR(file.st_mode))
		return NULL;
	for (size_t i = 0; i < COMMAND_COUNT; i++)
		if (text_distance(word, command_names[i]) <= 2 && i != COMMAND_TOP)
			return error_usage("unexpected '%s'; did you mean 'stacktop %s ...'?", word,
					   command_names[i]);
	return error_usage("there is no file '%s'; " WHERE_OPERANDS_GO, word);
}

static struct error *add_file(struct options *options, const char *word)
{
	struct session_config *session = &options->session;

	if (options->command == COMMAND_TOP)
		TRY(check_bare_file(word));
	if (options->command == COMMAND_DIFF && !session->base) {
		session->base = word;
		return NULL;
	}
	if (options->command == COMMAND_DIFF && session->input)
		return error_usage(
			"unexpected '%s'; 'diff' compares two files, and its filters are "
			"flags, such as --focus",
			word);
	session->input = session->input ?: word;
	vec_push(&session->files, word);
	return NULL;
}

static struct error *add_operand(struct options *options, const char *word)
{
	enum subcommand command = options->command;

	if ((command == COMMAND_EVENTS || command == COMMAND_ANNOTATE) && !options->pattern) {
		options->pattern = word;
		return NULL;
	}
	if (command == COMMAND_DUMP) {
		const struct option_info *pids = option_for('p');

		return pids->apply(options, (char *)options + pids->offset, word);
	}
	if (command == COMMAND_RECORD || command == COMMAND_EVENTS || command == COMMAND_DOCTOR)
		return error_usage("unexpected '%s'; '%s' opens no file; " WHERE_OPERANDS_GO, word,
				   command_names[command]);
	return add_file(options, word);
}

static struct error *parse_arguments(int argc, char **argv, struct options *options)
{
	autobuffer struct buffer letters = {0};
	autofree struct option *flags = describe_to_getopt(&letters);

	optind = 0;
	for (int value; (value = getopt_long(argc, argv, letters.data, flags, NULL)) != -1;) {
		if (value == OPERAND)
			TRY(add_operand(options, optarg));
		else if (value == ':')
			return error_usage("%s needs a value: %s", argv[optind - 1],
					   option_for(optopt)->argument);
		else if (value == '?')
			return unknown_flag(argv[optind - 1]);
		else
			TRY(apply_flag(options, option_for(value)));
	}
	if (optind < argc)
		options->session.target.command = argv + optind;
	else if (strcmp(argv[argc - 1], "--") == 0)
		return error_usage("no command follows --");
	return NULL;
}

/* On a file, -p and -t are filters, and take only numbers. */
static struct error *filter_by_ids(const char *list, bool are_threads, struct query *query)
{
	autofree char *words = xstrdup_or_null(list);

	for (char *rest = words, *word; (word = strsep(&rest, ","));) {
		uint64_t id;

		TRY(error_context(parse_number(word, 0, UINT32_MAX, &id),
				  "in a file, -p and -t take numbers, and --comm takes a name"));
		if (are_threads)
			vec_push(&query->tids, (uint32_t)id);
		else
			vec_push(&query->pids, (uint32_t)id);
	}
	return NULL;
}

static struct error *check_file(struct options *options)
{
	struct session_config *session = &options->session;

	if (session->target.command)
		return error_usage("give a file or a command, not both");
	if (options->sampling_flag)
		return error_usage(
			"%s is for sampling, and '%s' is a file that was sampled already",
			options->sampling_flag, session->input);

	size_t streams = same_text(session->base, "-");

	vec_each(file, &session->files)
		streams += same_text(*file, "-");
	if (streams > 1)
		return error_usage("only one of the profiles can be standard input");
	TRY(filter_by_ids(session->target.pids, false, &options->query));
	return filter_by_ids(session->target.tids, true, &options->query);
}

static struct error *choose_format(struct options *options)
{
	enum subcommand command = options->command;

	if (command != COMMAND_TOP && command != COMMAND_REPORT && command != COMMAND_DIFF)
		return NULL;
	if (options->output && !options->format_given)
		format_for_path(options->output, &options->format);
	if (!options->query.row_limit)
		return NULL;
	options->format_given = true;
	if (options->format != FORMAT_TEXT && options->format != FORMAT_STACKS)
		return error_usage("--limit is for text and stacks; %s always has every row",
				   format_info(options->format)->name);
	return NULL;
}

static struct error *check(struct options *options)
{
	struct session_config *session = &options->session;
	bool runs_commands = options->command <= COMMAND_ANNOTATE;
	enum frames_mode frames = options->query.folding.frames;

	if (session->target.command && !runs_commands)
		return error_usage("'%s' runs no command", command_names[options->command]);
	if (session->target.command_user && !session->target.command)
		return error_usage(
			"--as needs a command after --; to sample a user's processes, use -u");
	if (options->command == COMMAND_VIEW && !session->input)
		return error_usage("'view' needs a file: stacktop view stacktop.pb.gz");
	if (options->command == COMMAND_DIFF && !session->input)
		return error_usage("'diff' needs two files: stacktop diff OLD NEW");
	if (options->command == COMMAND_ANNOTATE && !options->pattern)
		return error_usage("'annotate' needs a function: stacktop annotate FUNCTION FILE");
	if (!options->push &&
	    (options->labels.count || options->push_text || options->push_interval))
		return error_usage("--label, --push-every and --push-text need --push URL");
	if (options->command == COMMAND_TOP && session->symfs && !session->input)
		return error_usage("--symfs needs a file");
	if (session->sampling.frequency && session->sampling.period)
		return error_usage("give -F or -c, not both");
	if (options->query.window.to && options->query.window.from >= options->query.window.to)
		return error_usage("--from must come before --to");
	if (options->keep && !options->rotate)
		return error_usage("--keep needs --rotate SECONDS");
	if (options->command == COMMAND_RECORD &&
	    (frames == FRAMES_MIXED || frames == FRAMES_SCRIPT))
		return error_usage("a recording keeps all frames or the native ones; give --frames "
				   "%s to 'view' or 'report'",
				   frames_mode_name(frames));
	if (options->command == COMMAND_REPORT && options->query.no_cmdline &&
	    query_is_by_cmdline(&options->query))
		return error_usage(
			"--by cmdline would write the command lines that --no-cmdline leaves out");
	if (query_is_by_capture(&options->query) && !session->input && !session->sampling.capture)
		return error_usage("--by capture needs --capture SYMBOL");
	return session->input ? check_file(options) : check_live_wait_flags(options);
}

struct error *options_parse(int argc, char **argv, struct options *options)
{
	struct session_config *session = &options->session;

	*options = (struct options){
		.session.target.command_fds = {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO},
		.session.sampling.max_stack = DEFAULT_MAX_STACK,
	};
	for (enum subcommand command = 0; argc > 1 && command < COMMAND_COUNT; command++) {
		if (strcmp(argv[1], command_names[command]) == 0) {
			options->command = command;
			argc--;
			argv++;
			break;
		}
	}

	/* Two builds may have different names, and then no stack of one would be in the other. */
	if (options->command == COMMAND_DIFF)
		options->query = (struct query){.by_amount = true, .by = BY_NOTHING};
	TRY(parse_arguments(argc, argv, options));
	if (options->help || options->version)
		return NULL;
	options->query.compare = session->base;
	session->base_has_times = options->query.by_amount;
	options->query.wakers = session->sampling.wakers;
	session->sampling.longer_than = options->query.longer_than;
	session->sampling.masks_literals = options->query.masks_literals;
	session->sampling.no_scripts = options->query.folding.frames == FRAMES_NATIVE;
	if (!session->max_memory)
		session->max_memory = session->input ? DEFAULT_FILE_MEMORY : DEFAULT_LIVE_MEMORY;
	TRY(choose_format(options));
	return check(options);
}

void options_free(struct options *options)
{
	query_free(&options->query);
	vec_free(&options->session.sampling.events);
	vec_free(&options->session.sampling.fields);
	vec_free(&options->labels);
	vec_free(&options->session.files);
	arena_free(&options->strings);
}
