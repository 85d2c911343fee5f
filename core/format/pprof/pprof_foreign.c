#include "core/format/pprof/pprof_foreign.h"

#define EARLIER_MEMORY (64 * KIB)
#define EARLIER_BYTES_MAX (UINT64_C(4096) * MIB)

/* No timer is faster. Some writers give a period of 1 for want of one. */
#define SHORTEST_PERIOD (10 * MICROSECOND)

/* How one sample type's values become samples and weights. */
struct value_column {
	struct event_info info;
	bool is_event; /* false if it only counts the samples of other types */
	uint32_t event;
	uint64_t scale;
	size_t counted_by; /* the index of the value that holds the number of samples */
};

typedef VEC(struct value_column) column_list;

struct pprof_foreign pprof_foreign_for(const struct profile_builder *builder,
				       struct notices *notices)
{
	return (struct pprof_foreign){.tally_limit = 2 * builder_memory_share(builder),
				      .earlier = {EARLIER_MEMORY, notices}};
}

size_t pprof_foreign_bytes(const struct pprof_foreign *foreign)
{
	return tally_bytes(&foreign->tally) + scratch_memory(&foreign->earlier);
}

void pprof_foreign_free(struct pprof_foreign *foreign)
{
	vec_free(&foreign->types);
	vec_free(&foreign->totals);
	vec_free(&foreign->divisors);
	tally_free(&foreign->tally);
	scratch_free(&foreign->earlier);
	pprof_sample_free(&foreign->sample);
	buffer_free(&foreign->key);
}

static struct error *wrong_value_count(size_t found, size_t expected)
{
	return error_new("damaged pprof profile: a sample has %zu values where %zu are due", found,
			 expected);
}

static size_t sums_size(const struct pprof_foreign *foreign)
{
	return (foreign->totals.count + 1) * sizeof(uint64_t);
}

static struct error *move_tally(struct pprof_foreign *foreign)
{
	vec_each(entry, &foreign->tally.entries) {
		scratch_add(&foreign->earlier, &entry->key_size, sizeof(entry->key_size));
		scratch_add(&foreign->earlier, entry->sums, sums_size(foreign));
		scratch_add(&foreign->earlier, entry->key, entry->key_size);
	}
	tally_free(&foreign->tally);
	if (foreign->earlier.size > EARLIER_BYTES_MAX)
		return pprof_too_many("MiB of samples in a temporary file",
				      EARLIER_BYTES_MAX / MIB);
	return scratch_check(&foreign->earlier);
}

static uint64_t common_divisor(uint64_t a, uint64_t b)
{
	while (b) {
		uint64_t rest = a % b;

		a = b;
		b = rest;
	}
	return a;
}

/* A tally entry holds the sum of each value, and then the number of records summed. */
static struct error *add_sample(struct pprof_foreign *foreign, struct reader message)
{
	const number_list *values = &foreign->sample.values;

	TRY(pprof_sample_parse(&foreign->sample, message));
	if (!foreign->sample_count++) {
		vec_extend(&foreign->totals, values->count);
		vec_extend(&foreign->divisors, values->count);
	}
	if (values->count != foreign->totals.count)
		return wrong_value_count(values->count, foreign->totals.count);
	buffer_clear(&foreign->key);
	pprof_sample_key(&foreign->sample, &foreign->key);

	uint64_t *sums = tally_sums(&foreign->tally, &foreign->key, values->count + 1);

	for (size_t i = 0; i < values->count; i++) {
		if (values->items[i] > INT64_MAX) {
			foreign->negative_values++;
			continue;
		}
		TRY(pprof_count(values->items[i], &foreign->totals.items[i]));
		sums[i] += values->items[i];
		foreign->divisors.items[i] =
			common_divisor(values->items[i], foreign->divisors.items[i]);
	}
	sums[values->count]++;
	return tally_bytes(&foreign->tally) > foreign->tally_limit ? move_tally(foreign) : NULL;
}

static struct error *read_type(struct reader message, struct pprof_type *type)
{
	bool good = protobuf_read_numbers(message, TYPE_FIELDS, type->fields);

	return good ? NULL : pprof_malformed("a sample type");
}

