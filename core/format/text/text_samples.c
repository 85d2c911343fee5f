#include "core/format/text/text_samples.h"

#include "core/format/folded/folded_root.h"

/* The names of one stack: as much as a line of folded text may have. */
#define STACK_TEXT_MAX LINE_LENGTH_MAX

void text_samples_free(struct text_samples *samples)
{
	vec_free(&samples->frames);
	buffer_free(&samples->names);
	map_free(&samples->locations);
	free(samples->first_skipped_text);
}

struct error *text_each_line(struct text_samples *samples,
			     struct error *(*read_line)(void *reader, char *line), void *reader)
{
	for (bool found;;) {
		TRY(lines_next_clean(samples->lines, samples->notices, &found));
		if (!found)
			return NULL;
		TRY(read_line(reader, samples->lines->text.data));
	}
}

void text_skip_earlier_line(struct text_samples *samples, uint64_t number, const char *text)
{
	if (samples->skipped_count++)
		return;
	samples->first_skipped = number;
	samples->first_skipped_text = line_quote(text);
}

void text_skip_line(struct text_samples *samples)
{
	text_skip_earlier_line(samples, samples->lines->number, samples->lines->text.data);
}

struct error *text_finish(struct text_samples *samples, const char *expected)
{
	if (samples->skipped_count)
		notice_warning(samples->notices, "text-lines-skipped", text_file_name(samples),
			       samples->skipped_count, samples->first_skipped,
			       samples->first_skipped_text);
	if (samples->stack_count || byte_stream_ending(samples->lines->stream) == STREAM_STOPPED)
		return NULL;
	return lines_error(samples->lines, "the text ends with no stack; expected %s", expected);
}

struct error *text_check_event_count(const struct text_samples *samples, size_t count)
{
	if (count < TEXT_EVENTS_MAX)
		return NULL;
	return lines_error(samples->lines, "more than the limit of %s events",
			   figure_count(TEXT_EVENTS_MAX).text);
}

static size_t keep_name(struct text_samples *samples, const char *name)
{
	if (!samples->names.size)
		buffer_add_byte(&samples->names, 0);
	if (!*name)
		return 0;

	size_t position = samples->names.size;

	buffer_add(&samples->names, name, strlen(name) + 1);
	return position;
}

static struct error *check_size(const struct text_samples *samples)
{
	if (samples->frames.count > STACK_DEPTH_MAX)
		return lines_error(samples->lines, "deeper than the limit of %s frames",
				   figure_count(STACK_DEPTH_MAX).text);
	if (samples->names.size > STACK_TEXT_MAX)
		return lines_error(samples->lines, "one stack's names exceed the limit of %s",
				   figure_bytes(STACK_TEXT_MAX).text);
	return NULL;
}

struct error *text_add_frame(struct text_samples *samples, const struct printed_frame *frame)
{
	size_t symbol = keep_name(samples, frame->symbol), path = keep_name(samples, frame->path);

	vec_push(&samples->frames,
		 (struct gathered_frame){frame->address, symbol, path, .kind = frame->kind,
					 .inlined = frame->inlined});
	return check_size(samples);
}

struct error *text_set_source(struct text_samples *samples, const char *file, uint32_t line)
{
	vec_last(&samples->frames).file = keep_name(samples, file);
	vec_last(&samples->frames).line = line;
	return check_size(samples);
}

void text_reverse_frames(struct text_samples *samples, size_t start, size_t end)
{
	struct gathered_frame *frames = samples->frames.items;

	for (; start + 1 < end; start++, end--) {
		struct gathered_frame first = frames[start];

		frames[start] = frames[end - 1];
		frames[end - 1] = first;
	}
}

void text_set_kernel(struct text_samples *samples, size_t start, size_t end)
{
	for (size_t i = start; i < end; i++)
		if (samples->frames.items[i].kind == CODE_USER)
			samples->frames.items[i].kind = CODE_KERNEL;
}

