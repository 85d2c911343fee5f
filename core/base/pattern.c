#include "core/base/pattern.h"

#include <ctype.h>
#include <pcre2.h>

#include "core/base/posix_regex.h"

#define SPECIAL "\\^$.[]|()*+?{}"

/* Limits on one match. PCRE2 counts backtracking steps anew at each starting position. */
#define QUICK_STEPS_PER_POSITION 2000
#define SLOW_STEPS_PER_TEXT 10000000
#define HEAP_LIMIT_KIB 16384
#define DFA_WORKSPACE_INTS 4096

/* After this many slow attempts have failed, no more are made. */
#define FAILURES_MAX 16

struct pattern {
	char *text;
	bool ignores_case;
	struct error *error;	/* why the expression is invalid, or NULL */
	pcre2_code *expression; /* NULL if it matches only as plain text */
	pcre2_code *one_pass;	/* the same after ".*", so that the DFA reads a text only once */
	pcre2_match_data *match;
	pcre2_match_context *limits;
	struct notices *notices;
	unsigned failures;
};

static struct error *syntax_error(const char *text, const char *reason)
{
	return error_usage("'%s' is not a regular expression (%s); put \\ before each of " SPECIAL
			   " that stands for itself",
			   text, reason);
}

static struct error *compile(struct pattern *pattern)
{
	autobuffer struct buffer source = {0};
	const char *invalid = posix_regex_translate(pattern->text, pattern->ignores_case, &source);
	autofree char *one_pass = xasprintf("^.*(?:%s)", buffer_text(&source));
	PCRE2_UCHAR reason[128];
	PCRE2_SIZE offset;
	int code = PCRE2_ERROR_NOMEMORY;

	/* Possessive repeats would scan the text without counting steps. */
	uint32_t flags = PCRE2_DOTALL | PCRE2_DOLLAR_ENDONLY | PCRE2_NO_AUTO_POSSESS |
			 (pattern->ignores_case ? PCRE2_CASELESS : 0) |
			 (MB_CUR_MAX > 1 ? PCRE2_UTF | PCRE2_UCP : 0);

	if (invalid)
		return syntax_error(pattern->text, invalid);
	pattern->match = pcre2_match_data_create(1, NULL);
	pattern->limits = pcre2_match_context_create(NULL);
	if (pattern->match && pattern->limits)
		pattern->one_pass = pcre2_compile((PCRE2_SPTR)one_pass, strlen(one_pass), flags,
						  &code, &offset, NULL);
	if (pattern->one_pass)
		pattern->expression = pcre2_compile((PCRE2_SPTR)source.data, source.size, flags,
						    &code, &offset, NULL);
	if (pattern->expression)
		return NULL;
	pattern->failures = code == PCRE2_ERROR_PATTERN_TOO_LARGE;
	if (pattern->failures)
		return error_usage("'%s' is too large a regular expression; shorten it, or lower "
				   "its counts in { }",
				   pattern->text);
	pcre2_get_error_message(code, reason, sizeof(reason));
	return syntax_error(pattern->text, (char *)reason);
}

struct pattern *pattern_create(const char *text)
{
	struct pattern *pattern = xnew(struct pattern);

	pattern->text = xstrdup(text);
	pattern->ignores_case = true;
	for (const char *c = text; *c; c++)
		if (isupper((unsigned char)*c))
			pattern->ignores_case = false;
	if (strpbrk(text, SPECIAL))
		pattern->error = compile(pattern);
	return pattern;
}

void pattern_destroy(struct pattern *pattern)
{
	if (!pattern)
		return;
	pcre2_code_free(pattern->expression);
	pcre2_code_free(pattern->one_pass);
	pcre2_match_data_free(pattern->match);
	pcre2_match_context_free(pattern->limits);
	error_destroy(pattern->error);
	free(pattern->text);
	free(pattern);
}

struct error *pattern_check(const char *text)
{
	struct pattern *pattern = pattern_create(text);
	struct error *error = take(pattern->error);

	pattern_destroy(pattern);
	return error;
}

struct pattern *pattern_report_to(struct pattern *pattern, struct notices *notices)
{
	pattern->notices = notices;
	if (pattern->failures)
		notice_warning(notices, "pattern-too-complex", pattern->text);
	return pattern;
}

