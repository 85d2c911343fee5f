/* The text of -e, and the same bytes as a tracepoint's payload. */
#include "core/source/event/event.h"
#include "core/source/event/syntax.h"
#include "core/source/event/tracepoint.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void describe(const uint8_t *data, size_t size)
{
	char key[] = LABEL_KEY_FIELD "name";
	cleanup(buffer_free) struct buffer packed = {0};
	struct tracepoint_field fields[] = {
		{key, 0, 4, LABEL_TEXT, FIELD_AT_OFFSET},
		{key, 4, 4, LABEL_TEXT, FIELD_AT_RELATIVE},
		{key, 8, 8, LABEL_SIGNED},
		{key, 16, 4, LABEL_DEVICE},
		{key, 20, 0, LABEL_TEXT},
		{key, 0, 4, LABEL_TEXT, FIELD_AT_OFFSET},
	};
	struct tracepoint tracepoint = {.flags_offset = 2, .fields = {fields, ARRAY_SIZE(fields)}};
	struct event event = {.tracepoint = &tracepoint};
	struct event_payload payload = {.raw = data, .raw_size = size};
	struct label_list rest = event_labels(&event, &payload, &packed);

	event_in_interrupt(&event, &payload);
	if (rest.size > EVENT_LABELS_MAX)
		abort();
	for (struct label label; label_next(&rest, &label);)
		if (strcmp(label.key, key) != 0)
			abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	autofree char *list = xstrndup((const char *)data, size);
	cleanup(event_specs_free) event_specs specs = {0};
	struct error *error = event_specs_parse(list, &specs);
	struct perf_event_attr attr;

	if (error && !error->usage)
		abort();
	for (size_t i = 0; !error && i < specs.count; i++)
		generic_event_find(specs.items[i].name, &attr);
	error_destroy(error);
	describe(data, size);
	return 0;
}
