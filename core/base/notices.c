#include "core/base/notices.h"

#include "core/base/string_pool.h"
#include "core/base/text.h"
#include "core/base/thread.h"

/* A run of days must not grow without end. */
#define MOST_NOTICES 1000

struct notices {
	pthread_mutex_t lock;
	struct string_pool texts;
};

struct notices *notices_create(void)
{
	struct notices *notices = xnew(struct notices);

	pthread_mutex_init(&notices->lock, NULL);
	return notices;
}

void notices_destroy(struct notices *notices)
{
	if (!notices)
		return;
	string_pool_free(&notices->texts);
	pthread_mutex_destroy(&notices->lock);
	free(notices);
}

void notice(struct notices *notices, const char *format, ...)
{
	va_list arguments;

	if (!notices)
		return;
	va_start(arguments, format);
	autofree char *text = text_sanitize(xvasprintf(format, arguments));
	va_end(arguments);

	HOLD(&notices->lock);
	bool full = notices->texts.strings.count >= MOST_NOTICES;

	string_pool_id(&notices->texts, full ? "too many notices: later ones are left out" : text);
}

void notice_error(struct notices *notices, struct error *error)
{
	if (error)
		notice(notices, "%s", error->message);
	error_destroy(error);
}

size_t notices_count(struct notices *notices)
{
	HOLD(&notices->lock);
	return notices->texts.strings.count;
}

const char *notices_get(struct notices *notices, size_t position)
{
	HOLD(&notices->lock);
	return notices->texts.strings.items[position];
}
