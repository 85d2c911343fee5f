#include "core/format/text/text_read.h"

#include "core/format/folded/folded_read.h"
#include "core/format/text/bcc_read.h"
#include "core/format/text/bpftrace_read.h"
#include "core/format/text/memleak_read.h"
#include "core/format/text/perf_script_read.h"

/* How far in a tool's first record may be: in lines that are no comments, and in all. */
#define SEARCHED_LINES_MAX 2000
#define SEARCHED_BYTES_MAX (4 * MIB)

/* So many lines with a weight and no semicolon are folded text, if no other line came between. */
#define FOLDED_LINES_ENOUGH 64

#define KINDS_THAT_OPEN                                                                            \
	"pprof, perf.data, the output of perf script, bcc or bpftrace, speedscope JSON, "          \
	".cpuprofile, and folded text such as \"comm;outermost;leaf 42\""

static struct error *refuse_callgrind(struct lines *lines, struct profile_builder *builder,
				      struct notices *notices)
{
	(void)builder;
	(void)notices;
	return error_new(
		"%s is in callgrind's format, which has calls but no stacks; read it with "
		"callgrind_annotate FILE, or estimate stacks with speedscope FILE, and open "
		"what its Export button saves",
		byte_stream_name(lines->stream));
}

static bool is_callgrind(const char *line, const char *previous)
{
	(void)previous;
	return starts_with(line, "events: ") && !folded_has_weight(line);
}

static struct error *refuse_heap_profile(struct lines *lines, struct profile_builder *builder,
					 struct notices *notices)
{
	(void)builder;
	(void)notices;
	return error_new("%s is a gperftools heap profile, which has no names; convert it "
			 "with " GPERFTOOLS_CONVERTER,
			 byte_stream_name(lines->stream));
}

static bool is_heap_profile(const char *line, const char *previous)
{
	(void)previous;
	return starts_with(line, "heap profile: ") && !folded_has_weight(line);
}

/*
 * Each recogniser sees a line, and the last one before it that was not empty. It must not accept a
 * pair that could well be folded text.
 */
static const struct text_kind {
	bool (*recognise)(const char *line, const char *previous);
	struct error *(*read)(struct lines *lines, struct profile_builder *builder,
			      struct notices *notices);
} kinds[] = {
	{is_callgrind, refuse_callgrind},    {is_heap_profile, refuse_heap_profile},
	{bpftrace_recognise, bpftrace_read}, {memleak_recognise, memleak_read},
	{bcc_recognise, bcc_read},	     {perf_script_recognise, perf_script_read},
};

struct kind_search {
	const struct text_kind *kind; /* NULL if the text is folded, or no profile */
	bool is_over;
	size_t line_count;
	bool has_other_lines;  /* which folded text cannot have */
	struct error *refusal; /* for as long as nothing looks like folded text */
	struct buffer previous;
};

static void search_free(struct kind_search *search)
{
	error_destroy(search->refusal);
	buffer_free(&search->previous);
}

static struct error *not_a_profile(const struct lines *lines, const char *what)
{
	return lines_error(lines, "%s begins no profile; stacktop opens " KINDS_THAT_OPEN, what);
}

static void weigh_as_folded(struct kind_search *search, const struct lines *lines)
{
	const char *line = lines->text.data;
	bool has_weight = folded_has_weight(line), has_frames = strchr(line, ';');

	if (!search->line_count++ && !has_weight) {
		autofree char *end = line_quote(line), *quote = xasprintf("\"%s\"", end);

		search->refusal = not_a_profile(lines, quote);
	}

	/* The reader of folded text then names what is wrong with the first line. */
	if (has_weight && has_frames)
		error_destroy(take(search->refusal));
	search->has_other_lines |= !has_weight;
	search->is_over = search->has_other_lines
				  ? search->line_count >= SEARCHED_LINES_MAX
				  : has_frames || search->line_count >= FOLDED_LINES_ENOUGH;
}

static void look_at_line(struct kind_search *search, const struct lines *lines)
{
	const char *line = lines->text.data;

	if (folded_is_comment(line))
		return;
	for (const struct text_kind *kind = kinds; kind < kinds + ARRAY_SIZE(kinds); kind++) {
		if (kind->recognise(line, buffer_text(&search->previous))) {
			search->kind = kind;
			search->is_over = true;
			return;
		}
	}
	weigh_as_folded(search, lines);
	buffer_clear(&search->previous);
	buffer_add_text(&search->previous, line);
}

/* Reads no further than it must, since a pipe may be slow. */
static struct error *search_kind(struct kind_search *search, struct lines *lines)
{
	while (!search->is_over && lines->marked.size < SEARCHED_BYTES_MAX) {
		bool found;
		struct error *error = lines_next_clean(lines, NULL, &found);
		bool has_nul = strlen(buffer_text(&lines->text)) != lines->text.size;

		if (error && has_nul && !search->line_count)
			search->refusal = not_a_profile(lines, "this data, which has a NUL byte,");
		if (error)
			return error_first(take(search->refusal), error);
		if (!found)
			break;
		look_at_line(search, lines);
	}
	return search->kind || lines_broke_off(lines) ? NULL : take(search->refusal);
}

struct error *text_read(struct byte_stream *stream, struct profile_builder *builder,
			struct notices *notices)
{
	cleanup(lines_free) struct lines lines = lines_over(stream);
	cleanup(search_free) struct kind_search search = {0};

	lines_mark(&lines);
	TRY(search_kind(&search, &lines));
	lines_rewind(&lines);
	return (search.kind ? search.kind->read : folded_read)(&lines, builder, notices);
}
