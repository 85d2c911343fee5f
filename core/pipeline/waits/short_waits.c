#include "core/pipeline/waits/short_waits.h"

#include "core/base/vec_map.h"
#include "core/model/wait.h"

void short_waits_add_unsampled(struct short_waits *waits, uint64_t length)
{
	uint64_t duration = round_duration(length);
	struct equal_waits *equal = vec_find_or_add(&waits->unsampled, &waits->by_duration,
						    duration, (struct equal_waits){duration});

	equal->count++;
	equal->length += length;
}

/* Subtracts and returns part/whole of `*left`. The last part takes all the rest. */
static uint64_t take_part(uint64_t *left, uint64_t part, uint64_t whole)
{
	uint64_t taken =
		part < whole ? (uint64_t)((double)*left * (double)part / (double)whole) : *left;

	*left -= taken;
	return taken;
}

void short_waits_divide(const struct short_waits *waits, const struct profile_builder *builder,
			uint64_t time, charge_handler *handle, void *context)
{
	uint64_t count = 0, length = 0, sampled_count = 0, sampled_length = 0;

	vec_each(equal, &waits->unsampled) {
		count += equal->count;
		length += equal->length;
	}
	vec_each(sample, &waits->sampled.all) {
		sampled_count += sample->samples;
		sampled_length += sample->weight;
	}
	for (size_t i = 0; i < waits->sampled.all.count; i++) {
		struct charge own = held_samples_get(&waits->sampled, builder, i);
		struct charge share = {time, own.stack, own.labels,
				       take_part(&count, own.samples, sampled_count),
				       take_part(&length, own.weight, sampled_length)};

		sampled_count -= own.samples;
		sampled_length -= own.weight;
		if (share.samples || share.weight)
			handle(context, &share);
	}
}

void short_waits_clear(struct short_waits *waits, struct profile_builder *builder)
{
	vec_each(equal, &waits->unsampled)
		map_remove(&waits->by_duration, equal->duration);
	waits->unsampled.count = 0;
	held_samples_drop(&waits->sampled, builder, 0);
}

void short_waits_free(struct short_waits *waits)
{
	vec_free(&waits->unsampled);
	map_free(&waits->by_duration);
	held_samples_free(&waits->sampled);
}
