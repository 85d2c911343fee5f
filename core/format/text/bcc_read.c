#include "core/format/text/bcc_read.h"

#include "core/format/folded/folded_bcc.h"
#include "core/format/folded/folded_read.h"
#include "core/format/folded/folded_root.h"
#include "core/format/text/text_samples.h"
#include "core/model/wait.h"

#define SAMPLING_TITLE "Sampling at "
#define TASK_NAME_MAX 64

/* The frames of offwaketime's waker come first, and outermost first. */
enum bcc_part {
	PART_TARGET,
	PART_WAKER,
};

struct bcc {
	struct text_samples samples;
	uint32_t event;
	uint64_t scale; /* from the printed number to the weight; 0 until there is an event */
	bool is_counted;
	uint64_t missed_stacks;

	/* The stack being read. */
	enum bcc_part part;
	size_t part_start;
	size_t waker_kernel_start; /* or SIZE_MAX */
	char comm[TASK_NAME_MAX], waker[TASK_NAME_MAX];
	uint32_t id;
	bool is_broken;
};

static void bcc_free(struct bcc *bcc)
{
	text_samples_free(&bcc->samples);
}

/* Each tool's first line gives the unit of its numbers. Returns false for any other line. */
static bool parse_title(const char *line, struct event_info *event)
{
	uint64_t number;

	if (starts_with(line, SAMPLING_TITLE) && strstr(line, " stack")) {
		const char *unit = read_decimal(line + strlen(SAMPLING_TITLE), &number);

		*event = (struct event_info){.name = "samples"};
		if (starts_with(unit, " Hertz") && number && number <= SECOND)
			*event = (struct event_info){"cpu-clock", UNIT_CPU_TIME, SECOND / number,
						     (uint32_t)number};
		return true;
	}
	if (!starts_with(line, "Tracing "))
		return false;
	if (strstr(line, " time (us) ")) {
		*event = (struct event_info){"off-cpu", UNIT_WAIT_TIME, .is_uncounted = true};
		return true;
	}
	*event = (struct event_info){.name = "calls"};
	return strstr(line, " functions for \"");
}

static void use_event(struct bcc *bcc, const struct event_info *event)
{
	bcc->event = builder_event(bcc->samples.builder, event);
	bcc->scale = event->unit == UNIT_WAIT_TIME ? MICROSECOND : event->period ?: 1;
	bcc->is_counted = !event->is_uncounted;
}

static void clear_stack(struct bcc *bcc)
{
	text_clear_frames(&bcc->samples);
	bcc->part = PART_TARGET;
	bcc->part_start = 0;
	bcc->comm[0] = bcc->waker[0] = '\0';
	bcc->id = 0;
	bcc->is_broken = false;
}

/* Under Python 3, some versions print b'name'. */
static char *unquote(char *text)
{
	size_t length = strlen(text);

	if (length < strlen("b''") || !starts_with(text, "b'") || text[length - 1] != '\'')
		return text;
	text[length - 1] = '\0';
	return text + strlen("b'");
}

/* Where the number starts in "NAME (123)", "NAME [123]" or "NAME 123", by `ending`; or 0. */
static size_t find_id(const char *text, const char *opening, const char *ending)
{
	if (!ends_with(text, ending))
		return 0;

	size_t end = strlen(text) - strlen(ending), start = end, size = strlen(opening);

	while (start && strchr(DIGITS, text[start - 1]))
		start--;
	return start < end && start >= size && starts_with(text + start - size, opening) ? start
											 : 0;
}

/* Copies the name, and returns the id or 0. */
static uint32_t parse_task(char *text, const char *opening, const char *ending,
			   char name[static TASK_NAME_MAX])
{
	size_t start = find_id(text, opening, ending);
	uint64_t id = 0;

	if (start) {
		read_decimal(text + start, &id);
		text[start - strlen(opening)] = '\0';
	}
	snprintf(name, TASK_NAME_MAX, "%s", unquote(text + strspn(text, BLANKS)));
	return id <= INT32_MAX ? (uint32_t)id : 0;
}

static bool is_task_line(const char *text)
{
	return text[0] == '-' && is_blank(text[1]) && find_id(text, " (", ")");
}

static struct error *end_waker(struct bcc *bcc)
{
	struct text_samples *samples = &bcc->samples;
	size_t count = samples->frames.count;
	autofree char *mark = xasprintf(WOKEN_BY_PREFIX "%s]", bcc->waker);

	text_set_kernel(samples, bcc->waker_kernel_start, count);
	text_reverse_frames(samples, 0, count);
	text_find_kernel(samples, 0, count);
	bcc->part = PART_TARGET;
	bcc->part_start = count + 1;
	return text_add_frame(samples, &(struct printed_frame){0, mark, "", CODE_MARK});
}

static void read_delimiter(struct bcc *bcc)
{
	if (bcc->part == PART_WAKER)
		bcc->waker_kernel_start = bcc->samples.frames.count;
	else
		text_set_kernel(&bcc->samples, bcc->part_start, bcc->samples.frames.count);
}

/*
 * offwaketime names the waker before its frames; wakeuptime has only the waker's, and does so
 * after.
 */
static void read_waker(struct bcc *bcc, char *task)
{
	if (bcc->comm[0] || bcc->samples.frames.count) {
		bcc->id = parse_task(task, " (", ")", bcc->comm);
		return;
	}
	parse_task(task, " ", "", bcc->waker);
	bcc->part = PART_WAKER;
	bcc->waker_kernel_start = SIZE_MAX;
}

