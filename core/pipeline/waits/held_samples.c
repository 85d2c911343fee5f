#include "core/pipeline/waits/held_samples.h"

/* How many of the latest samples are searched for an equal one: enough for several events. */
#define SEARCH_LENGTH 8

void held_samples_add(struct held_samples *held, struct profile_builder *builder, size_t first,
		      const struct charge *charge)
{
	const struct labels *labels = &charge->labels;
	struct held_sample added = {.slice = charge->time - charge->time % SLICE_LENGTH,
				    .samples = charge->samples,
				    .weight = charge->weight,
				    .hash = labels_hash(labels),
				    .labels = *labels,
				    .offset = held->text.size};
	const char *process = labels->process ?: "";

	for (size_t i = held->all.count; i > first && held->all.count - i < SEARCH_LENGTH; i--) {
		struct held_sample *old = &held->all.items[i - 1];

		if (old->slice == added.slice && old->hash == added.hash &&
		    builder_held_stack(builder, old->stack) == charge->stack) {
			old->samples += charge->samples;
			old->weight += charge->weight;
			return;
		}
	}
	if (charge->stack)
		added.stack = builder_hold_stack(builder, charge->stack);
	buffer_add(&held->text, labels->comm, strlen(labels->comm) + 1);
	buffer_add(&held->text, process, strlen(process) + 1);
	label_add_list(&held->text, labels->list);
	vec_push(&held->all, added);
}

struct charge held_samples_get(const struct held_samples *held,
			       const struct profile_builder *builder, size_t position)
{
	const struct held_sample *sample = &held->all.items[position];
	struct charge charge = {sample->slice, builder_held_stack(builder, sample->stack),
				sample->labels, sample->samples, sample->weight};
	const char *comm = held->text.data + sample->offset, *process = comm + strlen(comm) + 1;

	charge.labels.comm = comm;
	charge.labels.process = sample->labels.process ? process : NULL;
	charge.labels.list.data = process + strlen(process) + 1;
	return charge;
}

void held_samples_drop(struct held_samples *held, struct profile_builder *builder, size_t first)
{
	if (first >= held->all.count)
		return;
	held->text.size = held->all.items[first].offset;
	while (held->all.count > first)
		builder_release_stack(builder, held->all.items[--held->all.count].stack);
}

void held_samples_free(struct held_samples *held)
{
	vec_free(&held->all);
	buffer_free(&held->text);
}
