#include "tui/config.h"

#include <fcntl.h>
#include <inttypes.h>
#include <strings.h>

#include "core/base/clock.h"
#include "core/base/text.h"
#include "core/base/user.h"
#include "core/format/io/text_lines.h"

#define LARGEST_FILE (64 * KIB)
#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define YES_OR_NO WORDS("no", "yes")

static const struct setting {
	const char *name;
	size_t offset;
	const char *const *words; /* NULL for the names of the tabs */
	bool is_seconds, may_be_all;
} settings[] = {
	{"theme", offsetof(struct config, theme), WORDS("auto", "dark", "light", "none")},
	{"sort", offsetof(struct config, sort), WORDS("self", "total", "name", "library")},
	{"view", offsetof(struct config, view)},
	{"expand", offsetof(struct config, callees), WORDS("callers", "callees")},
	{"ascii", offsetof(struct config, ascii), YES_OR_NO},
	{"mouse", offsetof(struct config, mouse), YES_OR_NO},
	{"frames", offsetof(struct config, frames), frames_mode_names},
	{"own-code", offsetof(struct config, own_code), YES_OR_NO},
	{"kernel", offsetof(struct config, kernel), YES_OR_NO},
	{"fold-unnamed", offsetof(struct config, fold_unnamed), YES_OR_NO},
	{"collapse-recursion", offsetof(struct config, collapse_recursion), YES_OR_NO},
	{"window", offsetof(struct config, window), .is_seconds = true, .may_be_all = true},
	{"refresh", offsetof(struct config, refresh), .is_seconds = true},
};

static const char *word_at(const struct setting *setting, int position)
{
	return setting->words ? setting->words[position] : view_table[position].tab;
}

static struct error *parse_word(const struct setting *setting, const char *value, int *choice)
{
	autobuffer struct buffer words = {0};

	for (int i = 0; word_at(setting, i); i++) {
		if (strcasecmp(value, word_at(setting, i)) == 0) {
			*choice = i;
			return NULL;
		}
		if (i)
			buffer_add_text(&words, word_at(setting, i + 1) ? ", " : " or ");
		buffer_add_text(&words, word_at(setting, i));
	}
	return error_new("%s must be %s, not '%.40s'", setting->name, buffer_text(&words), value);
}

static struct error *parse_seconds(const struct setting *setting, const char *value, uint64_t *time)
{
	char *end;
	double seconds = strtod(value, &end);

	if (setting->may_be_all && strcasecmp(value, "all") == 0)
		*time = 0;
	else if (!*end && seconds >= 0.1 && seconds <= 86400)
		*time = (uint64_t)(seconds * (double)SECOND);
	else
		return error_new("%s must be from 0.1 to 86400 seconds%s, not '%.40s'",
				 setting->name, setting->may_be_all ? ", or all" : "", value);
	return NULL;
}

static struct error *parse_line(char *line, struct config *config)
{
	const struct setting *nearest = settings;

	line[strcspn(line, "#")] = '\0';

	/* Text pasted from a web page has no-break spaces. */
	for (char *at = line; (at = strstr(at, "\u00a0"));)
		at[0] = at[1] = ' ';

	char *value, *name = line_split_setting(text_sanitize(line), &value);

	if (!value)
		return *name ? error_new("expected NAME = VALUE, not '%.40s'", name) : NULL;
	for (char *at = name; *at; at++)
		*at = *at >= 'A' && *at <= 'Z' ? (char)(*at - 'A' + 'a') : *at;
	for (size_t i = 1; i < ARRAY_SIZE(settings); i++)
		if (text_distance(name, settings[i].name) < text_distance(name, nearest->name))
			nearest = &settings[i];
	if (strcmp(name, nearest->name) != 0)
		return error_new("there is no setting '%.40s'; did you mean %s?", name,
				 nearest->name);

	void *field = (char *)config + nearest->offset;

	return nearest->is_seconds ? parse_seconds(nearest, value, field)
				   : parse_word(nearest, value, field);
}

static struct error *parse_lines(struct lines *lines, struct config *config)
{
	for (bool found;;) {
		TRY(lines_next(lines, &found));
		if (!found)
			return NULL;
		if (strlen(lines->text.data) < lines->text.size)
			return error_new("it is not text");
		TRY(error_context(parse_line(lines->text.data, config), "line %" PRIu64,
				  lines->number));
	}
}

struct error *config_parse(const char *text, size_t size, struct config *config)
{
	*config = (struct config){.frames = FRAMES_MIXED - FRAMES_ALL,
				  .mouse = true,
				  .kernel = true,
				  .window = 10 * SECOND,
				  .refresh = SECOND};
	if (size > LARGEST_FILE)
		return error_new("it is larger than 64 KiB, so it is no config file");

	struct byte_stream *stream = byte_stream_over("its text", text, size);
	struct lines lines = lines_over(stream);
	struct error *error = parse_lines(&lines, config);

	lines_free(&lines);
	byte_stream_close(stream);
	return error;
}

/* Under sudo, uses the invoking user's file unless root has one. */
static char *config_path(void)
{
	const char *base = getenv("XDG_CONFIG_HOME"), *home = getenv("HOME");

	if (base && base[0] == '/')
		return xasprintf("%s/stacktop/config", base);

	autofree char *own = home ? xasprintf("%s/.config/stacktop/config", home) : NULL;

	if (own && access(own, F_OK) == 0)
		return take(own);

	autofree char *callers = caller_home();

	return callers ? xasprintf("%s/.config/stacktop/config", callers) : NULL;
}

struct error *config_load(struct config *config)
{
	autofree char *path = config_path();
	autoclose int fd = path ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY) : -1;

	/* After su, HOME is often a folder that this user may not enter. */
	if (fd < 0 && (!path || errno == ENOENT || errno == ENOTDIR || errno == EACCES))
		return config_parse("", 0, config);

	autofree char *text = xmalloc(LARGEST_FILE + 1);
	ssize_t size = fd < 0 ? -1 : read(fd, text, LARGEST_FILE + 1);

	if (size < 0)
		return error_errno(errno, "cannot read %s", path);
	return error_context(config_parse(text, (size_t)size, config), "%s", path);
}
