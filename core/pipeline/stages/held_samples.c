#include "core/pipeline/stages/held_samples.h"

/* How many of the latest samples are searched for an equal one: enough for several events. */
#define SEARCH_LENGTH 8

void held_samples_add(struct held_samples *held, size_t first, uint64_t time,
		      const struct labels *labels, uint64_t samples, uint64_t weight)
{
	struct held_sample added = {time - time % SLICE_LENGTH, samples, weight,
				    labels_hash(labels),	*labels, held->text.size};
	const char *process = labels->process ?: "";

	for (size_t i = held->all.count; i > first && held->all.count - i < SEARCH_LENGTH; i--) {
		struct held_sample *old = &held->all.items[i - 1];

		if (old->slice == added.slice && old->hash == added.hash) {
			old->samples += samples;
			old->weight += weight;
			return;
		}
	}
	buffer_add(&held->text, labels->comm, strlen(labels->comm) + 1);
	buffer_add(&held->text, process, strlen(process) + 1);
	label_add_list(&held->text, labels->list);
	vec_push(&held->all, added);
}

void held_samples_charge(struct held_samples *held, size_t first, struct profile_builder *builder,
			 uint32_t stack)
{
	for (size_t i = first; i < held->all.count; i++) {
		const struct held_sample *sample = &held->all.items[i];
		struct labels labels = sample->labels;
		const char *comm = held->text.data + sample->offset;
		const char *process = comm + strlen(comm) + 1;

		labels.comm = comm;
		labels.process = labels.process ? process : NULL;
		labels.list.data = process + strlen(process) + 1;
		builder_add(builder, sample->slice, stack, builder_labels(builder, &labels),
			    sample->samples, sample->weight);
	}
	held_samples_drop(held, first);
}

void held_samples_drop(struct held_samples *held, size_t first)
{
	if (first >= held->all.count)
		return;
	held->text.size = held->all.items[first].offset;
	held->all.count = first;
}

void held_samples_free(struct held_samples *held)
{
	vec_free(&held->all);
	buffer_free(&held->text);
}
