#include "core/format/pprof/change_reader.h"

/* For its slot in the map, and the allocator's overhead. */
#define HOLDER_OVERHEAD 64

struct holder {
	uint32_t event;
	uint32_t stack, labels; /* in that generation of the builder */
	uint64_t generation;
	uint64_t level;
	size_t size;
	char message[]; /* a Sample */
};

static size_t holder_bytes(const struct holder *holder)
{
	return sizeof(*holder) + holder->size + HOLDER_OVERHEAD;
}

void change_reader_free(struct change_reader *reader)
{
	map_each(slot, &reader->holders)
		free(slot->pointer);
	map_free(&reader->holders);
	map_free(&reader->events);
}

struct error *change_reader_add_holder(struct change_reader *reader, struct reader message,
				       uint32_t event)
{
	uint64_t fields[SAMPLE_HOLDER + 1];

	if (!protobuf_read_numbers(message, ARRAY_SIZE(fields), fields) || !fields[SAMPLE_HOLDER] ||
	    map_get(&reader->holders, fields[SAMPLE_HOLDER]))
		return error_new("damaged pprof profile: a holder's number is missing or in use");

	struct holder *holder = xmalloc(sizeof(*holder) + message.size);

	*holder = (struct holder){event, .size = message.size};
	memcpy(holder->message, message.data, message.size);
	map_put_pointer(&reader->holders, fields[SAMPLE_HOLDER], holder);
	map_put(&reader->events, event, true);
	reader->bytes += holder_bytes(holder);
	return NULL;
}

static struct error *resolve(struct holder *holder, struct pprof_sample *sample,
			     struct pprof_tables *tables)
{
	if (holder->generation == builder_generation(tables->builder))
		return NULL;
	TRY(pprof_sample_parse(sample, reader_over(holder->message, holder->size)));
	TRY(pprof_sample_resolve(sample, tables));
	sample->labels.event = holder->event;
	holder->stack = sample->stack;
	holder->labels = builder_labels(tables->builder, &sample->labels);
	holder->generation = builder_generation(tables->builder);
	return NULL;
}

static struct error *release(struct change_reader *reader, struct holder *holder,
			     const uint64_t *fields, struct profile_builder *builder)
{
	if (fields[CHANGE_WEIGHT] > holder->level || fields[CHANGE_SAMPLES] > INT64_MAX)
		return error_new("damaged pprof profile: more is released than was held");
	builder_release(builder, fields[CHANGE_TIME] * MILLISECOND, holder->stack, holder->labels,
			fields[CHANGE_SAMPLES], fields[CHANGE_WEIGHT]);
	holder->level -= fields[CHANGE_WEIGHT];
	if (!holder->level) {
		map_remove(&reader->holders, fields[CHANGE_HOLDER]);
		reader->bytes -= holder_bytes(holder);
		free(holder);
	}
	return NULL;
}

struct error *change_reader_apply(struct change_reader *reader, struct reader message,
				  struct pprof_sample *sample, struct pprof_tables *tables)
{
	struct run_facts *facts = builder_facts(tables->builder);
	uint64_t fields[CHANGE_FIELDS];

	if (!protobuf_read_numbers(message, CHANGE_FIELDS, fields) ||
	    fields[CHANGE_TIME] > PROFILE_TIME_MAX / MILLISECOND)
		return pprof_malformed("a gauge's change");

	struct holder *holder = map_get_pointer(&reader->holders, fields[CHANGE_HOLDER]);
	uint64_t time = fields[CHANGE_TIME] * MILLISECOND;

	if (!holder)
		return error_new("damaged pprof profile: a gauge's change has no known holder");
	TRY(resolve(holder, sample, tables));
	if (fields[CHANGE_IS_RELEASE])
		return release(reader, holder, fields, tables->builder);
	TRY(pprof_sample_count(sample, holder->event, fields[CHANGE_SAMPLES],
			       fields[CHANGE_WEIGHT]));
	holder->level += fields[CHANGE_WEIGHT];

	/* The progress record that would cover this charge may have been cut off. */
	facts->duration = MAX(facts->duration, time + 1);
	builder_add(tables->builder, time, holder->stack, holder->labels, fields[CHANGE_SAMPLES],
		    fields[CHANGE_WEIGHT]);
	return NULL;
}
