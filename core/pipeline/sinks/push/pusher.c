#include "core/pipeline/sinks/push/pusher.h"

#include "core/format/io/gzip_writer.h"
#include "core/format/pprof/protobuf.h"
#include "core/pipeline/sinks/io_thread.h"
#include "core/pipeline/sinks/push/push_profile.h"
#include "core/pipeline/sinks/push/push_services.h"
#include "core/profile/store/identity_table.h"

/* Each stage may hold this part of the run's memory: summing, naming, encoding and sending. */
#define MEMORY_SHARE 16

#define NAMING_TIME (30 * SECOND)
#define SETTLE_INTERVAL SECOND

/* The fields of Pyroscope's PushRequest, RawProfileSeries, LabelPair and RawSample. */
enum {
	REQUEST_SERIES = 1,
	SERIES_LABEL = 1,
	SERIES_SAMPLE = 2,
	PAIR_NAME = 1,
	PAIR_VALUE = 2,
	SAMPLE_PROFILE = 1,
};

struct ended_interval {
	struct pusher *pusher;
	struct push_interval interval;
	uint64_t ended; /* in the run's time */
};

struct pusher {
	struct sink sink;
	struct pusher_options options;
	struct notices *notices;
	struct push_client *client;
	struct push_queue *queue;
	struct io_thread *encoder;
	const char *service; /* of all samples, or NULL */
	size_t budget;	     /* of each stage */

	/* These belong to the profile's thread. */
	struct profile *profile;
	struct push_types types;
	struct push_services services;
	struct buffer service_name;
	struct push_interval current;
	uint64_t from, settled_at;		     /* in the run's time */
	uint64_t first_clock_offset;		     /* see clock_offset */
	VEC(struct ended_interval *) naming;	     /* oldest first */
	bool has_too_many_services, has_deep_stacks; /* and the user was told */

	/* This belongs to the encoder's thread. */
	uint64_t samples_merged;
};

/* The encoder's side. */

static void put_label(struct buffer *series, const char *name, const char *value)
{
	autobuffer struct buffer pair = {0};

	protobuf_put_bytes(&pair, PAIR_NAME, name, strlen(name));
	protobuf_put_bytes(&pair, PAIR_VALUE, value, strlen(value));
	protobuf_put_part(series, SERIES_LABEL, &pair);
}

/* Empties `profile`. */
static void put_series(const struct pusher *pusher, const struct push_series *series,
		       struct buffer *profile, struct buffer *body)
{
	autobuffer struct buffer message = {0}, sample = {0}, compressed = {0};
	struct gzip_writer *gzip = gzip_writer_create();

	put_label(&message, "__name__", series->type.name);
	/* Otherwise the server takes allocations for a running total, as Go sends them. */
	if (same_text(series->type.name, "memory"))
		put_label(&message, "__delta__", "false");
	if (!pusher->service)
		put_label(&message, PUSH_SERVICE_LABEL, series->service);
	vec_each(label, &pusher->options.labels)
		put_label(&message, label->name, label->value);
	gzip_compress(gzip, profile, GZIP_FINISH, &compressed);
	gzip_writer_destroy(gzip);
	protobuf_put_part(&sample, SAMPLE_PROFILE, &compressed);
	protobuf_put_part(&message, SERIES_SAMPLE, &sample);
	protobuf_put_part(body, REQUEST_SERIES, &message);
}

static void destroy_interval(struct ended_interval *ended)
{
	push_interval_free(&ended->interval);
	free(ended);
}

/* An io_task. */
static bool encode_interval(void *context)
{
	struct ended_interval *ended = context;
	struct pusher *pusher = ended->pusher;
	struct push_request request = {.time = ended->interval.time};
	size_t uncompressed = 0;

	vec_each(series, &ended->interval.series) {
		struct push_profile profile = push_profile_encode(&ended->interval, series);

		if (profile.samples_merged)
			notice_warning(pusher->notices, "push-trimming", series->service,
				       series->type.sample_type, PUSH_ROWS_MAX, PUSH_BYTES_MAX);
		pusher->samples_merged += profile.samples_merged;
		if (uncompressed + profile.bytes.size > PUSH_BYTES_MAX) {
			push_queue_add(pusher->queue, &request);
			request.count = (struct push_count){0};
			uncompressed = 0;
		}
		uncompressed += profile.bytes.size;
		request.count.profiles++;
		request.count.samples += profile.samples;
		put_series(pusher, series, &profile.bytes, &request.body);
		buffer_free(&profile.bytes);
	}
	push_queue_add(pusher->queue, &request);
	destroy_interval(ended);
	return true;
}

