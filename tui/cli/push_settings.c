#include "tui/cli/push_settings.h"

#include <sys/stat.h>
#include <sys/utsname.h>

#include "core/format/io/text_lines.h"

#define DEFAULT_INTERVAL (15 * SECOND)

/* A profile has the time of its start, and the server refuses one that is an hour old. */
#define INTERVAL_SECONDS_MAX 1800

/* The server allows 30 labels a series, and both it and the sink add some. */
#define LABELS_MAX 20
#define LABEL_NAME_MAX 1024
#define LABEL_VALUE_MAX 2048
#define NAME_START "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_"

#define PREFIX "STACKTOP_PUSH_"
#define CREDENTIALS_FILE PREFIX "CREDENTIALS"
#define CREDENTIAL_MAX (16 * KIB)
#define CREDENTIALS_LINES_MAX 1000

static const struct credential {
	const char *name;
	size_t offset; /* in struct push_server */
} credentials[] = {
	{PREFIX "TENANT", offsetof(struct push_server, tenant)},
	{PREFIX "USER", offsetof(struct push_server, user)},
	{PREFIX "PASSWORD", offsetof(struct push_server, password)},
	{PREFIX "TOKEN", offsetof(struct push_server, token)},
};

void push_settings_free(struct push_settings *settings)
{
	vec_free(&settings->pusher.labels);
	arena_free(&settings->strings);
}

static bool is_plain_text(const char *text)
{
	autofree char *safe = text_sanitize(xstrdup(text));

	return same_text(safe, text);
}

static bool has_label(const struct pusher_options *pusher, const char *name)
{
	vec_each(label, &pusher->labels)
		if (same_text(label->name, name))
			return true;
	return false;
}

static struct error *add_label(struct push_settings *settings, const char *argument)
{
	size_t length = strcspn(argument, "=");
	const char *name = arena_strndup(&settings->strings, argument, length);
	const char *value = argument + length + (argument[length] != 0);

	if (!*name || !*value)
		return error_usage("--label takes KEY=VALUE, such as env=prod, not '%s'", argument);
	if (!strchr(NAME_START, *name) || name[strspn(name, NAME_START DIGITS)] ||
	    starts_with(name, "__") || length > LABEL_NAME_MAX)
		return error_usage(
			"--label %.80s: a key is at most %d letters, digits and '_', and "
			"starts with neither a digit nor '__'",
			name, LABEL_NAME_MAX);
	if (!is_plain_text(value) || strlen(value) > LABEL_VALUE_MAX)
		return error_usage(
			"--label %s: a value is at most %d bytes of UTF-8, with no control "
			"characters",
			name, LABEL_VALUE_MAX);
	if (has_label(&settings->pusher, name))
		return error_usage("--label %s is given twice", name);
	vec_push(&settings->pusher.labels, (struct push_label){name, value});
	return NULL;
}

static struct error *read_labels(const struct options *options, struct push_settings *settings)
{
	struct utsname system = {0};

	if (options->labels.count > LABELS_MAX)
		return error_usage("give --label at most %d times", LABELS_MAX);
	vec_each(argument, &options->labels)
		TRY(add_label(settings, *argument));
	uname(&system);
	if (*system.nodename && !has_label(&settings->pusher, "host"))
		vec_push(&settings->pusher.labels,
			 (struct push_label){"host", text_sanitize(arena_strdup(&settings->strings,
										system.nodename))});
	return NULL;
}

static struct error *read_texts(const struct options *options, struct push_texts *texts)
{
	autofree char *list = xstrdup_or_null(options->push_text);

	for (char *rest = list, *word; (word = strsep(&rest, ","));)
		if (same_text(word, LABEL_KEY_CMDLINE))
			texts->cmdline = true;
		else if (same_text(word, LABEL_KEY_CAPTURE))
			texts->capture = true;
		else
			return error_usage("--push-text takes cmdline, capture or both, not '%s'",
					   word);
	if (texts->cmdline && options->query.no_cmdline)
		return error_usage("--push-text cmdline would send the command lines that "
				   "--no-cmdline leaves out");
	if (texts->capture && !options->session.sampling.capture)
		return error_usage("--push-text capture needs --capture SYMBOL");
	return NULL;
}

/* An empty value sets nothing. A line break in one would start another header. */
static struct error *set_credential(struct push_settings *settings,
				    const struct credential *credential, const char *value)
{
	const char **member = (void *)((char *)&settings->pusher.server + credential->offset);

	if (strlen(value) > CREDENTIAL_MAX || !is_plain_text(value))
		return error_new("%s must be at most %s of UTF-8, with no line break or other "
				 "control character",
				 credential->name, figure_bytes(CREDENTIAL_MAX).text);
	if (*value)
		*member = arena_strdup(&settings->strings, value);
	return NULL;
}

