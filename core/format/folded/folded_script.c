#include "core/format/folded/folded_script.h"

#include <ctype.h>

#include "core/runtime/runtime.h"

#define TOP_LEVEL "<module>"
#define LINE_DIGITS_MAX 9

static const char *const script_suffixes[] = {".py", ".js", ".mjs", ".cjs", ".ts", NULL};

/* Java's are not here, since its methods cannot be told from native functions in this format. */
static const char *const runtime_work[] = {
	COLLECTOR_NAME,		 GIL_WAIT_NAME, UNKNOWN_PYTHON_NAME, REGEXP_NAME, WASM_NAME,
	UNKNOWN_JAVASCRIPT_NAME, NULL};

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

/* "app.py", "node:fs", or code that came from no file: "<string>". */
static bool is_script_file(struct file_part file)
{
	autofree char *name = xstrndup(file.text, file.length);

	return (strrchr(name, '.') != name && ends_with_any(name, script_suffixes)) ||
	       starts_with(name, "node:") || (*name == '<' && ends_with(name, ">"));
}

bool folded_is_script(const char *frame, const struct map *programs)
{
	struct file_part file = find_file(frame);

	if (!file.length)
		return frame[0] == '[' && is_any_of(frame, runtime_work);
	return is_script_file(file) || starts_with(frame, TOP_LEVEL " (") ||
	       map_get(programs, program_key(file));
}

struct location_info folded_split_script(char *frame, struct map *programs, struct site_info *site)
{
	struct location_info location = {CODE_SCRIPT, {.name = ""}, .sites = site, .site_count = 1};
	struct file_part file = find_file(frame);

	*site = (struct site_info){.name = frame};
	if (!file.length)
		return location;
	if (!is_script_file(file))
		map_put(programs, program_key(file), true);

	char *path = frame + (file.text - frame);

	*(path - strlen(" (")) = path[file.length] = '\0';
	location.library = (struct library_info){.name = script_file_name(path), .path = path};
	site->file = path;
	site->line = file.line;
	return location;
}

void folded_add_script_file(struct buffer *name, const char *file, const char *path)
{
	if (*file && !runtime_is_package_source(path ?: ""))
		buffer_printf(name, " (%s)", file);
}
