#include "core/source/perf_data/perf_data.h"

#include "core/base/clock.h"
#include "core/source/event/event.h"
#include "core/source/perf_data/perf_file.h"
#include "core/source/perf_data/perf_names.h"
#include "core/source/perf_data/rounds.h"
#include "core/source/perf_event/decode.h"
#include "symbols/jit/jit.h"

/* A sample that carries a group's counters becomes one for each. No PMU has this many. */
#define GROUP_SIZE_MAX 64

/* perf sets times from here up on records that it adds after a run, so that they sort last. */
#define AFTER_THE_RUN (UINT64_MAX << 32)

/* On a LOST_SAMPLES record: the user's own filter dropped them. */
#define MISC_FILTERED (1 << 15)

/* Newer than some systems' headers. */
#define RECORD_CALLCHAIN_DEFERRED 22

#define NO_EVENT UINT32_MAX

/* How one attribute's samples are converted. */
struct sampled_event {
	uint32_t number;	       /* or NO_EVENT */
	uint64_t period;	       /* the weight of a sample that has no period, or 0 */
	struct tracepoint *tracepoint; /* or NULL */
};

struct perf_data {
	const char *name;
	const struct sampling *sampling;
	bool wants_address, wants_level;
	struct notices *notices;
	record_emitter *emit;
	void *context;

	struct perf_header header;
	struct rounds rounds;

	VEC(struct sampled_event) events; /* one for each attribute announced so far */
	uint32_t event_count;
	struct map attr_of_name;  /* from a hash to a position, plus one */
	struct map last_counts;	  /* of each counter that samples carry, plus one */
	struct buffer labels;	  /* of the current sample */
	uint64_t reported_losses; /* reported by LOST records, and not yet by a closing total */

	int64_t total_weight;
	bool overflowed;

	bool started;
	uint64_t now;
	uint64_t late_count, unknown_event_count;
	bool split_round, dropped_stacks, has_deferred_chains, has_undatable_jitdump;
};

static void perf_data_free(struct perf_data *data)
{
	perf_header_free(&data->header);
	rounds_free(&data->rounds);
	vec_free(&data->events);
	map_free(&data->attr_of_name);
	map_free(&data->last_counts);
	buffer_free(&data->labels);
}

/* perf enables its events at exec only for a command. It does not say whether that ended. */
static void send_extent(struct perf_data *data)
{
	struct record_extent record = {{RECORD_EXTENT, .cpu = -1}, EXTENT_STRETCH};

	vec_each(attr, &data->header.attrs)
		if (attr->attr.enable_on_exec)
			return;
	data->emit(data->context, &record.head, sizeof(record));
}

static void send_tick(struct perf_data *data)
{
	struct record tick = {.type = RECORD_TICK, .cpu = -1, .time = data->now};

	if (!data->started)
		send_extent(data);
	data->started = true;
	data->emit(data->context, &tick, sizeof(tick));
}

/* Records with no time are the state before the run, or the totals after it. */
static void send_in_order(void *context, struct record *record, size_t size)
{
	struct perf_data *data = context;

	data->late_count += record->time && record->time < data->now;
	record->time = data->now = MAX(data->now, record->time);
	if (!data->started && (record->time || record->type == RECORD_SAMPLE))
		send_tick(data);
	if (record->type == RECORD_MMAP) {
		struct record_mmap *mmap = container_of(record, struct record_mmap, head);
		const struct build_id *id = perf_header_build_id(&data->header, mmap->path);

		if (id && !mmap->mapping.build_id.size)
			mmap->mapping.build_id = *id;
	}
	data->emit(data->context, record, size);
}

static struct sampled_event announce_event(struct perf_data *data, size_t position)
{
	const struct perf_attr *attr = &data->header.attrs.items[position];
	struct record_event record = {.head = {.type = RECORD_EVENT, .cpu = -1}};
	autofree char *name = perf_event_name(&data->header, attr);

	snprintf(record.name, sizeof(record.name), "%.*s", (int)sizeof(record.name) - 16, name);
	perf_event_describe(attr, &record);

	uint64_t key = hash_text(0, record.name), same_name = map_get(&data->attr_of_name, key);

	if (!same_name) {
		map_put(&data->attr_of_name, key, position + 1);
	} else if (perf_events_differ_in_core(attr, &data->header.attrs.items[same_name - 1])) {
		notice_info(data->notices, "perf-data-cores-summed", data->name, record.name);
		return (struct sampled_event){data->events.items[same_name - 1].number,
					      record.period};
	} else {
		sprintf(strchr(record.name, '\0'), "#%u", (unsigned)position + 1);
	}
	data->emit(data->context, &record.head, sizeof(record));
	return (struct sampled_event){data->event_count++, record.period};
}

static struct tracepoint *prepare_fields(struct perf_data *data, const struct perf_event_attr *attr)
{
	const struct traced_event *traced = perf_tracing_find(&data->header.tracing, attr);

