#include "core/format/folded/folded_read.h"

#include <inttypes.h>

#include "core/format/io/text_lines.h"

#define BLANKS " \t\f\v"
#define CUT_PREFIX "[cut: "
#define QUOTE_LENGTH 60

/* Sums of weights must fit the signed numbers of pprof and of a comparison. */
#define TOTAL_WEIGHT_MAX (UINT64_C(1) << 62)

struct folded {
	struct lines lines;
	struct profile_builder *builder;
	struct notices *notices;
	uint32_t event;
	uint64_t total_weight;
	uint64_t stack_count;
	uint64_t two_number_count; /* lines that end as those of a differential file do */
	bool rounded, took_latin1;

	/* The stack being built. Its last location is open, as inlined frames may follow. */
	uint32_t stack, depth;
	enum code_kind kind;
	VEC(struct site_info) sites;
};

static void folded_free(struct folded *folded)
{
	lines_free(&folded->lines);
	vec_free(&folded->sites);
}

static bool is_blank(char character)
{
	return character && strchr(BLANKS, character);
}

static size_t trimmed_length(const char *text, size_t length)
{
	while (length && is_blank(text[length - 1]))
		length--;
	return length;
}

static bool is_digit(char character)
{
	return character >= '0' && character <= '9';
}

/* Where the last word starts, if it is a number with a blank before it; otherwise 0. */
static size_t find_weight(const char *text, size_t length)
{
	size_t start = length, points = 0;

	for (; start && (is_digit(text[start - 1]) || text[start - 1] == '.'); start--)
		points += text[start - 1] == '.';
	if (start == length || !is_digit(text[start]) || points > 1)
		return 0;
	return start && is_blank(text[start - 1]) ? start : 0;
}

/* "libz.so.1+0x4910" names its library, which the caller frees. */
static char *library_in_name(const char *name, uint64_t *offset)
{
	const char *plus = strrchr(name, '+');
	char *end;

	if (!plus || plus == name || !starts_with(plus, "+0x"))
		return NULL;

	uint64_t address = strtoull(plus + 1, &end, 16);
	autofree char *library = xstrndup(name, (size_t)(plus - name));

	/* Otherwise it may as well be a function and an offset in it. */
	if (*end || !(ends_with(library, ".so") || strstr(library, ".so.")))
		return NULL;
	*offset = address;
	return take(library);
}

static void close_location(struct folded *folded)
{
	static const char *const libraries[] = {
		[CODE_USER] = "", [CODE_KERNEL] = "[kernel]", [CODE_JIT] = "[jit]"};
	struct location_info location = {.kind = folded->kind,
					 .sites = folded->sites.items,
					 .site_count = (uint32_t)folded->sites.count};

	if (!location.site_count)
		return;

	autofree char *library = library_in_name(location.sites[0].name, &location.offset);

	location.library.name = library ?: libraries[folded->kind];
	folded->stack = builder_push_location(folded->builder, folded->stack,
					      builder_location(folded->builder, &location));
	folded->sites.count = 0;
}

/* The letter of a frame's mark, as in "schedule_[k]", or 0. */
static char mark_of(const char *frame)
{
	size_t length = strlen(frame), mark_length = strlen("_[k]");

	if (length <= mark_length || frame[length - 1] != ']' ||
	    !starts_with(frame + length - mark_length, "_["))
		return 0;
	return strchr("kij", frame[length - 2]) ? frame[length - 2] : 0;
}

static struct error *add_frame(struct folded *folded, char *frame)
{
	char mark = mark_of(frame);

	if (mark)
		frame[strlen(frame) - strlen("_[k]")] = '\0';
	if (mark != 'i' || !folded->sites.count) {
		close_location(folded);
		folded->kind = mark == 'k' ? CODE_KERNEL : mark == 'j' ? CODE_JIT : CODE_USER;
		folded->depth++;
	}
	if (folded->depth > STACK_DEPTH_MAX || folded->sites.count >= STACK_DEPTH_MAX)
		return lines_error(&folded->lines, "deeper than the limit of %s frames",
				   figure_count(STACK_DEPTH_MAX).text);
	vec_push(&folded->sites,
		 (struct site_info){.name = *frame ? frame : "[unknown]", .inlined = mark == 'i'});
	return NULL;
}

static bool parse_cut(const char *frame, enum stack_status *status)
{
	if (!starts_with(frame, CUT_PREFIX) || !ends_with(frame, "]"))
		return false;

	const char *start = frame + strlen(CUT_PREFIX);
	autofree char *reason = xstrndup(start, strlen(start) - 1);
	enum stack_status parsed;

	if (!stack_status_parse(reason, &parsed) || !stack_is_cut(parsed))
		return false;
	*status = parsed;
	return true;
}

static struct error *add_stack(struct folded *folded, char *frames, uint64_t weight)
{
	struct labels labels = {.event = folded->event, .cpu = -1};
	char *frame = strsep(&frames, ";");

