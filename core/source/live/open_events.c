#include "core/source/live/open_events.h"

#include "core/base/clock.h"
#include "core/source/live/descriptors.h"

/* Two generations overlap this long, so that tasks born meanwhile can be given the newer. */
#define OVERLAP (15 * MILLISECOND)

static void destroy_stream(struct streams *streams, struct stream *stream)
{
	descriptors_close(streams, stream);
	vec_each(descriptor, &stream->descriptors)
		map_remove(&streams->by_id, descriptor->id);
	vec_free(&stream->descriptors);
	free(stream);
}

void stream_set_attr(const struct streams *streams, struct stream *stream,
		     struct perf_event_attr attr)
{
	const struct scope *scope = streams->scope;
	bool only_threads = scope->tids.count && !scope->pids.count;

	attr.inherit = stream->per_task &&
		       (!stream->part || stream->part->reach == REACH_INHERITED) &&
		       (!only_threads || stream->ring == RING_TASKS);
	attr_set_flag(&attr, ATTR_INHERIT_THREAD,
		      attr.inherit && streams->features.inherits_threads &&
			      (!scope->descendants || only_threads));
	stream->attr = attr;
}

struct stream *stream_create(struct streams *streams, enum ring_kind ring)
{
	struct stream stream = {
		.lineage = streams->lineages++,
		.ring = ring,
		.per_task = !streams->machine_wide,
		.enabled = streams->started,
		.slowdown = 1,
		.thinning = 1,
		.scale = 1,
	};

	return xmemdup(&stream, sizeof(stream));
}

struct error *streams_install(struct streams *streams, struct stream *stream)
{
	struct error *error = descriptors_open(streams, stream, ANY_CPU);

	if (error)
		destroy_stream(streams, stream);
	else
		vec_push(&streams->all, stream);
	return error;
}

static void limit_cpus(const struct scope *scope, struct stream *stream)
{
	/* A wait or a call that starts on one CPU may end on any other. */
	bool by_scope = scope->some_cpus && stream->part->kind != PART_SWITCHES &&
			stream->event->role != ROLE_CALL_TIME;
	bool by_part = stream->part->cpus && cpus_parse(stream->part->cpus, &stream->cpus);

	stream->some_cpus = by_scope || by_part;
	for (size_t i = 0; by_scope && i < ARRAY_SIZE(stream->cpus.words); i++)
		stream->cpus.words[i] =
			scope->cpus.words[i] & (by_part ? stream->cpus.words[i] : UINT64_MAX);
}

/* A task's event counts as enabled on any CPU, so its own times cannot tell what it missed. */
static struct error *open_clock(struct streams *streams, struct stream *counter)
{
	struct stream *clock = stream_create(streams, RING_SAMPLES);

	clock->some_cpus = true;
	clock->cpus = counter->cpus;
	stream_set_attr(streams, clock, attr_of_clock(&streams->features));
	TRY(streams_install(streams, clock));
	counter->clock = clock;
	return NULL;
}

static struct error *open_part(struct streams *streams, const struct event *event, uint32_t number,
			       const struct event_part *part, enum call_graph call_graph)
{
	struct stream *stream = stream_create(streams, RING_SAMPLES);

	stream->event = event;
	stream->event_number = number;
	stream->part = part;
	stream->per_task = part->reach != REACH_MACHINE && (stream->per_task || part->pid);
	limit_cpus(streams->scope, stream);
	stream_set_attr(streams, stream,
			attr_of_part(part, call_graph, streams->copy_size, &streams->features));
	TRY(streams_install(streams, stream));
	return part->may_multiplex && stream->per_task && stream->some_cpus
		       ? open_clock(streams, stream)
		       : NULL;
}

static struct error *open_switches(struct streams *streams)
{
	if (streams->has_switches)
		return NULL;
	if (streams->scope->some_cpus)
		notice(streams->notices, "waits are taken from every CPU, whatever -C says");

