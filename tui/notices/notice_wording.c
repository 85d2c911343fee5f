#include "tui/notices/notice_wording.h"

#include <inttypes.h>

#include "core/base/clock.h"
#include "core/base/text.h"
#include "tui/notices/wordings.h"

static const struct wording *const tables[] = {
	memory_wordings,     process_wordings,	 sampling_wordings, symbol_wordings,
	analyser_wordings,   recording_wordings, report_wordings,   export_wordings,
	text_input_wordings, file_wordings,	 push_wordings,
};

static const char *find_wording(const char *id)
{
	for (size_t i = 0; i < ARRAY_SIZE(tables); i++)
		for (const struct wording *wording = tables[i]; wording->id; wording++)
			if (strcmp(wording->id, id) == 0)
				return wording->text;
	return id;
}

static void add_argument(struct buffer *text, const char *placeholder,
			 const struct notice_argument *argument)
{
	if (argument->text)
		buffer_add_text(text, argument->text);
	else if (starts_with(placeholder, "{count}"))
		buffer_add_text(text, figure_count(argument->number).text);
	else if (starts_with(placeholder, "{bytes}"))
		buffer_add_text(text, figure_bytes(argument->number).text);
	else if (starts_with(placeholder, "{seconds}"))
		buffer_printf(text, "%.1f", to_seconds(argument->number));
	else
		buffer_printf(text, "%" PRId64, (int64_t)argument->number);
}

char *notice_text(struct notices *notices, size_t position)
{
	const struct notice *notice = notices_get(notices, position);
	const char *rest = find_wording(notice->id), *placeholder;
	struct buffer text = {0};

	for (size_t i = 0; i < notice->argument_count && (placeholder = strchr(rest, '{')); i++) {
		buffer_add(&text, rest, (size_t)(placeholder - rest));
		add_argument(&text, placeholder, &notice->arguments[i]);
		rest = placeholder + strcspn(placeholder, "}") + 1;
	}
	buffer_add_text(&text, rest);
	return text_sanitize(text.data);
}

char *notice_omitted_text(struct notices *notices, size_t position)
{
	uint64_t omitted = notices_omitted_after(notices, position);
	autofree char *last = omitted ? notice_text(notices, position) : NULL;

	return last ? xasprintf("%s more like this: %s", figure_count(omitted).text, last) : NULL;
}
