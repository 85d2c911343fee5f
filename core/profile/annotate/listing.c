#include "core/profile/annotate/listing.h"

#include <sys/stat.h>

#include "core/base/text.h"

#define CONTEXT_LINES 3
#define SCRIPT_CONTEXT_LINES 10 /* more, since only the sampled lines of a script are known */
#define LONGEST_GAP 40		/* a run of lines with no code is shown in full up to this length */
#define LARGEST_SOURCE (64 * MIB)
#define LONGEST_LINE 400
#define TAB_WIDTH 4

/* The innermost site that is the function, or NULL. */
static const struct code_site *find_site(const struct code_name *code, const char *name)
{
	for (size_t i = code->site_count; i-- > 0;)
		if (strcmp(code->sites[i].name, name) == 0)
			return &code->sites[i];
	return NULL;
}

static void add_instruction(struct symbolizer *symbolizer, struct listing *listing,
			    const struct instruction *code, const char *name)
{
	struct annotated_instruction instruction = {*code, dso_identity(listing->dso)->name};
	struct code_name named;

	symbolizer_name(symbolizer, listing->dso, code->offset, &named);
	listing->provisional |= named.provisional;

	const struct code_site *site = find_site(&named, name);

	if (!site)
		return;
	if (site->file && site->line) {
		const char *previous =
			listing->instructions.count ? vec_last(&listing->instructions).file : NULL;

		instruction.file = same_text(previous, site->file)
					   ? previous
					   : copy_sanitized(&listing->arena, site->file);
		instruction.line = site->line;
	}
	if (code->target && (code->flow == FLOW_CALL || code->target < listing->start ||
			     code->target >= listing->end)) {
		symbolizer_name(symbolizer, listing->dso, code->target, &named);
		instruction.target_name = copy_sanitized(&listing->arena, named.sites[0].name);
	}
	vec_push(&listing->instructions, instruction);
}

struct listing *listing_create(struct symbolizer *symbolizer, struct dso *dso, uint64_t start,
			       uint64_t end, const char *name)
{
	struct listing *listing = xnew(struct listing);
	autovec instruction_list codes = {0};

	*listing = (struct listing){dso_ref(dso), start, end};

	struct error *error = disassemble(dso, start, end, &listing->arena, &codes);

	listing->problem = error ? copy_sanitized(&listing->arena, error->message) : NULL;
	error_destroy(error);
	vec_each(code, &codes)
		add_instruction(symbolizer, listing, code, name);
	return listing;
}

void listing_destroy(struct listing *listing)
{
	dso_unref(listing->dso);
	vec_free(&listing->instructions);
	arena_free(&listing->arena);
	free(listing);
}

/* As script_source_open, it may set `fd` even with an error. */
static struct error *open_native_source(const struct dso *dso, const char *path, int *fd)
{
	struct stat status;

	if (!dso)
		return error_new("the binary is not here: give a copy with --symfs DIR");
	TRY(error_context(dso_open_source(dso, path, fd), "no source"));
	if (fstat(*fd, &status) == 0 && dso_modified(dso) && status.st_mtime > dso_modified(dso))
		return error_new("%s is newer than the binary, so its lines may not match",
				 path_basename(path));
	return NULL;
}

static struct error *read_source(const struct dso *dso, const struct script_origin *script,
				 const char *path, struct buffer *text)
{
	autoclose int fd = -1;
	char chunk[16 * KIB];
	struct error *error =
		script ? script_source_open(script, path, &fd) : open_native_source(dso, path, &fd);

	for (ssize_t size;
	     fd >= 0 && (size = read(fd, chunk, sizeof(chunk))) > 0 && text->size < LARGEST_SOURCE;)
		buffer_add(text, chunk, (size_t)size);
	return error;
}

static const char *printable_line(struct arena *arena, const char *text, size_t length)
{
	autobuffer struct buffer line = {0};

	for (size_t i = 0; i < length && line.size < LONGEST_LINE; i++) {
		if (text[i] == '\t')
			buffer_add(&line, "    ", TAB_WIDTH - line.size % TAB_WIDTH);
		else if (text[i] != '\r')
			buffer_add_byte(&line, (uint8_t)text[i]);
	}
	return copy_sanitized(arena, buffer_text(&line));
}

/* Whether to show a line with no code. `before` and `after` are the nearest lines with code. */
static bool is_context(uint32_t number, uint32_t context, const struct annotated_line *before,
		       const struct annotated_line *after)
{
	return (before && number - before->number <= context) ||
	       (after && after->number - number <= context) ||
	       (before && after && after->number - before->number <= LONGEST_GAP);
}

static void merge_file(const struct buffer *source, uint32_t context,
		       const struct annotated_line *first, const struct annotated_line *end,
		       struct arena *arena, annotated_lines *merged)
{
	const struct annotated_line *next = first;
	uint32_t number = 1;

	for (size_t at = 0; at < source->size; number++) {
		const char *text = source->data + at;
		const char *newline = memchr(text, '\n', source->size - at);
		size_t length = newline ? (size_t)(newline - text) : source->size - at;
		bool has_code = next < end && next->number == number;

		at += length + 1;
		if (has_code)
			vec_push(merged, *next++);
		else if (is_context(number, context, next > first ? next - 1 : NULL,
				    next < end ? next : NULL))
			vec_push(merged, (struct annotated_line){first->file, number});
		else
			continue;
		vec_last(merged).text = printable_line(arena, text, length);
	}
	while (next < end)
		vec_push(merged, *next++);
}

int listing_earlier_line(const void *left, const void *right)
{
	const struct annotated_line *a = left, *b = right;

	return strcmp(a->file, b->file) ?: COMPARE(a->number, b->number);
}

struct error *listing_add_source(const struct dso *dso, const struct script_origin *script,
				 struct annotation *annotation)
{
	autovec annotated_lines with_code = annotation->lines;
	struct error *error = NULL;

	annotation->lines = (annotated_lines){0};
	vec_sort(&with_code, listing_earlier_line);
	for (size_t first = 0, end = 0; first < with_code.count; first = end) {
		const struct annotated_line *lines = with_code.items;
		autobuffer struct buffer source = {0};

		while (end < with_code.count && same_text(lines[end].file, lines[first].file))
			end++;
		error = error_first(error, read_source(dso, script, lines[first].file, &source));
		merge_file(&source, script ? SCRIPT_CONTEXT_LINES : CONTEXT_LINES, lines + first,
			   lines + end, &annotation->arena, &annotation->lines);
	}
	return error;
}
