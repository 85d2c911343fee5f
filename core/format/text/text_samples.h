/*
 * What the readers of perf script, bcc and bpftrace share. A reader gathers one stack, a frame a
 * line and innermost first, and then counts it.
 */
#pragma once

#include "core/base/map.h"
#include "core/format/io/text_lines.h"
#include "core/format/text/text_frame.h"
#include "core/profile/store/builder.h"

#define TEXT_EVENTS_MAX 4096

/* Longer names of events are cut. */
#define TEXT_EVENT_NAME_MAX 256

/* A printed_frame whose strings are at these positions in `names`. */
struct gathered_frame {
	uint64_t address;
	size_t symbol, path, file; /* 0 is the empty string */
	uint32_t line;
	enum code_kind kind;
	bool inlined;
};

/* Set the first three, and zero the rest. */
struct text_samples {
	struct lines *lines;
	struct profile_builder *builder;
	struct notices *notices;

	VEC(struct gathered_frame) frames;
	struct buffer names;

	struct map locations; /* the builder's numbers, by a hash of the frames as printed */
	uint64_t stack_count, total_weight;
	uint64_t skipped_count, first_skipped;
	char *first_skipped_text;
};

void text_samples_free(struct text_samples *samples);

static inline const char *text_file_name(const struct text_samples *samples)
{
	return byte_stream_name(samples->lines->stream);
}

/* Calls `read_line` with each line, which it may overwrite. See lines_next_clean. */
must_check struct error *text_each_line(struct text_samples *samples,
					struct error *(*read_line)(void *reader, char *line),
					void *reader);

/* Each counts a line as one that was not understood. */
void text_skip_line(struct text_samples *samples);
void text_skip_earlier_line(struct text_samples *samples, uint64_t number, const char *text);

/* Reports the skipped lines. It is an error if no stack was found; `expected` describes one. */
must_check struct error *text_finish(struct text_samples *samples, const char *expected);

/* Fails unless there is room for one more event than `count`. */
must_check struct error *text_check_event_count(const struct text_samples *samples, size_t count);

must_check struct error *text_add_frame(struct text_samples *samples,
					const struct printed_frame *frame);

/* Sets the source line of the frame that was added last. */
must_check struct error *text_set_source(struct text_samples *samples, const char *file,
					 uint32_t line);

static inline const char *text_symbol(const struct text_samples *samples, size_t position)
{
	return samples->names.data + samples->frames.items[position].symbol;
}

/* Each works on the frames from `start` up to `end`. */
void text_reverse_frames(struct text_samples *samples, size_t start, size_t end);
void text_set_kernel(struct text_samples *samples, size_t start, size_t end);

/* Marks the outermost entry into the kernel, and its callees. Returns false if there is none. */
bool text_find_kernel(struct text_samples *samples, size_t start, size_t end);

void text_clear_frames(struct text_samples *samples);

/* Counts the gathered stack, and clears it. */
must_check struct error *text_count(struct text_samples *samples, const struct labels *labels,
				    uint64_t time, uint64_t count, uint64_t weight);

/* Reads decimal digits, and returns what follows them. The number stops at UINT64_MAX. */
static inline char *read_decimal(const char *text, uint64_t *number)
{
	char *end;

	*number = strtoull(text, &end, 10);
	return end;
}

static inline uint64_t multiply_saturating(uint64_t a, uint64_t b)
{
	return b && a > UINT64_MAX / b ? UINT64_MAX : a * b;
}
