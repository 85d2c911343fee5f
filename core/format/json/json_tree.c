#include "core/format/io/text_lines.h"

#ifdef HAVE_JANSSON
#include <malloc.h>
#include <math.h>

#include "core/format/json/json_tree.h"

struct json_source {
	struct lines lines;
	size_t taken; /* of the current line */
	size_t max_bytes;
	struct error *error;
};

/* jansson's allocator has no context, so each thread counts its own. */
static _Thread_local size_t tree_bytes;

static void *allocate(size_t size)
{
	void *memory = xmalloc(size);

	tree_bytes += malloc_usable_size(memory) + sizeof(size_t);
	return memory;
}

static void release(void *memory)
{
	tree_bytes -= memory ? MIN(tree_bytes, malloc_usable_size(memory) + sizeof(size_t)) : 0;
	free(memory);
}

__attribute__((constructor)) static void count_allocations(void)
{
	json_set_alloc_funcs(allocate, release);
}

static struct error *next_piece(struct json_source *source)
{
	struct lines *lines = &source->lines;
	bool found;
	struct error *error = lines_next(lines, &found);

	/* A whole file is often one line. The next call goes on where the limit ended this one. */
	if (lines->text.size > LINE_LENGTH_MAX)
		error_destroy(take(error));
	if (lines->terminated)
		buffer_add_byte(&lines->text, '\n');
	source->taken = 0;
	return error;
}

/* A json_load_callback_t. The limit is applied here, as jansson mishandles a failed allocation. */
static size_t supply_text(void *out, size_t room, void *context)
{
	struct json_source *source = context;
	const struct buffer *text = &source->lines.text;

	if (!source->error && (tree_bytes > source->max_bytes || alloc_exhausted()))
		source->error = error_new(
			"%s: its JSON needs more than the limit of %s in memory, which is half of "
			"--max-memory and at most 2 GiB; raise that, or record less",
			byte_stream_name(source->lines.stream),
			figure_bytes(source->max_bytes).text);
	if (!source->error && source->taken == text->size)
		source->error = next_piece(source);
	if (source->error)
		return 0;

	size_t size = MIN(room, text->size - source->taken);

	memcpy(out, text->data + source->taken, size);
	source->taken += size;
	return size;
}

static struct error *explain_syntax(const struct byte_stream *stream, const json_error_t *problem)
{
	autofree char *cause = text_sanitize(xasprintf("not valid JSON: %s", problem->text));
	bool is_cut_off = json_error_code(problem) == json_error_premature_end_of_input;

	return error_new("%s: line %d, column %d: %s", byte_stream_name(stream), problem->line,
			 problem->column,
			 is_cut_off
				 ? "the JSON is cut off, so none of it can be read; copy it again"
				 : cause);
}

struct error *json_tree_load(struct byte_stream *stream, size_t max_bytes, json_t **root)
{
	struct json_source source = {lines_over(stream), .max_bytes = max_bytes};
	json_error_t problem;

	tree_bytes = 0;
	*root = json_load_callback(supply_text, &source, JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL,
				   &problem);
	lines_free(&source.lines);
	if (source.error)
		json_decref(take(*root));
	if (source.error || *root || byte_stream_ending(stream) == STREAM_STOPPED)
		return source.error;
	return explain_syntax(stream, &problem);
}

struct error *json_place(struct error *error, const char *format, ...)
{
	if (!error)
		return NULL;

	autofree char *step = FORMATTED(format);
	struct error *placed = error_new("%s%s", step, error->message);

	error_destroy(error);
	return placed;
}

struct error *json_cause(struct error *error)
{
	return json_place(error, ": ");
}

struct error *json_get_list(const json_t *object, const char *key, const json_t **list)
{
	*list = json_object_get(object, key);
	if (json_is_array(*list))
		return NULL;
	return error_new(".%s: %s", key, *list ? "not a list" : "missing");
}

struct error *json_as_number(const json_t *value, double low, double high, double *number)
{
	*number = json_number_value(value);
	if (!json_is_number(value))
		return error_new(": %s", value ? "not a number" : "missing");
	if (*number < low || *number > high)
		return error_new(": %.15g is not between %.15g and %.15g", *number, low, high);
	return NULL;
}

struct error *json_as_index(const json_t *value, size_t count, uint32_t *index)
{
	double number;

	TRY(json_as_number(value, -INFINITY, INFINITY, &number));
	if (number < 0 || number >= (double)MIN(count, UINT32_MAX) || number != floor(number))
		return error_new(": %.15g is not a whole number below %zu", number, count);
	*index = (uint32_t)number;
	return NULL;
}

const char *json_get_text(const json_t *object, const char *key)
{
	const char *text = json_string_value(json_object_get(object, key));

	return text && *text ? text : NULL;
}

uint32_t json_get_count(const json_t *object, const char *key)
{
	double number = json_number_value(json_object_get(object, key));

	return number > 0 && number <= INT32_MAX ? (uint32_t)number : 0;
}
#endif
