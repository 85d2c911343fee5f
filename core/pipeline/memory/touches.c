#include "core/pipeline/memory/touches.h"

static uint64_t hash_of(const struct fault *fault)
{
	const struct charge *charge = &fault->charge;
	uint64_t hash = hash_combine(hash_word(charge->time / SLICE_LENGTH), fault->was_mapped);

	if (!charge->samples)
		return hash;
	hash = hash_combine(hash, pair_key(charge->stack, (uint32_t)charge->samples));
	return hash_combine(hash, labels_hash(&charge->labels));
}

void touches_add(struct touches *touches, struct profile_builder *builder,
		 const struct fault *fault)
{
	uint64_t hash = hash_of(fault);
	struct toucher *toucher = map_get_pointer(&touches->recent, hash);

	if (!toucher) {
		toucher = xnew(struct toucher);
		*toucher = (struct toucher){builder_hold_stack(builder, fault->charge.stack),
					    labels_clone(&fault->charge.labels), fault->charge.time,
					    fault->charge.samples, fault->was_mapped};
		vec_push(&touches->touchers, toucher);
		map_put_pointer(&touches->recent, hash, toucher);
	}
	toucher->latest = fault->time;
	page_owners_put(&touches->pages, range_block(fault->page, 1), (struct page_owner){toucher});
}

void touches_forget_numbers(struct touches *touches)
{
	map_free(&touches->recent);
}

void touches_keep(struct touches *touches, struct page_range range, struct toucher *toucher)
{
	toucher->is_kept = true;
	page_owners_put(&touches->pages, range, (struct page_owner){toucher});
}

void touches_sweep(struct touches *touches, struct profile_builder *builder)
{
	size_t kept = 0;

	vec_each(each, &touches->touchers) {
		struct toucher *toucher = *each;

		if (toucher->is_kept) {
			toucher->is_kept = false;
			toucher->has_waited = true;
			touches->touchers.items[kept++] = toucher;
			continue;
		}
		builder_release_stack(builder, toucher->stack);
		free(toucher->labels);
		free(toucher);
	}
	touches->touchers.count = kept;
	touches_forget_numbers(touches);
}

void touches_free(struct touches *touches, struct profile_builder *builder)
{
	page_owners_free(&touches->pages);
	touches_sweep(touches, builder);
	vec_free(&touches->touchers);
}
