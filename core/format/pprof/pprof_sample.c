#include "core/format/pprof/pprof_sample.h"

#include "core/format/pprof/identity_lookup.h"

#define LABELS_MAX 256
#define FIELDS_BYTES_MAX (256 * KIB)

void pprof_sample_free(struct pprof_sample *sample)
{
	vec_free(&sample->locations);
	vec_free(&sample->values);
	vec_free(&sample->raw_labels);
	buffer_free(&sample->list);
	vec_free(&sample->totals);
}

static bool parse_field(struct pprof_sample *sample, struct protobuf_field *field)
{
	switch (field->number) {
	case SAMPLE_LOCATION:
		return protobuf_read_repeated(field, &sample->locations);
	case SAMPLE_VALUE:
		return protobuf_read_repeated(field, &sample->values);
	case SAMPLE_LABEL:
		vec_push(&sample->raw_labels, (struct pprof_label){0});
		return protobuf_read_numbers(field->bytes, PPROF_LABEL_FIELDS,
					     vec_last(&sample->raw_labels).fields);
	case SAMPLE_IDENTITY:
		sample->identity = field->value;
		return true;
	default:
		return true;
	}
}

struct error *pprof_sample_parse(struct pprof_sample *sample, struct reader message)
{
	struct protobuf_field field;

	sample->locations.count = sample->values.count = sample->raw_labels.count = 0;
	sample->identity = 0;
	while (protobuf_next(&message, &field)) {
		if (!parse_field(sample, &field))
			return pprof_malformed("a sample");
		if (sample->locations.count > STACK_DEPTH_MAX)
			return pprof_too_many("frames in one stack", STACK_DEPTH_MAX);
		if (sample->values.count > PPROF_EVENTS_MAX)
			return pprof_too_many("values in one sample", PPROF_EVENTS_MAX);
		if (sample->raw_labels.count > LABELS_MAX)
			return pprof_too_many("labels on one sample", LABELS_MAX);
	}
	return message.failed ? pprof_malformed("a sample") : NULL;
}

void pprof_sample_key(const struct pprof_sample *sample, struct buffer *key)
{
	autobuffer struct buffer part = {0};

	vec_each(id, &sample->locations)
		protobuf_put_varint(&part, *id);
	protobuf_put_part(key, SAMPLE_LOCATION, &part);
	vec_each(label, &sample->raw_labels) {
		for (uint32_t field = PPROF_LABEL_KEY; field < PPROF_LABEL_FIELDS; field++)
			protobuf_put_number(&part, field, label->fields[field]);
		protobuf_put_part(key, SAMPLE_LABEL, &part);
	}
}

struct error *pprof_count(uint64_t value, uint64_t *total)
{
	if (value > INT64_MAX - *total)
		return error_new("the profile is past a limit: its values add up to 2^63 or more");
	*total += value;
	return NULL;
}

struct error *pprof_sample_count(struct pprof_sample *sample, uint32_t event, uint64_t samples,
				 uint64_t weight)
{
	vec_extend(&sample->totals, event + 1);
	TRY(pprof_count(samples, &sample->totals.items[event].samples));
	return pprof_count(weight, &sample->totals.items[event].weight);
}

struct error *pprof_sample_add(struct pprof_sample *sample, struct profile_builder *builder,
			       uint32_t event, uint64_t samples, uint64_t weight)
{
	TRY(pprof_sample_count(sample, event, samples, weight));
	sample->labels.event = event;
	builder_add(builder, sample->time, sample->stack, builder_labels(builder, &sample->labels),
		    samples, weight);
	return NULL;
}

uint64_t pprof_time_unit(const char *unit)
{
	static const struct {
		const char *name, *symbol;
		uint64_t length;
	} units[] = {
		{"nanosecond", "ns", 1},
		{"microsecond", "us", MICROSECOND},
		{"millisecond", "ms", MILLISECOND},
		{"second", "s", SECOND},
	};

	for (size_t i = 0; i < ARRAY_SIZE(units); i++)
		if (starts_with(unit, units[i].name) || strcmp(unit, units[i].symbol) == 0)
			return units[i].length;
	return 0;
}

struct file_label {
	const char *key, *text, *unit;
	uint64_t number;
};

/* Some writers store ids as text. */
static bool take_id(const struct file_label *label, uint32_t *id)
{
	char *end = NULL;
	uint64_t number = *label->text ? strtoull(label->text, &end, 10) : label->number;

	if ((end && *end) || number > UINT32_MAX)
		return false;
	*id = (uint32_t)number;
	return true;
}

static bool take_text(const struct file_label *label, const char **text)
{
	if (!label->number)
		*text = label->text;
	return !label->number;
}

