#include "core/pipeline/feed.h"

#include "core/base/thread.h"
#include "core/format/input.h"
#include "core/pipeline/analyser.h"

/*
 * A queue's pages are touched only as a backlog reaches them. A file's reader always has a backlog,
 * so its queue is small enough to stay in the CPU's cache.
 */
#define LIVE_QUEUE_SIZE (64 * MIB)
#define SMALLEST_QUEUE (2 * MIB)

struct feed {
	const struct session_config *config;
	struct notices *notices;
	struct live *live;
	struct input *input;
	struct profile_builder *builder;
	struct analyser *analyser;
	struct queue *queue;
	struct error *source_error;
};

static struct error *open_source(struct feed *feed, const char *path)
{
	const struct session_config *config = feed->config;
	struct run_facts *facts = builder_facts(feed->builder);
	size_t queue_size = path ? SMALLEST_QUEUE : LIVE_QUEUE_SIZE;
	struct live_status status;

	while (config->max_memory && queue_size > MAX(config->max_memory / 4, SMALLEST_QUEUE))
		queue_size /= 2;
	TRY(queue_create(queue_size, &feed->queue));
	if (path) {
		builder_limit_memory(feed->builder, config->max_memory);
		return input_open(path, feed->notices, &feed->input);
	}
	TRY(live_create(&config->target, &config->sampling, feed->notices, &feed->live));
	live_get_status(feed->live, &status);
	snprintf(facts->title, sizeof(facts->title), "%s", status.target);
	return NULL;
}

struct error *feed_create(const struct session_config *config, const char *path, batch_sink *sink,
			  void *context, struct notices *notices, struct feed **feed)
{
	struct feed *created = xnew(struct feed);

	created->config = config;
	created->notices = notices;
	created->builder = builder_create(sink, context);

	struct error *error = open_source(created, path);

	if (error)
		feed_destroy(take(created));
	*feed = created;
	return error;
}

void feed_destroy(struct feed *feed)
{
	if (!feed)
		return;
	builder_destroy(feed->builder);
	analyser_destroy(feed->analyser);
	queue_destroy(feed->queue);
	if (feed->live)
		live_destroy(feed->live);
	if (feed->input)
		input_close(feed->input);
	free(feed);
}

static void *fill_queue(void *argument)
{
	struct feed *feed = argument;

	feed->source_error = feed->live ? live_run(feed->live, feed->queue)
					: input_read_records(feed->input, &feed->config->sampling,
							     feed->config->max_memory, feed->queue);
	queue_close(feed->queue);
	return NULL;
}

static struct error *analyse_records(struct feed *feed)
{
	const struct session_config *config = feed->config;
	struct analyser_options options = {
		.unwinder = {.method = config->unwinder,
			     .max_stack = config->sampling.max_stack,
			     .no_join = config->no_join,
			     .joins_only_reads = config->joins_only_reads,
			     .live = feed->live},
		.dsos = {.offline = !feed->live, .symfs = config->symfs},
		.sampling = &config->sampling,
		.live = feed->live,
		.max_memory = config->max_memory,
		.no_history = config->no_history,
	};
	struct thread source = {0};

	feed->analyser = analyser_create(&options, feed->builder, feed->notices);
	TRY(thread_start(feed->live ? "sampler" : "reader", fill_queue, feed, &source));
	analyser_run(feed->analyser, feed->queue);
	thread_join(&source);
	return take(feed->source_error);
}

struct error *feed_run(struct feed *feed)
{
	const struct session_config *config = feed->config;
	bool holds_records = true;

	if (feed->input)
		TRY(input_identify(feed->input, &holds_records));
	if (!holds_records && (config->sampling.max_stack != DEFAULT_MAX_STACK || config->no_join))
		notice_info(feed->notices, "unwind-options-unused");
	return holds_records ? analyse_records(feed)
			     : input_read_stacks(feed->input, feed->builder);
}

void feed_stop(struct feed *feed)
{
	if (feed->live)
		live_stop(feed->live);
	else
		input_stop(feed->input);
}

void feed_get_status(struct feed *feed, struct session_status *status)
{
	status->is_live = feed->live;
	if (feed->live)
		live_get_status(feed->live, &status->live);
	else
		input_progress(feed->input, &status->bytes_read, &status->bytes_in_all);
}

struct live *feed_live(struct feed *feed)
{
	return feed->live;
}