	struct stream *stream = stream_create(streams, RING_SAMPLES);

	stream_set_attr(streams, stream, attr_of_switches(&streams->features));
	TRY(error_context(streams_install(streams, stream), "cannot follow context switches"));
	streams->has_switches = true;
	return NULL;
}

static struct error *add_part(struct streams *streams, const struct event *event, uint32_t number,
			      const struct event_part *part)
{
	if (part->kind == PART_SWITCHES) {
		TRY(open_switches(streams));
		if (part->attr.exclude_kernel)
			return NULL;
	}

	struct error *error = open_part(streams, event, number, part, streams->call_graph);

	if (!error || streams->call_graph != CALL_GRAPH_LBR)
		return error;
	error_destroy(error);
	TRY(open_part(streams, event, number, part, CALL_GRAPH_AUTO));
	notice(streams->notices,
	       "%s has no LBR call stacks here (they need -e cycles on an Intel CPU): its stacks "
	       "are unwound instead",
	       event->name);
	return NULL;
}

struct error *streams_add_event(struct streams *streams, const struct event *event, uint32_t number)
{
	size_t count = streams->all.count;
	bool had_switches = streams->has_switches;
	struct error *error = NULL;

	if (event->role == ROLE_CALL_TIME && streams->scope->some_cpus)
		notice(streams->notices, "calls are timed on every CPU, whatever -C says");
	vec_each(part, &event->parts)
		if (!error)
			error = add_part(streams, event, number, part);
	while (error && streams->all.count > count) {
		destroy_stream(streams, streams->all.items[--streams->all.count]);
		streams->has_switches = had_switches;
	}
	return error;
}

void streams_start(struct streams *streams)
{
	bool at_exec = streams->scope->kind == SCOPE_COMMAND;

	streams->started = true;
	vec_each(stream, &streams->all) {
		if (!(*stream)->enabled && !(at_exec && (*stream)->per_task))
			descriptors_control(*stream, PERF_EVENT_IOC_ENABLE);
		(*stream)->enabled = true;
	}
}

void streams_stop(struct streams *streams)
{
	/* The tracker goes last, so that every sample has its mappings. */
	for (size_t i = streams->all.count; i-- > 0;)
		descriptors_control(streams->all.items[i], PERF_EVENT_IOC_DISABLE);
}

void streams_free(struct streams *streams)
{
	vec_each(stream, &streams->all)
		destroy_stream(streams, *stream);
	vec_free(&streams->all);
	map_free(&streams->by_id);
	map_free(&streams->machine_claims);
}

void streams_cpu_online(struct streams *streams, int cpu, bool is_new)
{
	vec_each(stream, &streams->all)
		if (!(*stream)->replaced_at && (is_new || !(*stream)->per_task))
			notice_error(streams->notices, descriptors_open(streams, *stream, cpu));
}

/* Probes take the kernel long to remove, watchpoints are few, and paired samples must all come. */
bool stream_is_replaceable(const struct stream *stream)
{
	return stream->event && !stream->replaced_at && stream->part->reach == REACH_INHERITED &&
	       !stream->part->pid && stream->attr.type != PERF_TYPE_BREAKPOINT &&
	       stream->event->role != ROLE_CALL_TIME;
}

struct error *streams_replace(struct streams *streams, struct stream *stream, uint32_t slowdown)
{
	struct stream *next = xmemdup(stream, sizeof(*stream));

	memset(&next->descriptors, 0, sizeof(next->descriptors));
	next->last_counts = next->closed_counts = (struct stream_counts){0};
	next->samples = 0;
	next->slowdown = slowdown;
	next->attr.sample_period = stream->part->attr.sample_period;
	next->thinning = attr_slow_down(&next->attr, slowdown);
	if (next->attr.sample_stack_user)
		next->attr.sample_stack_user = streams->copy_size;
	stream->lost_alone = descriptors_read(stream).lost;
	TRY(streams_install(streams, next));
	stream->replaced_at = clock_now();
	if (next->clock)
		next->last_clock = descriptors_read(next->clock).time_running;
	return NULL;
}

