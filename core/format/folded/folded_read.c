#include "core/format/folded/folded_read.h"

#include <ctype.h>

#include "core/format/folded/folded_bcc.h"
#include "core/format/folded/folded_root.h"
#include "core/format/folded/folded_script.h"

struct folded {
	struct lines *lines;
	struct profile_builder *builder;
	struct notices *notices;
	uint32_t event;
	uint64_t total_weight;
	uint64_t stack_count;
	uint64_t two_number_count; /* lines that end in two numbers, as in a differential file */
	bool warned_rounding;
	struct folded_roots roots;
	struct folded_bcc bcc;

	/* The stack being built. Its last location is open, as inlined frames may follow. */
	uint32_t stack, depth;
	enum code_kind kind;
	VEC(struct site_info) sites;

	struct map programs; /* see folded_is_script */
};

static void folded_free(struct folded *folded)
{
	folded_roots_free(&folded->roots);
	folded_bcc_free(&folded->bcc);
	vec_free(&folded->sites);
	map_free(&folded->programs);
}

/* Where the last word starts, if it is a number with a blank before it; otherwise 0. */
static size_t find_weight(const char *text, size_t length)
{
	size_t start = length, points = 0;

	for (; start && (isdigit((unsigned char)text[start - 1]) || text[start - 1] == '.');
	     start--)
		points += text[start - 1] == '.';
	if (start == length || !isdigit((unsigned char)text[start]) || points > 1)
		return 0;
	return start && is_blank(text[start - 1]) ? start : 0;
}

/* The library in a name like "libz.so.1+0x4910", or NULL. The caller frees it. */
static char *library_in_name(const char *name, uint64_t *offset)
{
	const char *plus = strrchr(name, '+');
	char *end;

	if (!plus || plus == name || !starts_with(plus, "+0x"))
		return NULL;

	uint64_t address = strtoull(plus + 1, &end, 16);
	autofree char *library = xstrndup(name, (size_t)(plus - name));

	/* Without ".so" it could be a function and an offset in it. */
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

/* The letter of a frame's suffix, as in "schedule_[k]", or 0. */
static char suffix_letter(const char *frame)
{
	size_t length = strlen(frame), suffix_length = strlen("_[k]");

	if (length <= suffix_length || frame[length - 1] != ']' ||
	    !starts_with(frame + length - suffix_length, "_["))
		return 0;
	return strchr("kij", frame[length - 2]) ? frame[length - 2] : 0;
}

static void push_script_frame(struct folded *folded, char *frame)
{
	struct site_info site;
	struct location_info location = folded_split_script(frame, &folded->programs, &site);

	folded->stack = builder_push_location(folded->builder, folded->stack,
					      builder_location(folded->builder, &location));
}

static struct error *add_frame(struct folded *folded, char *frame)
{
	char suffix = suffix_letter(frame);

	if (suffix)
		frame[strlen(frame) - strlen("_[k]")] = '\0';
	if (suffix != 'i' || !folded->sites.count) {
		close_location(folded);
		folded->kind = suffix == 'k' ? CODE_KERNEL : suffix == 'j' ? CODE_JIT : CODE_USER;
		folded->depth++;
	}
	if (folded->depth > STACK_DEPTH_MAX || folded->sites.count >= STACK_DEPTH_MAX)
		return lines_error(folded->lines, "deeper than the limit of %s frames",
				   figure_count(STACK_DEPTH_MAX).text);
	if (!suffix && folded_is_script(frame, &folded->programs))
		push_script_frame(folded, frame);
	else
		vec_push(&folded->sites, (struct site_info){.name = *frame ? frame : "[unknown]",
							    .inlined = suffix == 'i'});
	return NULL;
}

static struct error *add_stack(struct folded *folded, char *frames, uint64_t weight)
{
	struct labels labels = {.event = folded->event, .cpu = -1};
	char *frame = strsep(&frames, ";");

	if (builder_is_full(folded->builder))
		builder_renew(folded->builder);
	folded->stack = EMPTY_STACK;
	folded->depth = 0;
	if ((*frame || frames) && !suffix_letter(frame) && !starts_with(frame, CUT_PREFIX) &&
	    !folded_is_script(frame, &folded->programs) &&
	    folded_root_is_thread(&folded->roots, frame, frames)) {
		labels.comm = frame;
		frame = strsep(&frames, ";");
	} else if (same_text(frame, "main")) {
		/* It may still be a program's name, so a filter by name must find it. */
		labels.process = "main";
	}
	labels.status = cut_parse(frame ?: "");
	if (stack_is_cut(labels.status))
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
		return lines_error(folded->lines, TOTAL_WEIGHT_ERROR);
	if (*end == '.' && end[1 + strspn(end + 1, "0")]) {
		*weight += end[1] >= '5';
		if (!folded->warned_rounding) {
			autofree char *quote = xstrndup(text, 32);

			notice_warning(folded->notices, "folded-fraction",
				       byte_stream_name(folded->lines->stream), quote,
				       folded->lines->number);
		}
		folded->warned_rounding = true;
	}
	folded->total_weight += *weight;
	return NULL;
}

static struct error *reject_line(const struct folded *folded, const char *text)
{
	autofree char *quote = line_quote(text);

	return lines_error(folded->lines,
			   "\"%s\" does not end in a weight; a folded line reads "
			   "\"comm;outermost;leaf 42\", with plain digits",
			   quote);
}

bool folded_is_comment(const char *line)
{
	const char *text = line + strspn(line, BLANKS);

	return !*text || (*text == '#' && (!find_weight(text, strlen(text)) || !strchr(text, ';')));
}

bool folded_has_weight(const char *line)
{
	return find_weight(line, strlen(line));
}

static struct error *read_line(struct folded *folded)
{
	struct lines *lines = folded->lines;
	char *line = lines->text.data, *text = line + strspn(line, BLANKS);
	size_t weight_start = find_weight(line, lines->text.size);
	uint64_t weight;

	if (folded_is_comment(line) ||
	    (!weight_start && bcc_report_warning(lines, folded->notices)))
		return NULL;
	if (!weight_start && !lines->terminated && folded->stack_count) {
		lines_report_cut(lines, folded->notices);
		return NULL;
	}

	/* py-spy's line for samples with no frames is " 10", and an editor may strip the blank. */
	if (!weight_start && !(folded->stack_count && consists_of(line, DIGITS)))
		return reject_line(folded, text);
	TRY(parse_weight(folded, line + weight_start, &weight));

	size_t length = trimmed_length(text, (size_t)(line + weight_start - text));

	text[length] = '\0';
	folded->stack_count++;
	folded->two_number_count += find_weight(text, length) != 0;
	return weight ? add_stack(folded, folded_bcc_rewrite(&folded->bcc, text), weight) : NULL;
}

struct error *folded_read(struct lines *lines, struct profile_builder *builder,
			  struct notices *notices)
{
	const char *name = byte_stream_name(lines->stream);
	cleanup(folded_free) struct folded folded = {
		.lines = lines,
		.builder = builder,
		.notices = notices,
		.event = builder_event(
			builder, &(struct event_info){.name = "samples", .is_folded_text = true}),
	};

	for (bool found;;) {
		TRY(lines_next_clean(lines, notices, &found));
		if (!found)
			break;
		TRY(folded_roots_look_ahead(&folded.roots, lines));
		TRY(read_line(&folded));
	}
	if (folded.stack_count > 1 && folded.two_number_count == folded.stack_count)
		notice_warning(notices, "folded-two-numbers", name);
	folded_roots_report(&folded.roots, name, notices);
	folded_bcc_report(&folded.bcc, name, notices);
	return NULL;
}