struct error *pprof_foreign_add(struct pprof_foreign *foreign, const struct protobuf_field *field)
{
	switch (field->number) {
	case PROFILE_SAMPLE:
		return add_sample(foreign, field->bytes);
	case PROFILE_SAMPLE_TYPE:
		if (foreign->types.count == PPROF_EVENTS_MAX)
			return pprof_too_many("sample types", PPROF_EVENTS_MAX);
		vec_push(&foreign->types, (struct pprof_type){0});
		return read_type(field->bytes, &vec_last(&foreign->types));
	case PROFILE_PERIOD_TYPE:
		return read_type(field->bytes, &foreign->period_type);
	case PROFILE_PERIOD:
		foreign->period = field->value;
		return NULL;
	case PROFILE_DEFAULT_TYPE:
		foreign->default_type = field->value;
		return NULL;
	case PROFILE_DURATION:
		foreign->duration = field->value;
		return NULL;
	default:
		return NULL;
	}
}

static struct error *interpret_type(const struct pprof_foreign *foreign,
				    struct pprof_tables *tables, size_t position,
				    struct value_column *column)
{
	const struct pprof_type *type = &foreign->types.items[position];
	struct event_info *info = &column->info;
	const char *unit;

	TRY(pprof_string(tables, type->fields[TYPE_NAME], &info->name));
	TRY(pprof_string(tables, type->fields[TYPE_UNIT], &unit));
	info->name = *info->name ? info->name : "samples";
	info->is_gauge = is_gauge_type(info->name);
	column->is_event =
		position || foreign->types.count == 1 || strcmp(info->name, "samples") != 0;
	column->scale = pprof_time_unit(unit) ?: 1;
	if (pprof_time_unit(unit))
		info->unit = starts_with(info->name, "cpu") ? UNIT_CPU_TIME : UNIT_WAIT_TIME;
	else if (starts_with(unit, "byte"))
		info->unit = UNIT_BYTES;
	if (memcmp(type, &foreign->period_type, sizeof(*type)) == 0 &&
	    foreign->period <= INT64_MAX / column->scale)
		info->period = foreign->period * column->scale;
	if (info->unit == UNIT_CPU_TIME && info->period)
		info->frequency = (uint32_t)((SECOND + info->period / 2) / info->period);
	if (position < foreign->totals.count &&
	    foreign->totals.items[position] > INT64_MAX / column->scale)
		return pprof_count(UINT64_MAX, &(uint64_t){0});
	return NULL;
}

/* Whether the value at `position` counts the samples of `of`. A column of zeros does not. */
static bool is_count_of(const struct pprof_foreign *foreign, size_t position, size_t of)
{
	return position < foreign->types.count &&
	       (!foreign->sample_count || foreign->totals.items[position] ||
		!foreign->totals.items[of]);
}

/* The position of the type that is named as the count of samples, or the number of types. */
static size_t find_samples_type(const column_list *columns)
{
	vec_each(column, columns)
		if (column->info.unit == UNIT_EVENTS && same_text(column->info.name, "samples"))
			return (size_t)(column - columns->items);
	return columns->count;
}

/* Profile stores write a fixed period whatever the rate was, so check it against the values. */
static void mark_uncounted(const struct pprof_foreign *foreign, size_t position,
			   struct value_column *column)
{
	struct event_info *info = &column->info;

	info->is_uncounted = true;
	column->counted_by = foreign->types.count;
	if (info->frequency && (info->period < SHORTEST_PERIOD || !foreign->sample_count ||
				foreign->divisors.items[position] % foreign->period)) {
		info->frequency = 0;
		info->period = 0;
	}
}

/* By convention a count comes before what it counts: samples and cpu, objects and space. */
static struct error *interpret_types(const struct pprof_foreign *foreign,
				     struct pprof_tables *tables, column_list *columns)
{
	size_t count = foreign->types.count, first = count - 1;