/* The profile thread's side. */

static const struct push_type *type_of(struct pusher *pusher, uint32_t event)
{
	struct push_types *types = &pusher->types;

	while (types->by_event.count <= event)
		push_types_add(types, profile_event(pusher->profile, types->by_event.count));
	return &types->by_event.items[event];
}

/* A process's first samples can come before its cgroup has been read. */
static const struct identity *identity_of(const struct pusher *pusher, const struct labels *labels)
{
	const struct identity *then = labels->identity;

	return then && !then->cgroup
		       ? latest_identity(profile_identities(pusher->profile), then) ?: then
		       : then;
}

static const char *service_of(struct pusher *pusher, const struct sample_group *group)
{
	if (pusher->service)
		return pusher->service;
	if (!push_service_of(&pusher->services, group->labels, identity_of(pusher, group->labels),
			     pusher->from, &pusher->service_name) &&
	    !pusher->has_too_many_services) {
		pusher->has_too_many_services = true;
		notice_warning(pusher->notices, "push-many-services", PUSH_UNITS_MAX,
			       PUSH_PROGRAMS_MAX);
	}
	return text_sanitize(pusher->service_name.data);
}

/* A sample_visitor. */
static void add_samples(void *context, const struct sample_group *group)
{
	struct pusher *pusher = context;
	uint32_t event = group->labels->event;
	struct push_series *series = push_interval_series(
		&pusher->current, service_of(pusher, group), event, type_of(pusher, event));

	if (push_interval_add(&pusher->current, series, pusher->profile, group,
			      pusher->options.texts) ||
	    pusher->has_deep_stacks)
		return;
	pusher->has_deep_stacks = true;
	notice_warning(pusher->notices, "push-deep-stacks", PUSH_DEPTH_MAX);
}

/* A sample_visitor. */
static void add_held(void *context, const struct sample_group *group)
{
	struct pusher *pusher = context;

	if (profile_event(pusher->profile, group->labels->event)->is_gauge)
		add_samples(pusher, group);
}

static struct query pushed_samples(const struct pusher *pusher)
{
	return (struct query){.other_events = true, .longer_than = pusher->options.longer_than};
}

/* This changes when the time of day is set, as it often is soon after boot, and with a suspend. */
static uint64_t clock_offset(void)
{
	return clock_read(CLOCK_REALTIME) - clock_now();
}

static void end_interval(struct pusher *pusher)
{
	const struct run_facts *facts = profile_facts(pusher->profile);
	struct query query = pushed_samples(pusher);

	profile_each_sample(pusher->profile, &query, add_held, pusher);

	struct ended_interval ended = {pusher, pusher->current, facts->duration};

	ended.interval.time =
		facts->started + pusher->from + (clock_offset() - pusher->first_clock_offset);
	ended.interval.duration = facts->duration - pusher->from;
	if (ended.interval.series.count)
		vec_push(&pusher->naming, xmemdup(&ended, sizeof(ended)));
	pusher->current = (struct push_interval){0};
	pusher->from = facts->duration;
	push_services_expire(&pusher->services, pusher->from);
}

static void encode_oldest(struct pusher *pusher, bool may_drop)
{
	struct ended_interval *ended = pusher->naming.items[0];

	vec_remove_first(&pusher->naming);
	if (may_drop && io_thread_backlog(pusher->encoder) > 2 * pusher->budget) {
		push_queue_count_loss(pusher->queue, PUSH_LOST_UNENCODED, ended->interval.count);
		destroy_interval(ended);
		return;
	}
	push_interval_settle_names(&ended->interval, pusher->profile, true);
	io_thread_post(pusher->encoder, encode_interval, ended,
		       push_interval_bytes(&ended->interval));
}

