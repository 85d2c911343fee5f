#include "core/base/error.h"

static struct error *error_create(char *message, int code, bool usage)
{
	struct error error = {.message = message, .code = code, .usage = usage};

	return xmemdup(&error, sizeof(error));
}

struct error *error_new(const char *format, ...)
{
	return error_create(FORMATTED(format), 0, false);
}

struct error *error_usage(const char *format, ...)
{
	return error_create(FORMATTED(format), 0, true);
}

struct error *error_errno(int code, const char *format, ...)
{
	autofree char *what = FORMATTED(format);

	/* %m is safe in any thread, and C libraries disagree on what strerror_r returns. */
	errno = code;
	return error_create(xasprintf("%s: %m", what), code, false);
}

struct error *error_if_no_descriptors(int code)
{
	if (code == EMFILE)
		return error_new("too few file descriptors; raise the limit with: ulimit -n 4096");
	if (code == ENFILE)
		return error_new("the system is out of file descriptors; see: sysctl fs.file-max");
	return NULL;
}

struct error *error_context(struct error *error, const char *format, ...)
{
	if (!error)
		return NULL;

	autofree char *context = FORMATTED(format);
	autofree char *cause = error->message;

	error->message = xasprintf("%s: %s", context, cause);
	return error;
}

struct error *error_append(struct error *error, const char *format, ...)
{
	autofree char *start = error->message;
	autofree char *end = FORMATTED(format);

	error->message = xasprintf("%s%s", start, end);
	return error;
}

void error_destroy(struct error *error)
{
	if (error)
		free(error->message);
	free(error);
}

struct error *error_first(struct error *first, struct error *second)
{
	if (!first)
		return second;
	error_destroy(second);
	return first;
}
