#include "core/source/perf_data/rounds.h"

#include "core/base/hash.h"

void rounds_free(struct rounds *rounds)
{
	vec_free(&rounds->words[false]);
	vec_free(&rounds->words[true]);
	vec_free(&rounds->held);
}

void *rounds_add(struct rounds *rounds, uint64_t time, size_t size)
{
	__auto_type words = &rounds->words[true];
	size_t offset = words->count, count = howmany(size, sizeof(uint64_t));

	vec_reserve(words, offset + count);
	words->count += count;
	vec_push(&rounds->held, (struct held_record){.time = time,
						     .offset = (uint32_t)offset,
						     .size = (uint32_t)size,
						     .is_new = true});
	rounds->newest = MAX(rounds->newest, time);
	return words->items + offset;
}

static int compare_held(const void *first, const void *second)
{
	const struct held_record *a = first, *b = second;

	return COMPARE(a->time, b->time)
		       ?: COMPARE(pair_key(a->is_new, a->offset), pair_key(b->is_new, b->offset));
}

void rounds_end(struct rounds *rounds)
{
	size_t kept = 0;

	vec_sort(&rounds->held, compare_held);
	vec_each(held, &rounds->held) {
		if (held->time <= rounds->safe_until) {
			void *record = rounds->words[held->is_new].items + held->offset;

			rounds->emit(rounds->context, record, held->size);
		} else {
			held->is_new = false;
			rounds->held.items[kept++] = *held;
		}
	}
	rounds->held.count = kept;
	rounds->safe_until = rounds->newest;

	/* The older round has all been sent, so reuse its memory. */
	__auto_type emptied = rounds->words[false];

	emptied.count = 0;
	rounds->words[false] = rounds->words[true];
	rounds->words[true] = emptied;
}
