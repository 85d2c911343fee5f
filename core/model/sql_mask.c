#include "core/model/sql_mask.h"

#include <strings.h>

#include "core/base/text.h"

#define MASK '?'

/* PostgreSQL's limit on a name. It also bounds the cost of looking for the closing tag. */
#define TAG_MAX 64

struct masker {
	char *start, *out;
	const char *in, *end;
	const char *last_newline; /* or NULL */

	/* A comment has begun whose end is not known, so what follows may be prose or SQL. */
	bool may_be_comment;
};

/* Words that SQL may have directly before a string: prefixes, keywords and types. */
static const char *const words_before_strings[] = {
	"b",	  "e",	   "n",	     "x",	"and",	    "as",	"between",   "binary",
	"by",	  "case",  "date",   "default", "distinct", "else",	"escape",    "for",
	"from",	  "glob",  "having", "ilike",	"in",	    "interval", "is",	     "json",
	"jsonb",  "like",  "match",  "not",	"on",	    "or",	"password",  "regexp",
	"return", "rlike", "select", "text",	"then",	    "time",	"timestamp", "timestamptz",
	"to",	  "uuid",  "when",   "where",	"zone"};

static bool is_digit(char c)
{
	return c >= '0' && c <= '9';
}

static bool is_letter(char c)
{
	return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || (c & 0x80);
}

static bool is_one_of(char c, const char *set)
{
	return c && strchr(set, c);
}

static char peek(const struct masker *masker, const char *at)
{
	return at < masker->end ? *at : (char)0;
}

static char *before_spaces(const struct masker *masker, char *at)
{
	while (at > masker->start && is_one_of(at[-1], " \t\r\n"))
		at--;
	return at;
}

/* If the output before `at` ends with `token` and perhaps spaces, where that starts; or NULL. */
static char *before_token(const struct masker *masker, char *at, char token)
{
	at = at ? before_spaces(masker, at) : NULL;
	return at && at > masker->start && at[-1] == token ? at - 1 : NULL;
}

static char *before_masked_row(const struct masker *masker, char *at)
{
	return before_token(masker, before_token(masker, before_token(masker, at, ')'), MASK), '(');
}

static const char *after_quoted(const struct masker *masker, const char *at, bool has_escapes)
{
	char quote = *at++;

	for (; at < masker->end; at++) {
		if (*at == quote && peek(masker, at + 1) != quote)
			return at + 1;
		if (at + 1 < masker->end && (*at == quote || (has_escapes && *at == '\\')))
			at++;
	}
	return masker->end;
}

static const char *after_text(const struct masker *masker, const char *from, const char *text,
			      size_t size)
{
	const char *found = memmem(from, (size_t)(masker->end - from), text, size);

	return found ? found + size : masker->end;
}

/* NULL if no $tag$ starts here. */
static const char *after_dollar_quoted(const struct masker *masker, const char *start)
{
	const char *at = start + 1;

	while (at - start < TAG_MAX &&
	       (is_letter(peek(masker, at)) || (at > start + 1 && is_digit(peek(masker, at)))))
		at++;
	if (peek(masker, at) != '$')
		return NULL;
	return after_text(masker, at + 1, start, (size_t)(at + 1 - start));
}

/* A sign belongs to the number unless it follows an operand. */
static bool expects_operand(const struct masker *masker)
{
	const char *at = before_spaces(masker, masker->out);

	return at == masker->start || is_one_of(at[-1], "=<>+-*/%(,[");
}

/* NULL if no number starts here. Letters count too, as in 0x1F and 1e-9. */
static const char *after_number(const struct masker *masker, const char *at)
{
	if (is_one_of(*at, "+-") && expects_operand(masker))
		at++;
	if (!is_digit(peek(masker, at + (peek(masker, at) == '.'))))
		return NULL;
	for (at++; at < masker->end; at++)
		if (!is_digit(*at) && !is_letter(*at) && *at != '.' &&
		    !(is_one_of(*at, "+-") && is_one_of(at[-1], "eE") &&
		      is_digit(peek(masker, at + 1))))
			break;
	return at;
}

