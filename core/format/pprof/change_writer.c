#include "core/format/pprof/change_writer.h"

#include "core/format/pprof/pprof.h"
#include "core/format/pprof/protobuf.h"

struct holder {
	uint64_t number; /* in the file, from 1; 0 until it is written */
	struct buffer sample;
	int64_t level;	 /* with the pending changes */
	int64_t written; /* without them */
};

static void destroy_holder(struct holder *holder)
{
	buffer_free(&holder->sample);
	free(holder);
}

static void free_sums(struct map *sums)
{
	map_each(slot, sums)
		free(slot->pointer);
	map_free(sums);
}

void change_writer_free(struct change_writer *writer)
{
	map_each(slot, &writer->holders)
		destroy_holder(slot->pointer);
	map_free(&writer->holders);
	free_sums(&writer->pending);
	free_sums(&writer->written);
}

bool change_writer_has_holder(const struct change_writer *writer, uint64_t holder_key)
{
	return map_get(&writer->holders, holder_key);
}

void change_writer_add_holder(struct change_writer *writer, uint64_t holder_key,
			      struct buffer *sample)
{
	struct holder *holder = xnew(struct holder);

	holder->sample = *sample;
	*sample = (struct buffer){0};
	map_put_pointer(&writer->holders, holder_key, holder);
}

static void forget_if_empty(struct change_writer *writer, uint64_t holder_key,
			    struct holder *holder)
{
	if (holder->level || holder->written)
		return;
	map_remove(&writer->holders, holder_key);
	destroy_holder(holder);
}

static void add_to_sums(struct map *sums, const struct gauge_change *change)
{
	uint64_t key = hash_combine(change->holder_key, change->time);
	struct gauge_change *sum = map_get_pointer(sums, key);

	if (sum) {
		sum->samples += change->samples;
		sum->weight += change->weight;
	} else {
		sum = xmemdup(change, sizeof(*change));
		map_put_pointer(sums, key, sum);
	}
	if (!sum->samples && !sum->weight) {
		map_remove(sums, key);
		free(sum);
	}
}

void change_writer_add(struct change_writer *writer, const struct gauge_change *change)
{
	struct holder *holder = map_get_pointer(&writer->holders, change->holder_key);

	/* A reader refuses a release of more than is held. */
	if (!holder || holder->level + change->weight < 0)
		return;
	add_to_sums(&writer->pending, change);
	holder->level += change->weight;
	forget_if_empty(writer, change->holder_key, holder);
}

static void put_holder(const struct holder *holder, struct buffer *out)
{
	protobuf_put_bytes(out, PROFILE_HOLDER, holder->sample.data, holder->sample.size);
}

/* Writes the positive part of a change if `sign` is 1, and the negative part if it is -1. */
static void put_change(const struct holder *holder, const struct gauge_change *change, int sign,
		       struct buffer *out)
{
	autobuffer struct buffer part = {0};

	protobuf_put_number(&part, CHANGE_HOLDER, holder->number);
	protobuf_put_number(&part, CHANGE_TIME, change->time);
	protobuf_put_number(&part, CHANGE_SAMPLES, (uint64_t)MAX(sign * change->samples, 0));
	protobuf_put_number(&part, CHANGE_WEIGHT, (uint64_t)MAX(sign * change->weight, 0));
	protobuf_put_number(&part, CHANGE_IS_RELEASE, sign < 0);
	protobuf_put_part(out, PROFILE_CHANGE, &part);
}

static void flush_change(struct change_writer *writer, const struct gauge_change *change, int sign,
			 struct buffer *out)
{
	struct holder *holder = map_get_pointer(&writer->holders, change->holder_key);

	if (!holder || (sign * change->samples <= 0 && sign * change->weight <= 0))
		return;
	if (!holder->number) {
		holder->number = ++writer->holder_count;
		protobuf_put_number(&holder->sample, SAMPLE_HOLDER, holder->number);
		put_holder(holder, out);
	}
	put_change(holder, change, sign, out);
	holder->written += sign * MAX(sign * change->weight, 0);
	forget_if_empty(writer, change->holder_key, holder);
}

void change_writer_flush(struct change_writer *writer, struct buffer *out)
{
	/* Charges go first, since a reader forgets a holder as soon as a release empties it. */
	for (int sign = 1; sign >= -1; sign -= 2)
		map_each(slot, &writer->pending)
			flush_change(writer, slot->pointer, sign, out);
	map_each(slot, &writer->pending)
		add_to_sums(&writer->written, slot->pointer);
	free_sums(&writer->pending);
}

void change_writer_restate(const struct change_writer *writer, struct buffer *out)
{
	map_each(slot, &writer->holders)
		put_holder(slot->pointer, out);
	map_each(slot, &writer->written) {
		const struct gauge_change *sum = slot->pointer;
		const struct holder *holder = map_get_pointer(&writer->holders, sum->holder_key);

		if (holder)
			put_change(holder, sum, 1, out);
	}
}
