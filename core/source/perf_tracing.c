#include "core/source/perf_tracing.h"

#include "core/base/text.h"

#define MAGIC "\x17\x08\x44tracing"

/* The layout comes first, and takes a page at most; the print format after it may take many. */
#define LAYOUT_SIZE_MAX (16 * KIB)

void perf_tracing_free(struct perf_tracing *tracing)
{
	map_each(slot, &tracing->events) {
		struct traced_event *event = slot->pointer;

		tracepoint_destroy(event->tracepoint);
		free(event->name);
		free(event);
	}
	map_free(&tracing->events);
	error_destroy(tracing->failure);
}

static struct reader read_file(struct reader *section)
{
	return reader_part(section, reader_u64(section));
}

static void add_format(struct perf_tracing *tracing, const char *group, struct reader file)
{
	if (!file.size)
		return;

	autofree char *start = xstrndup((const char *)file.data, MIN(file.size, LAYOUT_SIZE_MAX));
	const char *id_line = strstr(start, "\nID: ");

	if (!starts_with(start, "name: ") || !id_line)
		return;

	uint64_t id = strtoull(id_line + strlen("\nID: "), NULL, 10);
	const char *name = start + strlen("name: ");

	if (map_get(&tracing->events, id))
		return;

	struct traced_event *event = xnew(struct traced_event);
	autofree char *format = xasprintf("%s\nprint fmt:", start);

	event->name = text_sanitize(xasprintf("%.64s:%.*s", group, (int)(id_line - name), name));
	tracing->failure =
		error_first(tracing->failure, tracepoint_parse(format, &event->tracepoint));
	map_put_pointer(&tracing->events, id, event);
}

/* What only a reader of ftrace's own buffers needs. */
static void skip_preamble(struct reader *section)
{
	const void *magic = reader_bytes(section, strlen(MAGIC));

	if (!magic || memcmp(magic, MAGIC, strlen(MAGIC)) != 0)
		reader_fail(section);
	reader_string(section); /* the version */
	reader_u8(section);	/* the byte order */
	reader_u8(section);	/* the size of a long */
	reader_u32(section);	/* the size of a page */
	for (int header = 0; header < 2; header++) {
		reader_string(section);
		read_file(section);
	}
}

static void read_group(struct perf_tracing *tracing, const char *group, struct reader *section)
{
	for (uint32_t left = reader_u32(section); left && !section->failed; left--)
		add_format(tracing, group, read_file(section));
}

void perf_tracing_read(struct perf_tracing *tracing, struct reader *section)
{
	skip_preamble(section);
	read_group(tracing, "ftrace", section);
	for (uint32_t left = reader_u32(section); left && !section->failed; left--)
		read_group(tracing, reader_string(section), section);
}

struct traced_event *perf_tracing_find(const struct perf_tracing *tracing,
				       const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_TRACEPOINT ? map_get_pointer(&tracing->events, attr->config)
						  : NULL;
}
