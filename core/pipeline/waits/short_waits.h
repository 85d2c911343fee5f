/*
 * One thread's short waits since the last flush. When only some switches have their stack sampled,
 * the time of the others is divided among those. A zeroed struct is empty.
 */
#pragma once

#include "core/base/map.h"
#include "core/pipeline/waits/held_samples.h"

/* Waits with no stack and the same rounded duration. */
struct equal_waits {
	uint64_t duration, count, length;
};

struct short_waits {
	VEC(struct equal_waits) unsampled;
	struct map by_duration; /* positions plus one */
	struct held_samples sampled;
};

void short_waits_add_unsampled(struct short_waits *waits, uint64_t length);

typedef void charge_handler(void *context, const struct charge *charge);

/* Divides the unsampled waits among the sampled ones, by length. There must be some of those. */
void short_waits_divide(const struct short_waits *waits, const struct profile_builder *builder,
			uint64_t time, charge_handler *handle, void *context);

void short_waits_clear(struct short_waits *waits, struct profile_builder *builder);

/* It must be empty. */
void short_waits_free(struct short_waits *waits);