static bool take_time(struct pprof_sample *sample, const struct file_label *label)
{
	uint64_t unit = pprof_time_unit(label->unit);

	if (!unit || label->number > PROFILE_TIME_MAX / unit)
		return false;
	sample->time = label->number * unit;
	sample->has_time = true;
	return true;
}

/* Stores a label that stacktop knows. Returns false for any other, which becomes a field. */
static bool take_label(struct pprof_sample *sample, const struct file_label *label)
{
	struct labels *labels = &sample->labels;
	const char *key = label->key;

	if (strcmp(key, KEY_TIME) == 0)
		return take_time(sample, label);
	if (strcmp(key, KEY_PID) == 0)
		return take_id(label, &labels->pid);
	if (strcmp(key, KEY_TID) == 0)
		return take_id(label, &labels->tid);
	if (strcmp(key, KEY_CPU) == 0)
		return take_id(label, (uint32_t *)&labels->cpu);
	if (strcmp(key, KEY_JOINED) == 0)
		return take_id(label, &labels->joined);
	if (strcmp(key, KEY_STACK) == 0)
		return stack_status_parse(label->text, &labels->status);
	if (strcmp(key, KEY_EVENT) == 0)
		return take_text(label, &sample->event);
	if (strcmp(key, KEY_COMM) == 0)
		return take_text(label, &labels->comm);
	if (strcmp(key, KEY_PROCESS) == 0)
		return take_text(label, &labels->process);
	if (strcmp(key, LABEL_KEY_CAPTURE) != 0 || label->number)
		return false;
	label_add_text(&sample->list, key, label->text);
	return true;
}

static bool take_number(struct pprof_sample *sample, const struct file_label *label, uint64_t unit)
{
	if (!unit || !label->number || label->number > PROFILE_TIME_MAX / unit)
		return false;
	label_add(&sample->list,
		  &(struct label){label->key, LABEL_UNSIGNED, .number = label->number * unit});
	return true;
}

/* As take_label, for those that may mean something else in another program's file. */
static bool take_own_label(struct pprof_sample *sample, const struct file_label *label)
{
	if (sample->identity && identity_key_position(label->key))
		return true;
	if (strcmp(label->key, KEY_SCRIPT) == 0)
		return script_status_parse(label->text, &sample->labels.script);
	if (is_length_label(label->key))
		return take_number(sample, label, pprof_time_unit(label->unit));
	if (strcmp(label->key, LABEL_KEY_CONTINUED) == 0)
		return take_number(sample, label, 1);
	if (strcmp(label->key, KEY_WEIGHT) != 0)
		return false;
	sample->weight = label->number;
	return true;
}

static void add_field(struct buffer *list, const struct file_label *label)
{
	bool has_prefix = starts_with(label->key, LABEL_KEY_FIELD);

	/* Zero and empty text are encoded alike, so stacktop writes a zero as text. */
	bool is_text = *label->text || (has_prefix && !label->number);

	/* A packed label starts with its key. */
	if (!has_prefix)
		buffer_add_text(list, LABEL_KEY_FIELD);
	label_add(list, &(struct label){label->key, is_text ? LABEL_TEXT : LABEL_SIGNED,
					label->text, label->number});
}

struct error *pprof_sample_resolve(struct pprof_sample *sample, struct pprof_tables *tables)
{
	pprof_tables_make_room(tables);
	sample->labels = (struct labels){.cpu = -1};
	sample->event = NULL;
	sample->time = sample->weight = 0;
	sample->has_time = false;
	buffer_clear(&sample->list);
	vec_each(raw, &sample->raw_labels) {
		struct file_label label = {.number = raw->fields[PPROF_LABEL_NUMBER]};

		TRY(pprof_string(tables, raw->fields[PPROF_LABEL_KEY], &label.key));
		TRY(pprof_string(tables, raw->fields[PPROF_LABEL_TEXT], &label.text));
		TRY(pprof_string(tables, raw->fields[PPROF_LABEL_UNIT], &label.unit));
		if (!(tables->is_ours && take_own_label(sample, &label)) &&
		    !take_label(sample, &label))
			add_field(&sample->list, &label);
		if (sample->list.size > FIELDS_BYTES_MAX)
			return pprof_too_many("bytes of labels on one sample", FIELDS_BYTES_MAX);
	}
	if (tables->is_ours && sample->identity)
		TRY(pprof_identity(tables, sample->identity, &sample->labels.identity_id));
	sample->labels.list = label_list_in(&sample->list);
	sample->labels.cpu = MAX(sample->labels.cpu, -1);
	sample->labels.joined = (uint32_t)MIN(sample->labels.joined, sample->locations.count);
	return pprof_stack(tables, &sample->locations, &sample->stack);
}