	vec_extend(columns, count);
	for (size_t i = 0; i < count; i++)
		TRY(interpret_type(foreign, tables, i, &columns->items[i]));
	for (size_t i = 0, counter = find_samples_type(columns); i < count; i++) {
		struct value_column *column = &columns->items[i];

		if (column->info.unit == UNIT_EVENTS && (i == 0 || columns->items[0].is_event))
			counter = i;
		column->counted_by = counter;
		if (!is_count_of(foreign, counter, i))
			mark_uncounted(foreign, i, column);
		if (column->is_event && foreign->default_type &&
		    foreign->types.items[i].fields[TYPE_NAME] == foreign->default_type)
			first = i;
	}
	/* The default type becomes event 0. */
	builder_event(tables->builder, &columns->items[first].info);
	vec_each(column, columns)
		if (column->is_event)
			column->event = builder_event(tables->builder, &column->info);
	return NULL;
}

static struct error *count_entry(struct pprof_foreign *foreign, struct profile_builder *builder,
				 const column_list *columns, const uint64_t *sums)
{
	struct pprof_sample *sample = &foreign->sample;
	struct run_facts *facts = builder_facts(builder);

	if (sample->has_time)
		facts->duration = MAX(MAX(facts->duration, sample->time + 1),
				      MIN(foreign->duration, PROFILE_TIME_MAX));
	for (size_t i = 0; i < columns->count; i++) {
		const struct value_column *column = &columns->items[i];
		const struct event_info *info = &column->info;
		uint64_t weight = sums[i] * column->scale, samples = sums[column->counted_by];

		if (!column->is_event || !weight)
			continue;
		if (info->is_uncounted && weighs_whole_periods(info))
			samples = implied_samples(info, weight);
		TRY(pprof_sample_add(sample, builder, column->event, MAX(samples, 1), weight));
	}
	return NULL;
}

/* What the counting of the summed samples needs. */
struct foreign_count {
	struct pprof_tables *tables;
	column_list columns;
	bool cut_off;
	size_t whole; /* how many had their names */
};

static void count_free(struct foreign_count *count)
{
	vec_free(&count->columns);
}

static struct error *resolve_entry(struct pprof_foreign *foreign, struct foreign_count *count,
				   const struct tally_entry *entry)
{
	TRY(pprof_sample_parse(&foreign->sample, reader_over(entry->key, entry->key_size)));

	struct error *error = pprof_sample_resolve(&foreign->sample, count->tables);

	if (error && !count->cut_off)
		return error;
	if (error) {
		error_destroy(error);
		return NULL;
	}
	count->whole++;
	return count_entry(foreign, count->tables->builder, &count->columns, entry->sums);
}

static struct error *resolve_earlier(struct pprof_foreign *foreign, struct foreign_count *count)
{
	struct scratch *earlier = &foreign->earlier;
	size_t key_size;

	for (uint64_t at = 0; at < earlier->size;) {
		scratch_read(earlier, at, &key_size, sizeof(key_size));

		size_t size = sums_size(foreign) + key_size;
		autofree uint64_t *sums = xmalloc(size);

		scratch_read(earlier, at + sizeof(key_size), sums, size);
		TRY(scratch_check(earlier));
		TRY(resolve_entry(
			foreign, count,
			&(struct tally_entry){sums + foreign->totals.count + 1, key_size, sums}));
		at += sizeof(key_size) + size;
	}
	return NULL;
}

static struct error *cut_too_early(void)
{
	return error_new("the pprof profile is cut off before the names of its samples, so none of "
			 "it can be read; copy it again");
}

struct error *pprof_foreign_finish(struct pprof_foreign *foreign, struct pprof_tables *tables,
				   bool cut_off, struct notices *notices)
{
	cleanup(count_free) struct foreign_count count = {tables, .cut_off = cut_off};

	if (!tables->strings.count || !foreign->types.count)
		return cut_off ? cut_too_early()
			       : error_new("damaged or cut-off pprof profile: it has no %s",
					   foreign->types.count ? "strings" : "sample types");
	if (foreign->sample_count && foreign->totals.count != foreign->types.count)
		return wrong_value_count(foreign->totals.count, foreign->types.count);
	TRY(error_context(interpret_types(foreign, tables, &count.columns), "%s",
			  cut_off ? "cut off" : "its sample types"));
	TRY(resolve_earlier(foreign, &count));
	vec_each(entry, &foreign->tally.entries)
		TRY(resolve_entry(foreign, &count, entry));
	if (foreign->negative_values)
		notice_warning(notices, "pprof-negative-values", foreign->negative_values);
	return cut_off && !count.whole ? cut_too_early() : NULL;
}
