#include "tui/widgets/name_fit.h"

#include <ctype.h>

#include "core/base/text.h"
#include "tui/term/pen.h"

#define ELLIPSIS "…"

static bool is_word(char c)
{
	return isalnum((unsigned char)c) || c == '_';
}

static void remove_all(char *name, const char *noise)
{
	size_t length = strlen(noise);

	while ((name = strstr(name, noise)))
		memmove(name, name + length, strlen(name + length) + 1);
}

static bool follows(const char *name, const char *at, const char *word)
{
	size_t length = strlen(word);

	return (size_t)(at - name) >= length && strncmp(at - length, word, length) == 0;
}

/* Excludes the '<' of an operator, and those that open Rust's "<Type as Trait>". */
static bool opens_arguments(const char *name, const char *at)
{
	return *at == '<' && at >= name + strspn(name, "<") && !follows(name, at, "operator") &&
	       !follows(name, at, "operator<");
}

/* Keeps `kept` levels of template arguments. */
static char *collapse_arguments(const char *name, int kept)
{
	struct buffer out = {0};
	int depth = 0;

	buffer_add_text(&out, "");
	for (const char *at = name; *at; at++) {
		if (*at == '>' && depth && at[-1] != '-')
			depth--;
		if (depth <= kept)
			buffer_add_byte(&out, (uint8_t)*at);
		if ((depth ? *at == '<' : opens_arguments(name, at)) && depth++ == kept)
			buffer_add_text(&out, ELLIPSIS);
	}
	return out.data;
}

/* Removes the first "word::", unless it is the function's own class. */
static bool drop_namespace(char *name)
{
	for (char *colons = name; (colons = strstr(colons, "::")); colons += 2) {
		char *start = colons;

		while (start > name && is_word(start[-1]))
			start--;
		if (start < colons && strstr(colons + 2, "::")) {
			memmove(start, colons + 2, strlen(colons + 2) + 1);
			return true;
		}
	}
	return false;
}

/* Keeps the function's own name, and the start of its class if there is room. */
static char *keep_last_part(const char *name, int width)
{
	const char *last = name;

	for (const char *colons = name; (colons = strstr(colons, "::")); colons += 2)
		last = colons + 2;

	int room = width - text_width(last) - 3;

	if (room < 4)
		return xstrdup(last);

	size_t length = MIN(text_fit(name, room), 1 + strcspn(name + 1, "<"));

	return xasprintf("%.*s" ELLIPSIS "::%s", (int)length, name, last);
}

char *script_name_shorten(const char *name, int width)
{
	const char *rest = name, *dot;

	while (text_width(rest) + (rest > name) > width && (dot = strchr(rest, '.')) &&
	       strchr(dot + 1, '.'))
		rest = dot + 1;
	if (rest > name && text_width(rest) < width)
		return xasprintf(ELLIPSIS "%s", rest);

	const char *method = strrchr(rest, '.');
	int room = method ? width - text_width(method) - 1 : 0;

	if (text_width(rest) <= width || room < 4)
		return xstrdup(text_width(rest) <= width || !method ? rest : method + 1);
	return xasprintf("%.*s" ELLIPSIS "%s", (int)text_fit(rest, room), rest, method);
}

char *name_shorten(const char *name, int width)
{
	static const char *const noise[] = {"__cxx11::", "__1::", "(anonymous namespace)::"};
	autofree char *shorter = xstrdup(name);

	if (text_width(name) <= width)
		return take(shorter);
	for (size_t i = 0; i < ARRAY_SIZE(noise); i++)
		remove_all(shorter, noise[i]);
	for (int kept = 2; kept >= 0 && text_width(shorter) > width; kept--) {
		autofree char *longer = shorter;

		shorter = collapse_arguments(longer, kept);
	}
	for (int tries = 32; tries && text_width(shorter) > width && drop_namespace(shorter);)
		tries--;
	return text_width(shorter) > width ? keep_last_part(shorter, width) : take(shorter);
}
