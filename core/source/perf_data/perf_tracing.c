#include "core/source/perf_data/perf_tracing.h"

#include <regex.h>

#include "core/base/text.h"

#define MAGIC "\x17\x08\x44tracing"

/* The layout comes first, and takes a page at most; the print format after it may take many. */
#define LAYOUT_SIZE_MAX (16 * KIB)

#define FIELD_LINE_MAX 256

#define C_NAME "[A-Za-z_][A-Za-z0-9_]*"
#define FIXED_FIELD C_NAME "( " C_NAME "| \\*+(const)?)* " C_NAME "(\\[[^];]*])?"
#define TEXT_FIELD "__(data|rel)_loc char\\[] " C_NAME
#define FIELD_PATTERN                                                                              \
	"^\tfield:(" FIXED_FIELD "|" TEXT_FIELD ");"                                               \
	"\toffset:[0-9]{1,5};\tsize:[0-9]{1,5};\tsigned:[01];$"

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

/* Omits array bounds, which may be any expression and are implied by the size. */
static void add_field(struct buffer *format, const char *line)
{
	const char *place = strchr(line, ';');
	bool is_array = place[-1] == ']';
	const char *end = is_array ? strchr(line, '[') : place;

	buffer_printf(format, "%.*s%s%s\n", (int)(end - line), line, is_array ? "[]" : "", place);
}

/* libtraceevent trusts its input, so pass it only well-formed field lines. */
static char *rebuild_format(const regex_t *field_pattern, char *text)
{
	autobuffer struct buffer common = {0}, own = {0};

	for (const char *line; (line = strsep(&text, "\n"));)
		if (strlen(line) <= FIELD_LINE_MAX && regexec(field_pattern, line, 0, NULL, 0) == 0)
			add_field(strstr(line, " common_") ? &common : &own, line);
	return xasprintf("name: event\nID: 0\nformat:\n%s\n%s\nprint fmt:", buffer_text(&common),
			 buffer_text(&own));
}

static void add_format(struct perf_tracing *tracing, const regex_t *field_pattern,
		       const char *group, struct reader file)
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

	event->name = text_sanitize(xasprintf("%.64s:%.*s", group, (int)(id_line - name), name));

	autofree char *format = rebuild_format(field_pattern, start);

	tracing->failure =
		error_first(tracing->failure, tracepoint_parse(format, &event->tracepoint));
	map_put_pointer(&tracing->events, id, event);
}

/* Skips the parts that describe ftrace's own buffers. */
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

static void read_group(struct perf_tracing *tracing, const regex_t *field_pattern,
		       const char *group, struct reader *section)
{
	for (uint32_t left = reader_u32(section); left && !section->failed; left--)
		add_format(tracing, field_pattern, group, read_file(section));
}

void perf_tracing_read(struct perf_tracing *tracing, struct reader *section)
{
	regex_t field_pattern;

	if (regcomp(&field_pattern, FIELD_PATTERN, REG_EXTENDED | REG_NOSUB) != 0)
		return;
	skip_preamble(section);
	read_group(tracing, &field_pattern, "ftrace", section);
	for (uint32_t left = reader_u32(section); left && !section->failed; left--)
		read_group(tracing, &field_pattern, reader_string(section), section);
	regfree(&field_pattern);
}

struct traced_event *perf_tracing_find(const struct perf_tracing *tracing,
				       const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_TRACEPOINT ? map_get_pointer(&tracing->events, attr->config)
						  : NULL;
}
