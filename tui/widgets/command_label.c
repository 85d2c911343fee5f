#include "tui/widgets/command_label.h"

#include "tui/term/pen.h"

#define GAP " … "
#define SHELL_MARKS "'\"\\;&|()"
#define SHORTEST_PROGRAM 7

/* The most telling first. A word is shared if every line of its program has it. */
enum word_kind {
	WORD_SOURCE,
	WORD_OUTPUT,
	WORD_OPERAND,
	WORD_OPTION,
	WORD_SHARED_SOURCE,
	WORD_SHARED_OUTPUT,
	WORD_USELESS,
};

struct word {
	const char *text;
	enum word_kind kind;
	uint64_t count;
	bool is_shown;
};

struct command {
	char *copy;
	const char *program;
	VEC(struct word) words;
};

static void command_free(struct command *command)
{
	free(command->copy);
	vec_free(&command->words);
}

static struct command split_command(const char *line)
{
	struct command command = {xstrdup(line)};
	char *rest = command.copy, *first = strsep(&rest, " ");

	/* A kernel thread's name is in brackets, and is no path. */
	command.program = *first != '[' && *path_basename(first) ? path_basename(first) : first;
	for (char *word; (word = strsep(&rest, " "));)
		if (*word)
			vec_push(&command.words, (struct word){word});
	return command;
}

void word_counts_free(struct word_counts *counts)
{
	map_free(&counts->counts);
	map_free(&counts->seen);
}

/* The upper half of a value is the last line that had the word, so that a repeat counts once. */
static void count_word(struct word_counts *counts, uint64_t key)
{
	uint64_t value = map_get(&counts->counts, key);
	uint32_t line = (uint32_t)counts->seen.count;

	if (value >> 32 != line)
		map_put(&counts->counts, key, pair_key(line, (uint32_t)value + 1));
}

void word_counts_add(struct word_counts *counts, uint64_t process, const char *line)
{
	uint64_t key = hash_text(process, line);

	if (map_get(&counts->seen, key))
		return;
	map_put(&counts->seen, key, 1);

	cleanup(command_free) struct command command = split_command(line);
	uint64_t program = hash_text(0, command.program);

	count_word(counts, program);
	vec_each(word, &command.words)
		count_word(counts, hash_text(program, word->text));
}

static bool is_source(const char *word)
{
	static const char *const endings[] = {
		".c",	".cc",	  ".cpp",  ".cxx", ".C",     ".cu",  ".m",  ".mm",
		".s",	".S",	  ".asm",  ".f",   ".f90",   ".F90", ".rs", ".go",
		".zig", ".swift", ".java", ".kt",  ".scala", ".ml",  ".hs", ".proto",
		".ts",	".js",	  ".py",   ".rb",  ".pl",    ".php", ".sh"};

	for (size_t i = 0; i < ARRAY_SIZE(endings); i++)
		if (ends_with(word, endings[i]) && strlen(word) > strlen(endings[i]))
			return true;
	return false;
}

/* GCC's, such as "/tmp/ccA1b2C3.s", differ in every line and mean nothing. */
static bool is_temporary(const char *word)
{
	const char *name = path_basename(word);

	return name > word && strstr(word, "tmp") && starts_with(name, "cc") &&
	       strcspn(name, ".") == 8;
}

static enum word_kind kind_of(const char *word, bool follows_o, bool is_shared)
{
	bool is_option = word[0] == '-';

	if (is_temporary(word) || !word[strspn(word, SHELL_MARKS)])
		return WORD_USELESS;
	if (!is_option && is_source(word))
		return is_shared ? WORD_SHARED_SOURCE : WORD_SOURCE;
	if (!is_option && follows_o)
		return is_shared ? WORD_SHARED_OUTPUT : WORD_OUTPUT;
	return is_shared ? WORD_USELESS : is_option ? WORD_OPTION : WORD_OPERAND;
}

static void judge_words(const struct word_counts *counts, struct command *command)
{
	uint64_t program = hash_text(0, command->program);
	uint32_t lines = (uint32_t)map_get(&counts->counts, program);
	const char *before = "";

	vec_each(word, &command->words) {
		word->count = (uint32_t)map_get(&counts->counts, hash_text(program, word->text));
		word->kind = kind_of(word->text, same_text(before, "-o"), word->count >= lines);
		before = word->text;
	}
}

/* Of those that are not shown yet, are rarer than `limit`, and fit. NULL if there is none. */
static struct word *best_word(struct command *command, uint64_t limit, int room)
{
	struct word *best = NULL;

	vec_each(word, &command->words) {
		if (word->is_shown || word->kind == WORD_USELESS || word->count >= limit ||
		    text_width(word->text) > room)
			continue;
		if (!best ||
		    (COMPARE(word->kind, best->kind) ?: COMPARE(word->count, best->count)) < 0)
			best = word;
	}
	return best;
}

/* Drops a path's first folders until it fits. */
static const char *path_ending(const char *path, int width)
{
	for (const char *slash;
	     text_width(path) > width && (slash = strchr(path, '/')) && slash[1];)
		path = slash + 1;
	return path;
}

/* A cross compiler's name differs at its end: "aarch64-linux-gnu-gcc". */
static const char *program_ending(const char *program, int width)
{
	for (const char *dash; text_width(program) > width && (dash = strchr(program, '-')) &&
			       strlen(dash) > SHORTEST_PROGRAM / 2;)
		program = dash + 1;
	return program;
}

static char *join_shown(const struct command *command, const char *first_gap)
{
	struct buffer text = {0};
	const char *gap = first_gap;

	buffer_add_text(&text, command->program);
	vec_each(word, &command->words) {
		if (word->is_shown) {
			buffer_printf(&text, "%s%s", word == command->words.items ? " " : gap,
				      word->text);
			gap = " ";
		}
	}
	return text.data;
}

/* A server says at the end of its title what it is doing. */
static char *shorten_title(const char *title, const char *program, int width)
{
	const char *rest = title + strlen(program);
	const char *tail = text_tail(
		rest, (size_t)MAX(width - text_width(program) - text_width(GAP), SHORTEST_PROGRAM));
	const char *space = strchr(tail, ' ');

	return xasprintf("%s" GAP "%s", program,
			 tail > rest && tail[-1] != ' ' && space ? space + 1 : tail);
}

char *command_label(const struct word_counts *counts, const char *line, int width)
{
	cleanup(command_free) struct command command = split_command(line);

	judge_words(counts, &command);

	const char *whole = line + (command.program - command.copy);
	struct word *word = best_word(&command, UINT64_MAX, INT_MAX);

	if (!word && text_width(whole) > width && command.words.count &&
	    ends_with(command.program, ":"))
		return shorten_title(whole, command.program, width);
	if (!word || text_width(whole) <= width)
		return xstrdup(whole);

	int least = text_width(path_ending(word->text, 0));

	command.program = program_ending(command.program,
					 MAX(width - least - text_width(GAP), SHORTEST_PROGRAM));

	int room = width - text_width(command.program) - text_width(GAP);
	bool is_file = word->kind != WORD_OPERAND && word->kind != WORD_OPTION;

	/* A file is enough, unless other lines have it too. */
	uint64_t limit = is_file ? word->count : UINT64_MAX;

	word->text = path_ending(word->text, room);
	for (int left = room; word; word = best_word(&command, limit, left)) {
		word->is_shown = true;
		left -= text_width(word->text) + 1;
	}
	return join_shown(&command, least > room ? " " : GAP);
}
