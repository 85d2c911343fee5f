/* The text of -e, and the same bytes as a tracepoint's payload. */
#include "core/source/event/event.h"
#include "core/source/event/syntax.h"
#include "core/source/event/tracepoint.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void describe(const uint8_t *data, size_t size)
{
	char name[] = "field", text[EVENT_FIELDS_MAX];
	struct tracepoint_field fields[] = {
		{name, 0, 4, FIELD_TEXT_AT}, {name, 4, 4, FIELD_TEXT_RELATIVE},
		{name, 8, 8, FIELD_SIGNED},  {name, 16, 4, FIELD_DEVICE},
		{name, 20, 0, FIELD_TEXT},   {name, 0, 4, FIELD_TEXT_AT},
	};
	struct tracepoint tracepoint = {.flags_offset = 2, .fields = {fields, ARRAY_SIZE(fields)}};
	struct event event = {.tracepoint = &tracepoint};
	struct event_payload payload = {.raw = data, .raw_size = size};
	uint32_t length = event_describe(&event, &payload, text);

	event_in_interrupt(&event, &payload);
	if (length % 8 || length > sizeof(text) || (length && text[length - 1]))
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
