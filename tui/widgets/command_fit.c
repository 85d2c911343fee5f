#include "tui/widgets/command_fit.h"

#include <ctype.h>

#include "tui/term/pen.h"

#define TAIL_WIDTH_MIN 6

/* Returns the last part of its path, and what follows; or NULL. Only a linker is known by its
 * output. */
static const char *first_file(const char *arguments)
{
	for (const char *word = arguments; *word; word += strspn(word, " ")) {
		size_t length = strcspn(word, " ");
		const char *slash = memrchr(word, '/', length), *name = slash ? slash + 1 : word;
		const char *dot = memrchr(name, '.', length - (size_t)(name - word));

		if (starts_with(word, "-plugin ") && strstr(word, " -o "))
			return strstr(word, " -o ") + 1;
		if (starts_with(word, "-o "))
			length += 1 + strcspn(word + length + 1, " ");
		else if (*word != '-' && dot && dot > name && isalpha((uint8_t)dot[1]))
			return name;
		word += length;
	}
	return NULL;
}

/* From the start of a word if one fits. */
static const char *tail_within(const char *text, int width)
{
	const char *tail = text_tail(text, (size_t)width), *space = strchr(tail, ' ');

	return tail > text && tail[-1] != ' ' && space ? space + 1 : tail;
}

char *command_shorten(const char *command, int width)
{
	int program = (int)strcspn(command, " "), room = width - program - 2;

	if (text_width(command) <= width || !command[program] || room < TAIL_WIDTH_MIN)
		return xstrdup(command);

	const char *arguments = command + program + 1;
	bool is_title = program && command[program - 1] == ':';
	const char *rest = is_title ? tail_within(arguments, room) : first_file(arguments);

	/* A file that is in view already needs no help. */
	if (!rest || (!is_title && (int)(rest - command + strcspn(rest, " ")) < width))
		return xstrdup(command);
	return xasprintf("%.*s …%s", program, command, rest);
}