static struct error *add_frame(struct bcc *bcc, char *text)
{
	struct printed_frame frame = {.path = "", .symbol = text, .kind = CODE_MARK};
	size_t digits = strspn(text, HEX_DIGITS);

	if (starts_with(text, BCC_MISSED_PREFIX)) {
		bcc->missed_stacks++;
		if (strchr(text, ']'))
			strchr(text, ']')[1] = '\0'; /* an error number may follow */
		return text_add_frame(&bcc->samples, &frame);
	}

	/* Some options put the address first. */
	if (digits < strlen("400000") || !is_blank(text[digits]) || !frame_parse_perf(text, &frame))
		frame = frame_parse_symbol(unquote(text));
	return text_add_frame(&bcc->samples, &frame);
}

static struct error *count_stack(struct bcc *bcc, const char *digits)
{
	struct text_samples *samples = &bcc->samples;
	autobuffer struct buffer fields = {0};
	uint64_t number;

	if (!bcc->scale) {
		use_event(bcc, &(struct event_info){.name = "value", .is_uncounted = true});
		notice_info(samples->notices, "bcc-no-title", text_file_name(samples));
	}

	struct labels labels = {bcc->event, bcc->id, bcc->id, -1,
				.comm = bcc->comm[0] ? bcc->comm : NULL};

	if (bcc->waker[0])
		label_add_text(&fields, LABEL_KEY_WAKER, bcc->waker);
	labels.list = label_list_in(&fields);
	read_decimal(digits, &number);
	text_find_kernel(samples, bcc->part_start, samples->frames.count);
	if (bcc->is_broken || bcc->part == PART_WAKER)
		text_skip_line(samples);
	else
		TRY(text_count(samples, &labels, 0, bcc->is_counted ? number : 1,
			       multiply_saturating(number, bcc->scale)));
	clear_stack(bcc);
	return NULL;
}

static struct error *read_stack_line(struct bcc *bcc, char *text)
{
	if (consists_of(text, DIGITS))
		return count_stack(bcc, text);
	if (starts_with(text, "-- ") && bcc->part == PART_WAKER)
		return end_waker(bcc);
	if (same_text(text, "-") || same_text(text, "--"))
		read_delimiter(bcc);
	else if (is_task_line(text))
		bcc->id = parse_task(text + 1, " (", ")", bcc->comm);
	else if (starts_with(text, "waker: "))
		read_waker(bcc, text + strlen("waker: "));
	else if (starts_with(text, "target: "))
		bcc->id = parse_task(text + strlen("target: "), " ", "", bcc->comm);
	else if (find_id(text, " [", "]"))
		bcc->id = parse_task(text, " [", "]", bcc->comm);
	else if (!bcc->comm[0] || !bcc->id)
		return add_frame(bcc, text);
	else
		bcc->is_broken = true;
	return NULL;
}

/* The end of a run, with the echo of Ctrl-C, or the time of day before an interval's stacks. */
static bool is_unused(const char *text)
{
	return !*text || *text == '#' || same_text(text, "^C") || same_text(text, "Detaching...") ||
	       (strchr(text, ':') && consists_of(text, ":" DIGITS));
}

static struct error *read_line(void *reader, char *line)
{
	struct bcc *bcc = reader;
	struct text_samples *samples = &bcc->samples;
	char *text = line + strspn(line, BLANKS);
	struct event_info event;

	if (parse_title(text, &event)) {
		clear_stack(bcc);
		use_event(bcc, &event);
	} else if (is_unused(text) || bcc_report_warning(samples->lines, samples->notices)) {
		return NULL;
	} else if (text > line) {
		return read_stack_line(bcc, text);
	} else {
		bcc->is_broken |= samples->frames.count > 0;
		text_skip_line(samples);
	}
	return NULL;
}

/* stackcount's last line before a number is its task, or with one process, a function. */
static bool could_end_stack(const char *line)
{
	const char *text = line + strspn(line, BLANKS);

	if (text == line || folded_has_weight(line))
		return false;
	return find_id(text, " [", "]") || is_start_function(text) || is_kernel_entry(text) ||
	       same_text(text, "[unknown]") || strstr(text, "+0x");
}

bool bcc_recognise(const char *line, const char *previous)
{
	const char *text = line + strspn(line, BLANKS);
	struct event_info event;

	if (text > line && consists_of(text, DIGITS))
		return could_end_stack(previous);
	return !folded_has_weight(line) &&
	       (parse_title(text, &event) || (text > line && is_task_line(text)) ||
		(text > line && starts_with(text, "-- ") && ends_with(text, " --")));
}

struct error *bcc_read(struct lines *lines, struct profile_builder *builder,
		       struct notices *notices)
{
	cleanup(bcc_free) struct bcc bcc = {.samples = {lines, builder, notices}};

	TRY(text_each_line(&bcc.samples, read_line, &bcc));
	if (bcc.samples.frames.count && !lines_broke_off(lines))
		lines_report_cut(lines, notices);
	if (bcc.missed_stacks)
		notice_warning(notices, "bcc-missed-stacks", text_file_name(&bcc.samples),
			       bcc.missed_stacks);
	return text_finish(&bcc.samples, "bcc's indented frames, and then a line with a number");
}
