/* Samples that wait for their stack, in the order of their arrival. A zeroed struct is empty. */
#pragma once

#include "core/profile/store/builder.h"

struct held_sample {
	uint64_t slice, samples, weight;
	uint64_t hash;	      /* of the labels */
	struct labels labels; /* its texts and its list are in `text`, from `offset` */
	size_t offset;
};

struct held_samples {
	VEC(struct held_sample) all;
	struct buffer text;
};

/* Copies the labels, which need a comm. It may merge with a sample from position `first` on. */
void held_samples_add(struct held_samples *held, size_t first, uint64_t time,
		      const struct labels *labels, uint64_t samples, uint64_t weight);

/* Counts the samples from position `first` on under the stack, and removes them. */
void held_samples_charge(struct held_samples *held, size_t first, struct profile_builder *builder,
			 uint32_t stack);

/* Removes the samples from position `first` on. */
void held_samples_drop(struct held_samples *held, size_t first);

void held_samples_free(struct held_samples *held);