	folded->stack = EMPTY_STACK;
	folded->depth = 0;
	if (!mark_of(frame) && !starts_with(frame, CUT_PREFIX)) {
		labels.comm = frame;
		frame = strsep(&frames, ";");
	}
	if (frame && parse_cut(frame, &labels.status))
		frame = strsep(&frames, ";");

	/* Some tools end each frame with a semicolon, the leaf too. */
	for (; frame && (*frame || frames); frame = strsep(&frames, ";"))
		TRY(add_frame(folded, frame));
	close_location(folded);
	builder_add(folded->builder, 0, folded->stack, builder_labels(folded->builder, &labels),
		    weight, weight);
	return NULL;
}

static struct error *parse_weight(struct folded *folded, const char *text, uint64_t *weight)
{
	char *end;

	*weight = strtoull(text, &end, 10);
	if (*weight >= TOTAL_WEIGHT_MAX - folded->total_weight)
		return lines_error(&folded->lines, "the weights add up to more than 2^62");
	if (*end == '.' && end[1 + strspn(end + 1, "0")]) {
		*weight += end[1] >= '5';
		if (!folded->rounded)
			old_notice(folded->notices,
				   "%s: weights with a fraction, such as %.32s on line %" PRIu64
				   ", are rounded; scale them up to keep the precision",
				   byte_stream_name(folded->lines.stream), text,
				   folded->lines.number);
		folded->rounded = true;
	}
	folded->total_weight += *weight;
	return NULL;
}

static struct error *reject_line(const struct folded *folded, const char *text)
{
	size_t length = strlen(text), skipped = length - MIN(length, QUOTE_LENGTH);
	autofree char *quote =
		text_sanitize(xasprintf("%s%s", skipped ? "..." : "", text + skipped));

	return lines_error(
		&folded->lines,
		"%s\"%s\" does not end in a weight; a folded line reads "
		"\"comm;outermost;leaf 42\", with plain digits%s",
		folded->stack_count ? "" : "not pprof, perf.data or folded text: ", quote,
		folded->stack_count ? "" : " (in place of perf script's text, open perf.data)");
}

static void report_of_cut(const struct folded *folded)
{
	if (byte_stream_ending(folded->lines.stream) != STREAM_STOPPED)
		old_notice(folded->notices, "%s is cut off in line %" PRIu64 "; the rest was read",
			   byte_stream_name(folded->lines.stream), folded->lines.number);
}

static struct error *check_text(struct folded *folded)
{
	struct lines *lines = &folded->lines;

	if (strlen(lines->text.data) != lines->text.size)
		return lines_error(lines, folded->stack_count
						  ? "a NUL byte: the text is damaged"
						  : "not pprof, perf.data or folded text");
	if (lines_assume_latin1(lines) && !folded->took_latin1) {
		folded->took_latin1 = true;
		old_notice(folded->notices,
			   "%s: lines that are not UTF-8, such as line %" PRIu64
			   ", are read as Latin-1",
			   byte_stream_name(lines->stream), lines->number);
	}
	return NULL;
}

static struct error *read_line(struct folded *folded)
{
	TRY(check_text(folded));

	char *text = folded->lines.text.data + strspn(folded->lines.text.data, BLANKS);
	size_t length = strlen(text);
	uint64_t weight;

	/* DOS marks the end of a file with Ctrl-Z. */
	length = trimmed_length(text, length - ends_with(text, "\x1a"));
	text[length] = '\0';

	size_t weight_start = find_weight(text, length);

	if (!length || (*text == '#' && (!weight_start || !strchr(text, ';'))))
		return NULL;
	if (!weight_start && !folded->lines.terminated && folded->stack_count) {
		report_of_cut(folded);
		return NULL;
	}
	if (!weight_start)
		return reject_line(folded, text);
	TRY(parse_weight(folded, text + weight_start, &weight));
	length = trimmed_length(text, weight_start);
	text[length] = '\0';
	folded->stack_count++;
	folded->two_number_count += find_weight(text, length) != 0;
	return weight ? add_stack(folded, text, weight) : NULL;
}

struct error *folded_read(struct byte_stream *stream, struct profile_builder *builder,
			  struct notices *notices)
{
	cleanup(folded_free) struct folded folded = {
		.lines = lines_over(stream),
		.builder = builder,
		.notices = notices,
		.event = builder_event(builder, &(struct event_info){.name = "samples"}),
	};

	for (bool found;;) {
		TRY(lines_next(&folded.lines, &found));

		/* Even if the last line looks whole, its weight may lack digits. */
		if (!folded.lines.terminated && byte_stream_ending(stream) != STREAM_WHOLE) {
			report_of_cut(&folded);
			break;
		}
		if (!found)
			break;
		TRY(read_line(&folded));
	}
	if (folded.stack_count > 1 && folded.two_number_count == folded.stack_count)
		old_notice(notices,
			   "%s: every line ends in two numbers, and only the last is taken as its "
			   "weight; to compare two profiles, give one to --base",
			   byte_stream_name(stream));
	return NULL;
}
