#include "core/format/json/span_log.h"

/* A few bytes can describe years, so time is kept in longer steps, and never in more. */
#define STEPS_MAX 36000
#define PIECES_MAX 1000000

void span_log_free(struct span_log *log)
{
	vec_free(&log->frames);
	vec_free(&log->calls);
	map_free(&log->call_numbers);
	vec_free(&log->threads);
	vec_free(&log->spans);
	arena_free(&log->arena);
}

struct error *span_log_call(struct span_log *log, uint32_t frame, uint32_t *call)
{
	uint32_t parent = *call, depth = parent ? log->calls.items[parent - 1].depth : 0;

	if (depth == STACK_DEPTH_MAX)
		return error_new("deeper than the limit of %s frames",
				 figure_count(STACK_DEPTH_MAX).text);
	*call = (uint32_t)map_get(&log->call_numbers, pair_key(parent, frame));
	if (!*call) {
		enum stack_status status =
			parent ? log->calls.items[parent - 1].status : log->frames.items[frame].cut;

		vec_push(&log->calls, (struct logged_call){parent, frame, depth + 1, status});
		*call = (uint32_t)log->calls.count;
		map_put(&log->call_numbers, pair_key(parent, frame), *call);
	}
	return NULL;
}

struct error *span_log_add(struct span_log *log, struct logged_span span)
{
	bool has_time = vec_last(&log->threads).has_time;

	log->total = add_saturating(log->total, MAX(span.samples, span.weight));
	if (log->total > TOTAL_WEIGHT_MAX)
		return error_new(TOTAL_WEIGHT_ERROR);
	if (has_time && add_saturating(span.start, span.weight) > PROFILE_TIME_MAX)
		return error_new("the profile is longer than the limit of nine years");
	if (!span.samples && !span.weight)
		return NULL;
	span.thread = (uint32_t)log->threads.count - 1;
	span.start = has_time ? span.start : 0;
	if (has_time)
		log->duration = MAX(log->duration, span.start + MAX(span.weight, 1));
	vec_push(&log->spans, span);
	return NULL;
}

static uint32_t push_frame(struct profile_builder *builder, uint32_t stack,
			   const struct logged_frame *frame)
{
	struct site_info site = {.name = frame->name, .file = frame->file, .line = frame->line};
	struct location_info location = {frame->kind,
					 {path_basename(frame->library ?: ""), frame->library},
					 .sites = &site,
					 .site_count = 1};

	if (frame->kind == CODE_SCRIPT)
		return builder_push_script(builder, stack,
					   &(struct script_function){frame->name, frame->file},
					   frame->line);
	return builder_push_location(builder, stack, builder_location(builder, &location));
}

static uint32_t stack_of(struct span_log *log, struct profile_builder *builder, uint32_t number)
{
	struct logged_call *calls = log->calls.items;
	uint64_t generation = builder_generation(builder);
	autovec VEC(struct logged_call *) path = {0};

	for (; number && calls[number - 1].generation != generation;
	     number = calls[number - 1].parent)
		vec_push(&path, &calls[number - 1]);

	uint32_t stack = number ? calls[number - 1].stack : EMPTY_STACK;

	while (path.count) {
		struct logged_call *call = path.items[--path.count];

		if (call->parent || !call->status)
			stack = push_frame(builder, stack, &log->frames.items[call->frame]);
		call->stack = stack;
		call->generation = generation;
	}
	return stack;
}

static bool is_divided(const struct logged_thread *thread)
{
	return thread->has_time && thread->event.is_uncounted;
}

static uint64_t choose_step(const struct span_log *log)
{
	uint64_t divided = 0;

	vec_each(span, &log->spans)
		divided += is_divided(&log->threads.items[span->thread]) ? span->weight : 0;
	return (MAX(log->duration / STEPS_MAX, divided / PIECES_MAX) / SLICE_LENGTH + 1) *
	       SLICE_LENGTH;
}

static void build_span(struct span_log *log, struct profile_builder *builder,
		       struct logged_span span, uint64_t step)
{
	const struct logged_thread *thread = &log->threads.items[span.thread];
	uint32_t stack = stack_of(log, builder, span.call);
	struct labels with_status = thread->labels;

	with_status.status = span.call ? log->calls.items[span.call - 1].status : STACK_WHOLE;

	uint32_t labels = builder_labels(builder, &with_status);

	do {
		uint64_t passed = span.start % step;
		uint64_t piece = is_divided(thread) ? MIN(span.weight, step - passed) : span.weight;

		builder_add(builder, span.start - passed, stack, labels, span.samples, piece);
		span.start += piece;
		span.weight -= piece;
	} while (span.weight);
}

void span_log_build(struct span_log *log, const char *name, struct profile_builder *builder,
		    struct notices *notices)
{
	uint64_t step = choose_step(log);

	if (step > SLICE_LENGTH)
		notice_info(notices, "json-long-steps", name, figure_duration(step).text);
	builder_facts(builder)->duration = log->duration;
	vec_each(thread, &log->threads)
		thread->labels.event = builder_event(builder, &thread->event);
	vec_each(span, &log->spans) {
		if (builder_is_full(builder))
			builder_renew(builder);
		build_span(log, builder, *span, step);
	}
}
