/* Short headings for events' columns. */
#include <ctype.h>

#include "core/format/report/writers.h"

#define SHORTEST_TITLE 3

/* Each prefix has only one event, so it can stand alone. */
static char *call_title(const char *name, size_t width)
{
	int prefix = (int)strcspn(name, ":");
	autofree char *title = xasprintf("%.*s%s", prefix, name, strrchr(name, ':'));

	return strlen(title) <= width ? take(title) : xstrndup(name, (size_t)prefix);
}

static bool starts_word(const char *name, size_t at)
{
	return !at || ispunct((unsigned char)name[at - 1]);
}

/* The first word in which the names differ, and what follows it. */
static const char *differing_words(const char *name, const char *other)
{
	size_t at = 0;

	while (name[at] && name[at] == other[at])
		at++;
	while (!starts_word(name, at))
		at--;
	return name + at;
}

/* Most long names differ at their ends, as "syscalls:sys_enter_read" does. One word may not fit. */
static const char *last_words(const char *name, size_t width)
{
	size_t length = strlen(name), start = 0;

	for (size_t at = 1; length - start > width && at + SHORTEST_TITLE <= length; at++)
		if (starts_word(name, at))
			start = at;
	return name + start;
}

char *column_title(const struct snapshot *snapshot, uint32_t column, size_t width)
{
	const char *name = snapshot->columns[column].event.name;

	if (strlen(name) <= width)
		return xstrdup(name);
	if (starts_with(name, AROUND_PREFIX) || starts_with(name, CALLS_PREFIX))
		return call_title(name, width);

	const char *ending = last_words(name, width), *title = ending;

	for (uint32_t i = 0; i < snapshot->column_count; i++) {
		const char *other = snapshot->columns[i].event.name;

		if (!same_text(other, name) &&
		    strncmp(last_words(other, width), ending, width) == 0)
			title = differing_words(name, other);
	}
	return text_sanitize(xstrndup(title, width));
}