static bool oldest_must_go(const struct pusher *pusher, uint64_t now)
{
	size_t newer_bytes = 0;

	for (size_t i = 1; i < pusher->naming.count; i++)
		newer_bytes += push_interval_bytes(&pusher->naming.items[i]->interval);
	return now >= pusher->naming.items[0]->ended + NAMING_TIME || newer_bytes > pusher->budget;
}

static void encode_named_intervals(struct pusher *pusher, uint64_t now)
{
	struct profile *profile = pusher->profile;
	bool all_final = pusher->naming.count && profile_requested_names_are_final(profile);

	while (pusher->naming.count) {
		struct push_interval *oldest = &pusher->naming.items[0]->interval;

		if (!all_final && !push_interval_settle_names(oldest, profile, false)) {
			if (!oldest_must_go(pusher, now))
				return;
			notice_warning(pusher->notices, "push-names-too-slow");
		}
		encode_oldest(pusher, true);
	}
}

static bool on_batch(struct sink *sink, struct profile *profile)
{
	struct pusher *pusher = container_of(sink, struct pusher, sink);
	uint64_t now = profile_facts(profile)->duration, length = pusher->options.interval;
	struct query query = pushed_samples(pusher);

	pusher->profile = profile;
	/* Do this first: the new samples' frames would make the symbolizer busy again. */
	encode_named_intervals(pusher, now);
	profile_each_new_sample(profile, &query, add_samples, pusher);
	if (now / length > pusher->from / length ||
	    (now > pusher->from && push_interval_bytes(&pusher->current) > pusher->budget)) {
		end_interval(pusher);
	} else if (now >= pusher->settled_at + SETTLE_INTERVAL) {
		/* This releases the DSOs of the frames that now have final names. */
		push_interval_settle_names(&pusher->current, profile, false);
		pusher->settled_at = now;
	}
	return true;
}

static void on_end(struct sink *sink, struct profile *profile, bool run_failed)
{
	struct pusher *pusher = container_of(sink, struct pusher, sink);

	(void)run_failed;
	pusher->profile = profile;
	/* If the last batch ended an interval, the gauges' levels are in that one. */
	if (pusher->current.series.count || profile_facts(profile)->duration > pusher->from)
		end_interval(pusher);
}

static struct push_reply post(void *client, const struct buffer *body, const atomic_bool *cancel)
{
	return push_client_post(client, body, cancel);
}

struct error *pusher_create(const struct pusher_options *options, struct notices *notices,
			    struct sink **sink)
{
	autofree struct pusher *pusher = xnew(struct pusher);

	*pusher = (struct pusher){{on_batch, on_end},
				  *options,
				  notices,
				  .budget = options->max_memory / MEMORY_SHARE,
				  .first_clock_offset = clock_offset()};
	vec_each(label, &options->labels)
		if (same_text(label->name, PUSH_SERVICE_LABEL))
			pusher->service = label->value;
	TRY(push_client_create(&options->server, notices, &pusher->client));

	struct push_queue_options sending = {options->server.url, pusher->budget, post,
					     pusher->client};
	struct error *error = push_queue_create(&sending, notices, &pusher->queue);

	if (error) {
		push_client_destroy(pusher->client);
		return error;
	}
	pusher->encoder = io_thread_create(notices);
	*sink = &take(pusher)->sink;
	return NULL;
}

void pusher_close(struct sink *sink)
{
	struct pusher *pusher = container_of(sink, struct pusher, sink);

	while (pusher->naming.count)
		encode_oldest(pusher, false);
	io_thread_destroy(take(pusher->encoder));
	push_queue_close(pusher->queue);
}

bool pusher_wait(struct sink *sink, uint64_t timeout)
{
	return push_queue_wait(container_of(sink, struct pusher, sink)->queue, timeout);
}

struct push_totals pusher_finish(struct sink *sink)
{
	autofree struct pusher *pusher = container_of(sink, struct pusher, sink);

	if (pusher->samples_merged)
		notice_warning(pusher->notices, "push-trimmed", pusher->samples_merged);

	struct push_totals totals = push_queue_finish(pusher->queue);

	push_client_destroy(pusher->client);
	push_interval_free(&pusher->current);
	push_types_free(&pusher->types);
	push_services_free(&pusher->services);
	buffer_free(&pusher->service_name);
	vec_free(&pusher->naming);
	return totals;
}
