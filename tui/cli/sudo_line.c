#include "tui/cli/sudo_line.h"

#include "core/base/text.h"

#define PLAIN_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-+=,./:@%"

static bool is_printable(const char *word)
{
	autofree char *safe = text_sanitize(xstrdup(word));

	return strcmp(safe, word) == 0;
}

/* A word with control characters is quoted as $'...', so that it is safe to print and paste. */
static void add_word(struct buffer *line, const char *word)
{
	bool escapes = !is_printable(word);

	if (*word && !word[strspn(word, PLAIN_CHARACTERS)]) {
		buffer_printf(line, " %s", word);
		return;
	}
	buffer_add_text(line, escapes ? " $'" : " '");
	for (const unsigned char *byte = (const unsigned char *)word; *byte; byte++) {
		if (escapes && (*byte < ' ' || *byte > '~' || *byte == '\'' || *byte == '\\'))
			buffer_printf(line, "\\%03o", *byte);
		else if (*byte == '\'')
			buffer_add_text(line, "'\\''");
		else
			buffer_add_byte(line, *byte);
	}
	buffer_add_byte(line, '\'');
}

/* sudo uses its own PATH. On some distributions it lacks even /usr/local/bin. */
static bool sudo_finds(const char *name, const char *program)
{
	autofree char *usual = xasprintf("/usr/bin/%s", name);

	return strchr(name, '/') || !program || same_text(usual, program);
}

char *sudo_line(char *const *arguments)
{
	autofree char *program = realpath("/proc/self/exe", NULL);
	struct buffer line = {0};

	buffer_add_text(&line, "sudo");
	add_word(&line, sudo_finds(arguments[0], program) ? arguments[0] : program);
	while (*++arguments)
		add_word(&line, *arguments);
	return line.data;
}
