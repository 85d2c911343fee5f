#include "core/runtime/v8/v8_source.h"

#include <ctype.h>

#define LINE_SEPARATOR 0x2028
#define PARAGRAPH_SEPARATOR 0x2029
#define LINES_MAX (2 * MIB)
#define MEMBERS_MAX (256 * KIB)
#define CLASS_NAMES_MAX (4 * MIB) /* bytes */
#define NESTING_MAX 1024
#define WORD_MAX 256

struct open_bracket {
	char closer;	   /* or '`' for the `${` of a template */
	const char *class; /* if this is its body */

	/* A class that has been named directly inside this, and whose body has not begun. */
	const char *next_class;
};

/* Follows brackets, except those in strings, comments and regular expressions. */
struct class_scanner {
	const uint16_t *start, *at, *end;
	struct arena *arena;
	struct open_bracket open[NESTING_MAX];
	size_t depth, name_bytes;
	bool after_value; /* so a slash divides */
	bool after_class, failed;
	VEC(struct class_member) members;
};

/* After these, as after an operator, a slash starts a regular expression. */
static const char *const operator_words[] = {"return", "typeof", "case",  "in",	   "of",    "do",
					     "else",   "void",	 "throw", "yield", "await", NULL};

static bool is_word_unit(uint16_t unit)
{
	return unit < 0x80 ? isalnum(unit) || unit == '_' || unit == '$'
			   : unit != LINE_SEPARATOR && unit != PARAGRAPH_SEPARATOR &&
				     unit != 0xa0 && unit != 0xfeff;
}

static bool accept(struct class_scanner *scanner, char unit)
{
	bool is_next = scanner->at < scanner->end && *scanner->at == unit;

	scanner->at += is_next;
	return is_next;
}

static void open_bracket(struct class_scanner *scanner, char closer)
{
	struct open_bracket *outer = &scanner->open[scanner->depth];

	if (closer == ')' && outer->class)
		vec_push(&scanner->members,
			 (struct class_member){(uint32_t)(scanner->at - 1 - scanner->start),
					       outer->class});
	scanner->failed |=
		scanner->depth + 1 == NESTING_MAX || scanner->members.count > MEMBERS_MAX;
	if (!scanner->failed)
		scanner->open[++scanner->depth] = (struct open_bracket){
			closer, closer == '}' ? take(outer->next_class) : NULL};
}

/* Up to the closing quote, or in a template up to the next `${`. */
static void skip_quoted(struct class_scanner *scanner, char quote)
{
	bool in_set = false;

	scanner->after_value = true;
	while (scanner->at < scanner->end) {
		uint16_t unit = *scanner->at++;

		if (unit == quote && !in_set)
			return;
		if (unit == '\n' && quote != '`')
			break;
		if (unit == '$' && quote == '`' && accept(scanner, '{')) {
			open_bracket(scanner, '`');
			scanner->after_value = false;
			return;
		}
		in_set = quote == '/' && (unit == '[' || (in_set && unit != ']'));
		scanner->at += unit == '\\' && scanner->at < scanner->end;
	}
	scanner->failed = true;
}

static void close_bracket(struct class_scanner *scanner, char unit)
{
	char closer = scanner->open[scanner->depth].closer;

	scanner->failed |= closer != unit && !(closer == '`' && unit == '}');
	scanner->depth -= !scanner->failed;
	scanner->after_value = unit != '}';
	if (closer == '`')
		skip_quoted(scanner, '`');
}

static void skip_line(struct class_scanner *scanner)
{
	while (scanner->at < scanner->end && *scanner->at != '\n' && *scanner->at != '\r')
		scanner->at++;
}

static bool skip_comment(struct class_scanner *scanner)
{
	if (accept(scanner, '/')) {
		skip_line(scanner);
		return true;
	}
	if (!accept(scanner, '*'))
		return false;
	while (scanner->at < scanner->end && !(*scanner->at++ == '*' && accept(scanner, '/')))
		continue;
	return true;
}

