#include "core/base/pattern.h"

#include <ctype.h>
#include <regex.h>

#include "core/base/text.h"

#define SPECIAL "\\^$.[]|()*+?{}"

struct pattern {
	char *text;
	bool ignores_case;
	bool is_expression;
	regex_t expression;
};

struct pattern *pattern_create(const char *text)
{
	struct pattern *pattern = xnew(struct pattern);

	pattern->text = xstrdup(text);
	pattern->ignores_case = true;
	for (const char *c = text; *c; c++)
		if (isupper((unsigned char)*c))
			pattern->ignores_case = false;

	int flags = REG_EXTENDED | (pattern->ignores_case ? REG_ICASE : 0);

	pattern->is_expression =
		strpbrk(text, SPECIAL) && regcomp(&pattern->expression, text, flags) == 0;
	return pattern;
}

void pattern_destroy(struct pattern *pattern)
{
	if (!pattern)
		return;
	if (pattern->is_expression)
		regfree(&pattern->expression);
	free(pattern->text);
	free(pattern);
}

struct error *pattern_check(const char *text)
{
	regex_t expression;
	char reason[128];
	int code = regcomp(&expression, text, REG_EXTENDED | REG_NOSUB);

	if (code == 0) {
		regfree(&expression);
		return NULL;
	}
	regerror(code, &expression, reason, sizeof(reason));
	return error_usage("'%s' is not a regular expression (%s); put \\ before each of " SPECIAL
			   " that stands for itself",
			   text, reason);
}

static const char *find_plain(const struct pattern *pattern, const char *text)
{
	return pattern->ignores_case ? strcasestr(text, pattern->text)
				     : strstr(text, pattern->text);
}

bool pattern_matches(const struct pattern *pattern, const char *text)
{
	return find_plain(pattern, text) ||
	       (pattern->is_expression && regexec(&pattern->expression, text, 0, NULL, 0) == 0);
}

bool pattern_find(const struct pattern *pattern, const char *text, size_t *start, size_t *end)
{
	const char *plain = find_plain(pattern, text);
	regmatch_t match;

	if (plain) {
		*start = (size_t)(plain - text);
		*end = *start + strlen(pattern->text);
		return true;
	}
	if (!pattern->is_expression || regexec(&pattern->expression, text, 1, &match, 0) != 0)
		return false;
	*start = (size_t)match.rm_so;
	*end = (size_t)match.rm_eo;
	return true;
}

bool pattern_matches_name(const struct pattern *pattern, const char *name, const char *aliases)
{
	if (pattern_matches(pattern, name))
		return true;

	autofree char *lines = aliases ? xstrdup(aliases) : NULL;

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