	if (!traced)
		return NULL;
	if (traced->tracepoint)
		tracepoint_drop_unwanted_fields(data->sampling, traced->tracepoint);
	else
		notice_warning(data->notices, "perf-data-fields-unread", data->name, traced->name,
			       data->header.tracing.failure->message);
	return traced->tracepoint;
}

/* Call it as late as possible: in the pipe form, names and formats follow the attributes. */
static void announce_events(struct perf_data *data)
{
	for (size_t i = data->events.count; i < data->header.attrs.count; i++) {
		const struct perf_event_attr *attr = &data->header.attrs.items[i].attr;
		struct sampled_event event = {.number = NO_EVENT};

		/* perf opens a dummy only for its task and mapping records. */
		if (!attr_is_software(attr, PERF_COUNT_SW_DUMMY))
			event = announce_event(data, i);
		event.tracepoint = prepare_fields(data, attr);
		vec_push(&data->events, event);
	}
}

static uint64_t sort_time(const struct perf_data *data, const struct perf_attr *attr, uint64_t time)
{
	if (!(attr->attr.sample_type & PERF_SAMPLE_TIME))
		return 0;
	return time < AFTER_THE_RUN ? time : data->rounds.newest;
}

/* A weight of 0 is the event's period. */
static void hold_sample(struct perf_data *data, const struct kernel_sample *sample,
			const struct perf_attr *attr, uint64_t weight)
{
	const struct sampled_event *event = &data->events.items[attr - data->header.attrs.items];

	if (event->number == NO_EVENT)
		return;
	weight = weight ?: event->period ?: 1;
	data->overflowed |= __builtin_add_overflow(data->total_weight, weight, &data->total_weight);
	if (data->overflowed)
		return;

	struct event source = {.tracepoint = event->tracepoint};
	struct event_payload payload = {.raw = sample->raw.data,
					.raw_size = (uint32_t)sample->raw.size,
					.address = data->wants_address ? sample->address : 0,
					.data_source = data->wants_level ? sample->source : 0};
	struct label_list labels = event_labels(&source, &payload, &data->labels);
	struct record_sample *record =
		rounds_add(&data->rounds, sample->head.time, sample_record_size(sample, labels));

	sample_record_store(sample, labels, record);
	record->in_interrupt = event_in_interrupt(&source, &payload);
	record->event = event->number;
	record->weight = weight;
}

/* With "{a,b}:S", each sample holds running totals. An event's weight is its total's increase. */
static void hold_counters(struct perf_data *data, struct kernel_sample *sample,
			  const struct perf_event_attr *leader)
{
	uint64_t value, id;

	for (int i = 0;
	     i < GROUP_SIZE_MAX && decode_counter(leader, &sample->counters, &value, &id); i++) {
		const struct perf_attr *member = perf_header_find(&data->header, id);
		uint64_t key = hash_combine(id, leader->inherit ? sample->head.tid : 0);
		uint64_t last = (map_get(&data->last_counts, key) ?: 1) - 1;

		if (!member || value == last || value == UINT64_MAX)
			continue;
		map_put(&data->last_counts, key, value + 1);

		/* A total that went down is that of a new thread with an old thread's id. */
		hold_sample(data, sample, member, value > last ? value - last : value);
	}
}

/* Drops a guest's addresses and another architecture's registers, which would be misread. */
static void drop_foreign_parts(struct perf_data *data, uint16_t misc, struct kernel_sample *sample)
{
	if (perf_misc_is_foreign(misc))
		sample->ip = 0;
	if (sample->regs.valid && !perf_header_is_native(&data->header)) {
		data->dropped_stacks |= sample->stack.size != 0;
		sample->regs = (struct user_regs){0};
	}
}

static struct error *read_sample(struct perf_data *data, const struct perf_attr *attr,
				 const struct perf_record *record)
{
	const struct perf_event_attr *kernel = &attr->attr;
	struct kernel_sample sample;
	bool wraps_wait = kernel->sample_type & PERF_SAMPLE_RAW && perf_event_is_off_cpu(attr);

	if (!decode_sample(kernel, record->bytes, record->header.size, &sample) ||
	    (wraps_wait && !decode_wrapped_wait(&sample)))
		return error_new("a damaged sample, which does not hold what its event asks for");
	announce_events(data);
	sample.head.time = sort_time(data, attr, sample.head.time);
	drop_foreign_parts(data, record->header.misc, &sample);
	if (sample.counters.size && kernel->read_format & PERF_FORMAT_ID)
		hold_counters(data, &sample, kernel);
	else if (wraps_wait || kernel->sample_type & PERF_SAMPLE_PERIOD)
		hold_sample(data, &sample, attr, sample.period);
	else
		hold_sample(data, &sample, attr, 0);
	return data->overflowed ? error_new("a damaged sample: the periods add up to 2^63 or more")
				: NULL;
}