/* `old` is a place in the list. */
static uint64_t lost_with_successor(const struct streams *streams, struct stream *const *old)
{
	for (struct stream *const *next = old + 1; next < streams->all.items + streams->all.count;
	     next++)
		if ((*next)->lineage == (*old)->lineage) {
			uint64_t by_old = descriptors_read(*old).lost - (*old)->lost_alone;
			uint64_t by_next = descriptors_read(*next).lost;

			return MIN(by_old, by_next);
		}
	return 0;
}

uint64_t streams_lost_twice(const struct streams *streams)
{
	uint64_t count = streams->closed_lost_twice;

	vec_each(each, &streams->all)
		if ((*each)->replaced_at && !(*each)->closed_at)
			count += lost_with_successor(streams, each);
	return count;
}

bool streams_retire(struct streams *streams, uint64_t drained_to)
{
	bool retiring = false;
	size_t kept = 0;

	vec_each(each, &streams->all) {
		struct stream *stream = *each;

		if (stream->closed_at && stream->closed_at < drained_to) {
			destroy_stream(streams, stream);
			continue;
		}
		if (stream->replaced_at && !stream->closed_at &&
		    stream->replaced_at + OVERLAP < drained_to) {
			streams->closed_lost_twice += lost_with_successor(streams, each);
			streams->closed_lost += descriptors_read(stream).lost;
			descriptors_close(streams, stream);
		}
		retiring |= stream->replaced_at != 0;
		streams->all.items[kept++] = stream;
	}
	streams->all.count = kept;
	return retiring;
}

bool streams_admit(struct streams *streams, const struct stream *stream, struct roster_task *task,
		   uint64_t id, const struct record *record)
{
	struct map *claims = stream->per_task && task ? &task->claims : &streams->machine_claims;
	uint64_t key = (uint64_t)stream->lineage << 32 | (uint32_t)record->cpu;
	uint64_t claimed = map_get(claims, key);

	if (likely(id == claimed) || (stream->per_task && !task))
		return true;
	if (id < claimed)
		return false;
	map_put(claims, key, id);

	/* A first sample only marks the end of a stretch that the older event covered. */
	const struct stream *older = map_get_pointer(&streams->by_id, claimed);

	return !older || (older->closed_at && older->closed_at < record->time) ||
	       (!stream->attr.freq && stream->attr.sample_period == 1);
}

static void rescale(struct streams *streams, struct stream *stream)
{
	/* The clock is read before and after, so that a delay here cannot look like a shortfall. */
	uint64_t clock = stream->clock ? descriptors_read(stream->clock).time_running : 0;
	struct stream_counts counts = descriptors_read(stream);
	double enabled = (double)(counts.time_enabled - stream->last_counts.time_enabled);
	double running = (double)(counts.time_running - stream->last_counts.time_running);

	if (stream->clock) {
		enabled = (double)clock - (double)stream->last_clock;
		stream->last_clock = descriptors_read(stream->clock).time_running;
	} else if (stream->per_task) {
		/* A task's event for one CPU counts as enabled while the task runs on any. */
		enabled /= (double)streams->rings->cpus.count;
	}
	stream->last_counts = counts;
	if (running > 0)
		stream->scale = enabled > 1.02 * running ? enabled / running : 1;
	if (stream->scale > 1)
		notice(streams->notices,
		       "%s shares the CPU's counters with other events: its counts are scaled "
		       "estimates",
		       stream->event->name);
}

void streams_rescale(struct streams *streams)
{
	vec_each(each, &streams->all)
		if ((*each)->part && (*each)->part->may_multiplex && !(*each)->replaced_at)
			rescale(streams, *each);
}
