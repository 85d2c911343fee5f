#include "core/format/folded/folded_script.h"

#include <ctype.h>

#define TOP_LEVEL "<module>"
#define LINE_DIGITS_MAX 9

struct file_part {
	const char *text; /* NULL if the frame has none */
	size_t length;
	uint32_t line;
};

static struct file_part find_file(const char *frame)
{
	const char *bracket = ends_with(frame, ")") ? strstr(frame, " (") : NULL;

	if (!bracket || bracket == frame)
		return (struct file_part){0};

	const char *file = bracket + strlen(" ("), *end = file + strlen(file) - 1, *digits = end;

	while (digits > file && isdigit((unsigned char)digits[-1]))
		digits--;
	if (digits == end || end - digits > LINE_DIGITS_MAX || digits[-1] != ':')
		return (struct file_part){file, (size_t)(end - file)};
	return (struct file_part){file, (size_t)(digits - 1 - file),
				  (uint32_t)strtoul(digits, NULL, 10)};
}

static uint64_t program_key(struct file_part file)
{
	return hash_bytes(0, file.text, file.length);
}

/* "app.py", or code that came from no file: "<string>". */
static bool is_python_file(struct file_part file)
{
	const char *end = file.text + file.length;

	return (file.length > strlen(".py") && starts_with(end - strlen(".py"), ".py")) ||
	       (file.text[0] == '<' && end[-1] == '>');
}

static bool is_runtime_work(const char *frame)
{
	return same_text(frame, "[garbage collection]") ||
	       same_text(frame, "[waiting for the GIL]") ||
	       same_text(frame, "[unknown Python code]");
}

bool folded_is_script(const char *frame, const struct map *programs)
{
	struct file_part file = find_file(frame);

	if (!file.length)
		return frame[0] == '[' && is_runtime_work(frame);
	return is_python_file(file) || starts_with(frame, TOP_LEVEL " (") ||
	       map_get(programs, program_key(file));
}

struct location_info folded_split_script(char *frame, struct map *programs, struct site_info *site)
{
	struct location_info location = {CODE_SCRIPT, {.name = ""}, .sites = site, .site_count = 1};
	struct file_part file = find_file(frame);

	*site = (struct site_info){.name = frame};
	if (!file.length)
		return location;
	if (!is_python_file(file))
		map_put(programs, program_key(file), true);

	char *path = frame + (file.text - frame);

	*(path - strlen(" (")) = path[file.length] = '\0';
	location.library = (struct library_info){.name = path_basename(path), .path = path};
	site->file = path;
	site->line = file.line;
	return location;
}