static void read_word(struct class_scanner *scanner, bool after_class)
{
	const uint16_t *first = --scanner->at;
	bool is_property = first > scanner->start && first[-1] == '.';
	char word[sizeof("extends") + 1] = "";

	while (scanner->at < scanner->end && is_word_unit(*scanner->at))
		scanner->at++;

	size_t length = (size_t)(scanner->at - first);

	for (size_t i = 0; !is_property && i < MIN(length, sizeof(word) - 1); i++)
		word[i] = (char)MIN(first[i], 0x7f);
	scanner->after_value = !is_any_of(word, operator_words);
	scanner->after_class = same_text(word, "class");
	if (after_class && length < WORD_MAX && !same_text(word, "extends")) {
		autobuffer struct buffer name = {0};

		utf16_add(&name, first, length);
		scanner->name_bytes += ALIGN_UP(name.size + 1, 8);
		scanner->failed |= scanner->name_bytes > CLASS_NAMES_MAX;
		scanner->open[scanner->depth].next_class = arena_strdup(scanner->arena, name.data);
	}
}

static void scan_token(struct class_scanner *scanner)
{
	uint16_t unit = *scanner->at++;
	bool after_class = scanner->after_class, after_value = scanner->after_value;

	if ((unit < 0x80 ? isspace(unit) : !is_word_unit(unit)) ||
	    (unit == '/' && skip_comment(scanner)))
		return;
	scanner->after_class = scanner->after_value = false;
	if (is_word_unit(unit))
		read_word(scanner, after_class);
	else if (unit == '"' || unit == '\'' || unit == '`' || (unit == '/' && !after_value))
		skip_quoted(scanner, (char)unit);
	else if (unit == '(' || unit == '[' || unit == '{')
		open_bracket(scanner, unit == '(' ? ')' : unit == '[' ? ']' : '}');
	else if (unit == ')' || unit == ']' || unit == '}')
		close_bracket(scanner, (char)unit);
	else if ((unit == '+' || unit == '-') && accept(scanner, (char)unit))
		scanner->after_value = after_value;
	else if (unit == '#' && accept(scanner, '!'))
		skip_line(scanner);
	else if (unit == ';')
		scanner->open[scanner->depth].next_class = NULL;
}

/* Whether a slash divides is a guess. A wrong one unbalances the brackets: then none is named. */
static void find_members(const utf16_text *text, struct arena *arena, struct source_index *index)
{
	autofree struct class_scanner *scanner = xnew(struct class_scanner);

	scanner->start = scanner->at = text->items;
	scanner->end = text->items + text->count;
	scanner->arena = arena;
	while (scanner->at < scanner->end && !scanner->failed)
		scan_token(scanner);
	if (!scanner->failed && !scanner->depth && scanner->members.count) {
		index->members = arena_copy(arena, scanner->members.items,
					    scanner->members.count * sizeof(*index->members));
		index->member_count = (uint32_t)scanner->members.count;
	}
	vec_free(&scanner->members);
}

struct source_index source_index_create(const utf16_text *text, struct arena *arena)
{
	autovec VEC(uint32_t) starts = {0};

	vec_push(&starts, 0);
	for (uint32_t i = 0; i < text->count; i++) {
		uint16_t unit = text->items[i];

		if (unit == '\n' || unit == LINE_SEPARATOR || unit == PARAGRAPH_SEPARATOR ||
		    (unit == '\r' && (i + 1 == text->count || text->items[i + 1] != '\n')))
			vec_push(&starts, i + 1);
		if (starts.count > LINES_MAX)
			return (struct source_index){0};
	}

	struct source_index index = {
		arena_copy(arena, starts.items, starts.count * sizeof(*starts.items)),
		.line_count = (uint32_t)starts.count};

	find_members(text, arena, &index);
	return index;
}

uint32_t source_line(const struct source_index *index, int32_t position)
{
	uint32_t low = 0, high = position < 0 ? 0 : index->line_count;

	while (low < high) {
		uint32_t middle = (low + high) / 2;

		if (index->line_starts[middle] <= (uint32_t)position)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static int compare_members(const void *a, const void *b)
{
	return COMPARE(((const struct class_member *)a)->position,
		       ((const struct class_member *)b)->position);
}

const char *source_class(const struct source_index *index, int32_t position)
{
	const struct class_member *member =
		index->member_count
			? bsearch(&(struct class_member){(uint32_t)position}, index->members,
				  index->member_count, sizeof(*member), compare_members)
			: NULL;

	return member ? member->class : NULL;
}