bool text_find_kernel(struct text_samples *samples, size_t start, size_t end)
{
	while (end > start && samples->frames.items[end - 1].kind != CODE_KERNEL &&
	       !is_kernel_entry(text_symbol(samples, end - 1)))
		end--;
	text_set_kernel(samples, start, end);
	return end > start;
}

void text_clear_frames(struct text_samples *samples)
{
	samples->frames.count = 0;
	buffer_clear(&samples->names);
}

static struct printed_frame as_printed(const struct text_samples *samples,
				       const struct gathered_frame *frame)
{
	return (struct printed_frame){frame->address, samples->names.data + frame->symbol,
				      samples->names.data + frame->path, frame->kind};
}

/* `inner` is followed by its callers: the functions that it was inlined into, `count` in all. */
static uint32_t make_location(struct text_samples *samples, const struct gathered_frame *inner,
			      size_t count)
{
	cleanup(arena_free) struct arena arena = {0};
	struct site_info *sites = arena_alloc(&arena, count * sizeof(*sites));
	struct printed_frame outer = as_printed(samples, inner + count - 1);
	struct location_info location = {outer.kind, frame_library(&outer, &arena), .sites = sites,
					 .site_count = (uint32_t)count};

	for (size_t i = 0; i < count; i++) {
		const struct gathered_frame *frame = inner + count - 1 - i;
		struct printed_frame printed = as_printed(samples, frame);

		sites[i] = frame_site(&printed, location.library.name, &arena);
		sites[i].file = frame->file ? samples->names.data + frame->file : NULL;
		sites[i].line = frame->line;
		sites[i].inlined = i > 0;
	}
	return builder_location(samples->builder, &location);
}

/* Demangling is slow, so it is done once for each location. */
static uint32_t find_location(struct text_samples *samples, const struct gathered_frame *inner,
			      size_t count)
{
	const char *names = samples->names.data;
	uint64_t key = 0;

	for (const struct gathered_frame *frame = inner; frame < inner + count; frame++) {
		key = hash_text(hash_text(key, names + frame->symbol), names + frame->path);
		key = hash_text(hash_combine(key, pair_key(frame->kind, frame->line)),
				names + frame->file);
	}

	uint64_t known = map_get(&samples->locations, key);

	if (!known) {
		known = (uint64_t)make_location(samples, inner, count) + 1;
		map_put(&samples->locations, key, known);
	}
	return (uint32_t)(known - 1);
}

/*
 * An inlined frame has its caller's address. perf also calls a function inlined if DWARF and the
 * symbol table name it differently: that one is alone at its address, and is a frame of its own.
 */
static uint32_t build_stack(struct text_samples *samples)
{
	const struct gathered_frame *frames = samples->frames.items;
	uint32_t stack = EMPTY_STACK;

	for (size_t end = samples->frames.count, start; end; end = start) {
		start = end - 1;
		while (start && frames[start - 1].inlined &&
		       frames[start - 1].address == frames[start].address)
			start--;
		stack = builder_push_location(samples->builder, stack,
					      find_location(samples, frames + start, end - start));
	}
	return stack;
}

struct error *text_count(struct text_samples *samples, const struct labels *labels, uint64_t time,
			 uint64_t count, uint64_t weight)
{
	struct profile_builder *builder = samples->builder;

	if (MAX(count, weight) >= TOTAL_WEIGHT_MAX - samples->total_weight)
		return lines_error(samples->lines, TOTAL_WEIGHT_ERROR);
	samples->total_weight += MAX(count, weight);
	samples->stack_count++;
	if (builder_is_full(builder) ||
	    map_bytes(&samples->locations) > builder_memory_share(builder)) {
		builder_renew(builder);
		map_free(&samples->locations);
	}
	if (count && weight)
		builder_add(builder, time, build_stack(samples), builder_labels(builder, labels),
			    count, weight);
	text_clear_frames(samples);
	return NULL;
}