static struct error *read_line(const struct lines *lines, struct push_settings *settings)
{
	autofree char *copy = xstrdup(buffer_text(&lines->text));
	char *value, *name = line_split_setting(copy, &value);
	bool is_text = !memchr(buffer_text(&lines->text), 0, lines->text.size);

	if (lines->number > CREDENTIALS_LINES_MAX)
		return lines_error(lines, "there are too many lines for a file of credentials");
	if (is_text && (*name == '#' || (!*name && !value)))
		return NULL;
	for (size_t i = 0; is_text && value && i < ARRAY_SIZE(credentials); i++)
		if (same_text(name, credentials[i].name))
			return error_context(set_credential(settings, &credentials[i], value),
					     "%s: line %zu", byte_stream_name(lines->stream),
					     (size_t)lines->number);
	return lines_error(lines, "expected NAME=VALUE, where NAME is " PREFIX "TENANT, " PREFIX
				  "USER, " PREFIX "PASSWORD or " PREFIX "TOKEN");
}

static struct error *read_lines(struct byte_stream *stream, struct push_settings *settings)
{
	cleanup(lines_free) struct lines lines = lines_over(stream);

	for (bool found;;) {
		TRY(lines_next(&lines, &found));
		if (!found)
			return byte_stream_check(stream);
		TRY(read_line(&lines, settings));
	}
}

static struct error *read_file(const char *path, struct notices *notices,
			       struct push_settings *settings)
{
	struct byte_stream *stream;
	struct stat status;

	TRY(byte_stream_open(path, &stream));

	struct error *error = read_lines(stream, settings);

	byte_stream_close(stream);
	if (!error && stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
	    status.st_mode & S_IROTH &&
	    (settings->pusher.server.password || settings->pusher.server.token))
		notice_warning(notices, "push-credentials-readable", path);
	return error;
}

static const char *variable(const char *name)
{
	const char *value = getenv(name);

	return value && *value ? value : NULL;
}

static struct error *read_credentials(struct notices *notices, struct push_settings *settings)
{
	const struct push_server *server = &settings->pusher.server;

	if (variable(CREDENTIALS_FILE))
		TRY(error_context(read_file(variable(CREDENTIALS_FILE), notices, settings),
				  CREDENTIALS_FILE));
	unsetenv(CREDENTIALS_FILE);
	for (size_t i = 0; i < ARRAY_SIZE(credentials); i++) {
		char *value = getenv(credentials[i].name);

		if (!value)
			continue;
		TRY(set_credential(settings, &credentials[i], value));
		/* Or it would stay in /proc/PID/environ. */
		memset(value, 0, strlen(value));
		unsetenv(credentials[i].name);
	}
	if (server->token && (server->user || server->password))
		return error_new("set " PREFIX "TOKEN, or " PREFIX "USER and " PREFIX
				 "PASSWORD, but not both");
	if (!server->user != !server->password)
		return error_new("set both " PREFIX "USER and " PREFIX "PASSWORD, or neither");
	return NULL;
}

/* The curl command reads these variables, but its library does not. */
static struct error *read_authorities(struct push_server *server)
{
	const char *name = variable("CURL_CA_BUNDLE") ? "CURL_CA_BUNDLE" : "SSL_CERT_FILE";

	if (!starts_with(server->url, "https://"))
		return NULL;
	server->ca_file = variable(name);
	server->ca_directory = variable("SSL_CERT_DIR");
	return server->ca_file && access(server->ca_file, R_OK) != 0
		       ? error_errno(errno, "%s: cannot read %s", name, server->ca_file)
		       : NULL;
}

struct error *push_settings_read(const struct options *options, struct notices *notices,
				 struct push_settings *settings)
{
	settings->pusher = (struct pusher_options){
		.server.url = options->push,
		.interval = options->push_interval ?: DEFAULT_INTERVAL,
		.max_memory = options->session.max_memory,
		.longer_than = options->query.longer_than,
	};
	if (options->push_interval > INTERVAL_SECONDS_MAX * SECOND)
		return error_usage("--push-every is at most %d seconds, since the server refuses "
				   "old profiles",
				   INTERVAL_SECONDS_MAX);
	TRY(read_labels(options, settings));
	TRY(read_texts(options, &settings->pusher.texts));
	TRY(read_credentials(notices, settings));
	return read_authorities(&settings->pusher.server);
}
