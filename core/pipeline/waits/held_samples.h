/* Samples that are charged later, in the order of their arrival. A zeroed struct is empty. */
#pragma once

#include "core/profile/store/builder.h"

/* The arguments of builder_add, with the labels not yet interned. */
struct charge {
	uint64_t time;
	uint32_t stack;
	struct labels labels;
	uint64_t samples, weight;
};

struct held_sample {
	uint64_t slice, samples, weight;
	stack_handle stack;
	uint64_t hash;	      /* of the labels */
	struct labels labels; /* its texts and its list are in `text`, from `offset` */
	size_t offset;
};

struct held_samples {
	VEC(struct held_sample) all;
	struct buffer text;
};

/* Copies the labels, which need a comm. It may merge with a sample from position `first` on. */
void held_samples_add(struct held_samples *held, struct profile_builder *builder, size_t first,
		      const struct charge *charge);

/* Valid until `held` changes, or the builder is renewed. */
struct charge held_samples_get(const struct held_samples *held,
			       const struct profile_builder *builder, size_t position);

/* Removes the samples from position `first` on. */
void held_samples_drop(struct held_samples *held, struct profile_builder *builder, size_t first);

/* It must be empty. */
void held_samples_free(struct held_samples *held);