/* Since 6.1, perf ends a run with each event's total loss, which repeats the LOST records. */
static bool count_loss_once(struct perf_data *data, const struct perf_event_header *header,
			    struct record_loss *loss)
{
	if (header->type == PERF_RECORD_LOST)
		data->reported_losses += loss->count;
	if (header->type != PERF_RECORD_LOST_SAMPLES)
		return true;
	if (header->misc & MISC_FILTERED)
		return false;
	if (!loss->head.time) {
		uint64_t reported = MIN(loss->count, data->reported_losses);

		data->reported_losses -= reported;
		loss->count -= reported;
	}
	return loss->count != 0;
}

static bool keep_side_record(struct perf_data *data, const struct perf_event_header *header,
			     union side_record *record)
{
	switch (record->head.type) {
	case RECORD_MMAP:
		return !perf_misc_is_foreign(header->misc);
	case RECORD_FORK:
		/* Synthesized for an existing task, which lacks its parent's mappings. */
		return !(header->misc & PERF_RECORD_MISC_FORK_EXEC);
	case RECORD_LOSS:
		return count_loss_once(data, header, &record->loss);
	default:
		return record->head.type != RECORD_SWITCH;
	}
}

static void read_side_record(struct perf_data *data, const struct perf_attr *attr,
			     const struct perf_record *record)
{
	union side_record side;
	size_t size = decode_side_record(&attr->attr, record->bytes, record->header.size, &side);

	data->has_deferred_chains |= record->header.type == RECORD_CALLCHAIN_DEFERRED;
	if (!size || !keep_side_record(data, &record->header, &side))
		return;
	if (side.head.type == RECORD_MMAP && is_jitdump(side.mmap.path))
		data->has_undatable_jitdump |=
			!attr->attr.use_clockid || attr->attr.clockid != CLOCK_MONOTONIC;
	side.head.time = sort_time(data, attr, side.head.time);
	memcpy(rounds_add(&data->rounds, side.head.time, size), &side, size);
}

/* The records that perf synthesizes have no id, and use the first event's layout. */
static const struct perf_attr *attr_of(const struct perf_data *data,
				       const struct perf_record *record)
{
	const struct perf_attr *first = data->header.attrs.items;

	if (data->header.attrs.count == 1)
		return first;

	uint64_t id = decode_id(&first->attr, record->bytes, record->header.size);
	const struct perf_attr *found = perf_header_find(&data->header, id);

	return found || (id && record->header.type == PERF_RECORD_SAMPLE) ? found : first;
}

static struct error *visit_record(void *context, const struct perf_record *record)
{
	struct perf_data *data = context;

	if (record->header.type == PERF_RECORD_FINISHED_ROUND || rounds_are_full(&data->rounds)) {
		data->split_round |= record->header.type != PERF_RECORD_FINISHED_ROUND;
		rounds_end(&data->rounds);
		if (data->started)
			send_tick(data);
	}
	if (record->header.type == PERF_RECORD_FINISHED_ROUND)
		return NULL;
	if (!data->header.attrs.count)
		return error_new("a record comes before any event is described");

	const struct perf_attr *attr = attr_of(data, record);

	if (!attr)
		data->unknown_event_count++;
	else if (record->header.type == PERF_RECORD_SAMPLE)
		return read_sample(data, attr, record);
	else
		read_side_record(data, attr, record);
	return NULL;
}

static void report_problems(const struct perf_data *data)
{
	if (data->late_count)
		notice_warning(data->notices, "perf-data-out-of-order", data->name,
			       data->late_count);
	if (data->late_count && data->split_round && data->rounds.max_bytes < ROUND_BYTES_MAX)
		notice_warning(data->notices, "perf-data-order-needs-memory", data->name);
	if (data->unknown_event_count)
		notice_warning(data->notices, "perf-data-unknown-event", data->name,
			       data->unknown_event_count);
	if (data->dropped_stacks)
		notice_warning(data->notices, "perf-data-foreign-stacks", data->name,
			       data->header.arch);
	if (data->has_deferred_chains)
		notice_warning(data->notices, "perf-data-deferred-chains", data->name);
	if (data->has_undatable_jitdump)
		notice_warning(data->notices, "perf-data-jitdump-clock", data->name);
}

struct error *perf_data_read(struct byte_stream *stream, const struct sampling *sampling,
			     size_t max_memory, struct notices *notices, record_emitter *emit,
			     void *context)
{
	cleanup(perf_data_free) struct perf_data data = {
		.name = byte_stream_name(stream),
		.sampling = sampling,
		.wants_address = sampling_wants_field(sampling, "addr"),
		.wants_level = sampling_wants_field(sampling, "level"),
		.notices = notices,
		.emit = emit,
		.context = context,
		.rounds = {.emit = send_in_order,
			   .context = &data,
			   .max_bytes = rounds_limit(max_memory)},
	};
	struct error *error = perf_file_read(stream, &data.header, notices, visit_record, &data);

	announce_events(&data);
	rounds_end(&data.rounds);
	rounds_end(&data.rounds);
	send_tick(&data);
	report_problems(&data);
	return error;
}
