#include "core/format/text/memleak_read.h"

#include "core/format/text/text_samples.h"

/* The last report is kept as text, until it is known to be the last. */
#define REPORT_BYTES_MAX (16 * MIB)

struct memleak {
	struct text_samples samples;
	uint32_t event;
	uint64_t report_count;
	bool is_open;
	uint64_t bytes, allocations;
};

static void memleak_free(struct memleak *memleak)
{
	text_samples_free(&memleak->samples);
}

static bool is_heading(const char *line)
{
	return strstr(line, "] Top ") && ends_with(line, " stacks with outstanding allocations:");
}

/* "64 bytes in 2 allocations from stack" */
static bool parse_amount(const char *text, uint64_t *bytes, uint64_t *allocations)
{
	const char *rest = read_decimal(text, bytes);

	return rest > text && starts_with(rest, " bytes in ") &&
	       same_text(read_decimal(rest + strlen(" bytes in "), allocations),
			 " allocations from stack");
}

/* Each report repeats what the one before it had, and is still held. */
static struct error *mark_last_report(void *reader, char *line)
{
	struct memleak *memleak = reader;
	struct lines *lines = memleak->samples.lines;

	if (is_heading(line)) {
		lines_mark(lines);
		memleak->report_count++;
	}
	if (lines->marked.size > REPORT_BYTES_MAX)
		return lines_error(lines, "one report of memleak exceeds the limit of %s",
				   figure_bytes(REPORT_BYTES_MAX).text);
	return NULL;
}

static struct error *end_stack(struct memleak *memleak)
{
	struct text_samples *samples = &memleak->samples;

	if (!memleak->is_open)
		return NULL;
	memleak->is_open = false;
	text_find_kernel(samples, 0, samples->frames.count);
	return text_count(samples, &(struct labels){.event = memleak->event, .cpu = -1}, 0,
			  memleak->allocations, memleak->bytes);
}

/* "SYMBOL+0x1f [LIBRARY]", after nothing, or "0xADDRESS", or "3 [<ADDRESS>]". */
static struct printed_frame parse_frame(char *text)
{
	char *address_end = strstr(text, ">] ");

	if (address_end)
		text = address_end + strlen(">]");
	else if (starts_with(text, "0x") && strpbrk(text, BLANKS))
		text = strpbrk(text, BLANKS);
	text += strspn(text, BLANKS);

	char *library = ends_with(text, "]") ? strrchr(text, '[') : NULL;

	if (!library || library == text || !is_blank(library[-1]))
		return frame_parse_symbol(text);
	library[-1] = library[strlen(library) - 1] = '\0';

	struct printed_frame frame = frame_parse_symbol(text);

	if (same_text(library + 1, "kernel"))
		frame.kind = CODE_KERNEL;
	else if (!same_text(library + 1, "unknown"))
		frame.path = library + 1;
	return frame;
}

static struct error *read_line(void *reader, char *line)
{
	struct memleak *memleak = reader;
	char *text = line + strspn(line, BLANKS);
	uint64_t bytes, allocations;

	if (parse_amount(text, &bytes, &allocations)) {
		TRY(end_stack(memleak));
		memleak->is_open = true;
		memleak->bytes = bytes;
		memleak->allocations = allocations;
	} else if (!*text || *text == '#' || starts_with(text, "addr = ") ||
		   same_text(text, "^C")) {
		return NULL;
	} else if (text > line && memleak->is_open) {
		struct printed_frame frame = parse_frame(text);

		return text_add_frame(&memleak->samples, &frame);
	} else {
		text_skip_line(&memleak->samples);
		return end_stack(memleak);
	}
	return NULL;
}

bool memleak_recognise(const char *line, const char *previous)
{
	uint64_t bytes, allocations;

	(void)previous;
	return is_heading(line) || parse_amount(line, &bytes, &allocations);
}

struct error *memleak_read(struct lines *lines, struct profile_builder *builder,
			   struct notices *notices)
{
	cleanup(memleak_free) struct memleak memleak = {
		.samples = {lines, builder, notices},
		.event = builder_event(builder, &(struct event_info){"heap", UNIT_BYTES}),
	};

	lines_mark(lines);
	TRY(text_each_line(&memleak.samples, mark_last_report, &memleak));
	lines_rewind(lines);
	TRY(text_each_line(&memleak.samples, read_line, &memleak));
	if (!lines_broke_off(lines))
		TRY(end_stack(&memleak));
	notice_info(notices, "memleak-last-report", text_file_name(&memleak.samples),
		    MAX(memleak.report_count, 1));
	return text_finish(&memleak.samples, "\"64 bytes in 2 allocations from stack\" and its "
					     "frames, in memleak's last report");
}
