#include "tui/widgets/transcript.h"

#define LONGEST_LINE 1000
#define ESCAPE '\033'

static void end_line(struct transcript *transcript)
{
	char **slot = &transcript->lines[transcript->count++ % TRANSCRIPT_LINES];

	free(*slot);
	*slot = text_sanitize(xstrdup(buffer_text(&transcript->partial)));
	buffer_clear(&transcript->partial);
	transcript->state = IN_TEXT;
}

static void add_text(struct transcript *transcript, char byte)
{
	struct buffer *line = &transcript->partial;

	if (transcript->state == AFTER_RETURN)
		buffer_clear(line);
	transcript->state = byte == ESCAPE ? AFTER_ESCAPE : IN_TEXT;
	if (byte == '\t')
		buffer_add(line, "        ", 8 - line->size % 8);
	else if (byte && byte != ESCAPE && byte != '\a')
		buffer_add_byte(line, (uint8_t)byte);
	if (line->size >= LONGEST_LINE)
		end_line(transcript);
}

static void add_byte(struct transcript *transcript, char byte)
{
	if (byte == '\n') {
		end_line(transcript);
	} else if (byte == '\r') {
		transcript->state = AFTER_RETURN;
	} else if (transcript->state == AFTER_ESCAPE) {
		if (byte < ' ' || byte > '/')
			transcript->state = byte == '['	  ? IN_SEQUENCE
					    : byte == ']' ? IN_STRING
							  : IN_TEXT;
	} else if (transcript->state == IN_SEQUENCE) {
		if (byte >= '@')
			transcript->state = IN_TEXT;
	} else if (transcript->state == IN_STRING) {
		if (byte == '\a' || byte == ESCAPE)
			transcript->state = byte == ESCAPE ? AFTER_ESCAPE : IN_TEXT;
	} else {
		add_text(transcript, byte);
	}
}

void transcript_add(struct transcript *transcript, const char *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++)
		add_byte(transcript, bytes[i]);
}

void transcript_move(struct transcript *from, struct transcript *to)
{
	to->count = MAX(to->count, from->count - MIN(from->count, TRANSCRIPT_LINES));
	for (; to->count < from->count; to->count++) {
		size_t slot = to->count % TRANSCRIPT_LINES;

		free(to->lines[slot]);
		to->lines[slot] = take(from->lines[slot]);
	}
	buffer_clear(&to->partial);
	buffer_add_text(&to->partial, buffer_text(&from->partial));
}

void transcript_free(struct transcript *transcript)
{
	for (size_t i = 0; i < TRANSCRIPT_LINES; i++)
		free(transcript->lines[i]);
	buffer_free(&transcript->partial);
}
