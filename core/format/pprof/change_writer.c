#include "core/format/pprof/change_writer.h"

#include "core/format/pprof/pprof.h"
#include "core/format/pprof/protobuf.h"

struct holder {
	uint64_t number;      /* in the file, from 1; 0 until it is written */
	struct buffer sample; /* until it is written */
	int64_t level;	      /* with the pending changes */
	int64_t written;      /* without them */
};

static void destroy_holder(struct holder *holder)
{
	buffer_free(&holder->sample);
	free(holder);
}

static void drop_pending(struct change_writer *writer)
{
	map_each(slot, &writer->pending)
		free(slot->pointer);
	map_free(&writer->pending);
}

void change_writer_free(struct change_writer *writer)
{
	map_each(slot, &writer->holders)
		destroy_holder(slot->pointer);
	map_free(&writer->holders);
	drop_pending(writer);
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

void change_writer_add(struct change_writer *writer, const struct gauge_change *change)
{
	struct holder *holder = map_get_pointer(&writer->holders, change->holder_key);
	uint64_t key = hash_combine(change->holder_key, change->time);
	struct gauge_change *sum = map_get_pointer(&writer->pending, key);

	/* A reader refuses a release of more than is held. */
	if (!holder || holder->level + change->weight < 0)
		return;
	if (sum) {
		sum->samples += change->samples;
		sum->weight += change->weight;
	} else {
		sum = xmemdup(change, sizeof(*change));
		map_put_pointer(&writer->pending, key, sum);
	}
	if (!sum->samples && !sum->weight) {
		map_remove(&writer->pending, key);
		free(sum);
	}
	holder->level += change->weight;
	forget_if_empty(writer, change->holder_key, holder);
}

/* Writes the positive part of a change if `sign` is 1, and the negative part if it is -1. */
static void put_change(struct change_writer *writer, const struct gauge_change *change, int sign,
		       struct buffer *out)
{
	struct holder *holder = map_get_pointer(&writer->holders, change->holder_key);
	int64_t samples = MAX(sign * change->samples, 0), weight = MAX(sign * change->weight, 0);
	autobuffer struct buffer part = {0};

	if (!holder || (!samples && !weight))
		return;
	if (!holder->number) {
		holder->number = ++writer->holder_count;
		protobuf_put_part(out, PROFILE_HOLDER, &holder->sample);
		buffer_free(&holder->sample);
	}
	protobuf_put_number(&part, CHANGE_HOLDER, holder->number);
	protobuf_put_number(&part, CHANGE_TIME, change->time);
	protobuf_put_number(&part, CHANGE_SAMPLES, (uint64_t)samples);
	protobuf_put_number(&part, CHANGE_WEIGHT, (uint64_t)weight);
	protobuf_put_number(&part, CHANGE_IS_RELEASE, sign < 0);
	protobuf_put_part(out, PROFILE_CHANGE, &part);
	holder->written += sign * weight;
	forget_if_empty(writer, change->holder_key, holder);
}

void change_writer_flush(struct change_writer *writer, struct buffer *out)
{
	/* Charges go first, since a reader forgets a holder as soon as a release empties it. */
	for (int sign = 1; sign >= -1; sign -= 2)
		map_each(slot, &writer->pending)
			put_change(writer, slot->pointer, sign, out);
	drop_pending(writer);
}