/* These two return as PCRE2 does: 0 or more for a match, less than NOMATCH if undecided. */

static int backtrack(const struct pattern *pattern, const char *text, size_t steps_per_text)
{
	size_t length = strlen(text), steps = steps_per_text / (length + 1);

	pcre2_set_heap_limit(pattern->limits, HEAP_LIMIT_KIB);
	pcre2_set_match_limit(pattern->limits, MAX(steps, QUICK_STEPS_PER_POSITION));
	return pcre2_match(pattern->expression, (PCRE2_SPTR)text, length, 0, 0, pattern->match,
			   pattern->limits);
}

static int run_dfa(const pcre2_code *code, const char *text, size_t start, uint32_t flags,
		   pcre2_match_data *match)
{
	int workspace[DFA_WORKSPACE_INTS];

	return pcre2_dfa_match(code, (PCRE2_SPTR)text, PCRE2_ZERO_TERMINATED, start, flags, match,
			       NULL, workspace, ARRAY_SIZE(workspace));
}

/* Backtracking is usually fastest. The DFA takes linear time, but has no back-references. */
static bool matches_expression(const struct pattern *pattern, const char *text)
{
	int result = pattern->expression ? backtrack(pattern, text, 0) : PCRE2_ERROR_NOMATCH;

	/* Invalid UTF-8 is matched as it is displayed. */
	if (result <= PCRE2_ERROR_UTF8_ERR1 && result >= PCRE2_ERROR_UTF8_ERR21) {
		autofree char *displayed = text_sanitize(xstrdup(text));

		return matches_expression(pattern, displayed);
	}
	if (result < PCRE2_ERROR_NOMATCH)
		result = run_dfa(pattern->one_pass, text, 0, PCRE2_DFA_SHORTEST, pattern->match);
	if (result < PCRE2_ERROR_NOMATCH && pattern->failures < FAILURES_MAX)
		result = backtrack(pattern, text, SLOW_STEPS_PER_TEXT);
	if (result < PCRE2_ERROR_NOMATCH && !((struct pattern *)pattern)->failures++)
		notice_warning(pattern->notices, "pattern-too-complex", pattern->text);
	return result >= 0;
}

static const char *find_plain(const struct pattern *pattern, const char *text)
{
	return pattern->ignores_case ? strcasestr(text, pattern->text)
				     : strstr(text, pattern->text);
}

bool pattern_matches(const struct pattern *pattern, const char *text)
{
	return find_plain(pattern, text) || matches_expression(pattern, text);
}

bool pattern_find(const struct pattern *pattern, const char *text, size_t *start, size_t *end)
{
	const char *plain = find_plain(pattern, text);

	if (plain) {
		*start = (size_t)(plain - text);
		*end = *start + strlen(pattern->text);
		return true;
	}
	if (!matches_expression(pattern, text) || backtrack(pattern, text, SLOW_STEPS_PER_TEXT) < 0)
		return false;

	const PCRE2_SIZE *bounds = pcre2_get_ovector_pointer(pattern->match);

	*start = bounds[0];
	*end = bounds[1];

	/* Backtracking stops at the first alternative that matches; POSIX takes the longest. */
	if (run_dfa(pattern->expression, text, *start, PCRE2_ANCHORED, pattern->match) >= 0)
		*end = bounds[1];
	return true;
}

bool pattern_matches_name(const struct pattern *pattern, const char *name, const char *aliases)
{
	if (pattern_matches(pattern, name))
		return true;

	autofree char *lines = xstrdup_or_null(aliases);

	for (char *rest = lines, *alias; (alias = strsep(&rest, "\n"));)
		if (*alias && pattern_matches(pattern, alias))
			return true;
	return false;
}

char *pattern_exact(const char *text)
{
	struct buffer exact = {0};

	buffer_add_byte(&exact, '^');
	for (; *text; text++) {
		if (strchr(SPECIAL, *text))
			buffer_add_byte(&exact, '\\');
		buffer_add_byte(&exact, (uint8_t)*text);
	}
	buffer_add_byte(&exact, '$');
	return exact.data;
}