static bool is_possessive(const struct masker *masker, const char *quote)
{
	return masker->may_be_comment && peek(masker, quote + 1) == 's' &&
	       peek(masker, quote + 2) == ' ';
}

/* Whether the next quote belongs to a word, as in "don't". In SQL itself none does. */
static bool is_apostrophe(const struct masker *masker)
{
	const char *word = masker->out;

	if (!masker->may_be_comment)
		return false;
	while (word > masker->start && (is_letter(word[-1]) || is_digit(word[-1])))
		word--;

	size_t size = (size_t)(masker->out - word);

	if (!size)
		return false;
	if (is_possessive(masker, masker->in))
		return true;
	for (size_t i = 0; i < ARRAY_SIZE(words_before_strings); i++)
		if (strlen(words_before_strings[i]) == size &&
		    strncasecmp(word, words_before_strings[i], size) == 0)
			return false;
	return *word != '_'; /* MySQL names a character set so, as in _utf8'x' */
}

/* NULL if no literal starts here. */
static const char *after_literal(const struct masker *masker)
{
	const char *at = masker->in;

	if (*at == MASK)
		return at + 1;
	if (*at == '\'')
		return is_apostrophe(masker) ? NULL : after_quoted(masker, at, false);
	if (is_one_of(*at, "eEbBxXnN") && peek(masker, at + 1) == '\'' &&
	    !is_possessive(masker, at + 1))
		return after_quoted(masker, at + 1, is_one_of(*at, "eE"));
	if (*at == '$')
		return after_dollar_quoted(masker, at);
	at = after_number(masker, at);

	/* A number takes its apostrophe with it, as in "90's". */
	return at && masker->may_be_comment && peek(masker, at) == '\'' ? at + 1 : at;
}

/* The end of a name, a parameter, a comment or one other character. */
static const char *after_kept(struct masker *masker)
{
	const char *at = masker->in;

	/* In prose these need not be closed, and all the values after them would be kept. */
	if (!masker->may_be_comment && is_one_of(*at, "\"`"))
		return after_quoted(masker, at, false);
	if (!masker->may_be_comment && *at == '/' && peek(masker, at + 1) == '*')
		return after_text(masker, at + 2, "*/", 2);
	if (*at == '-' && peek(masker, at + 1) == '-') {
		if (masker->last_newline && at < masker->last_newline)
			return after_text(masker, at, "\n", 1);

		/* Once line breaks have become spaces, the end of such a comment is not known. */
		masker->may_be_comment = true;
		return at + 2;
	}
	if (!is_letter(*at) && *at != '$')
		return at + 1;
	while (at < masker->end && (is_letter(*at) || is_digit(*at) || *at == '$'))
		at++;
	return at;
}

static void add_mask(struct masker *masker)
{
	char *earlier = before_token(masker, before_token(masker, masker->out, ','), MASK);

	masker->out = earlier ?: masker->out;
	*masker->out++ = MASK;
}

static void merge_rows(struct masker *masker)
{
	char *comma = before_token(masker, before_masked_row(masker, masker->out), ',');

	if (before_masked_row(masker, comma))
		masker->out = before_spaces(masker, comma);
}

static void keep(struct masker *masker, const char *end)
{
	size_t size = (size_t)(end - masker->in);

	memmove(masker->out, masker->in, size);
	masker->out += size;
	masker->in = end;
}

char *sql_mask(char *text)
{
	size_t size = strlen(text), suffix = ends_with(text, APPROXIMATE) ? strlen(APPROXIMATE) : 0;
	struct masker masker = {text, text, text, text + size - suffix, strrchr(text, '\n')};

	while (masker.in < masker.end) {
		const char *end = after_literal(&masker);
		bool ends_row = *masker.in == ')';

		if (end) {
			add_mask(&masker);
			masker.in = end;
		} else {
			keep(&masker, after_kept(&masker));
		}
		if (ends_row)
			merge_rows(&masker);
	}
	keep(&masker, text + size + 1);
	return text;
}
