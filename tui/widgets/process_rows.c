#include "tui/widgets/process_rows.h"

#include "core/base/map.h"

static uint64_t process_key(const struct thread_row *thread)
{
	return (thread->pid ? hash_word(thread->pid) : hash_text(0, process_name(thread))) | 1;
}

uint64_t thread_key(const struct thread_row *thread)
{
	uint64_t started = thread->identity ? thread->identity->started : 0;

	return hash_text(hash_combine(pair_key(thread->pid, thread->tid), started), thread->comm) |
	       1;
}

uint64_t threads_weight(const struct snapshot *snapshot)
{
	uint64_t all = 0;

	vec_each(thread, &snapshot->threads)
		all = add_saturating(all, thread->weight[0]);
	return all;
}

static int by_weight_descending(const void *left, const void *right)
{
	const struct process_row *a = left, *b = right;

	return COMPARE(b->weight[0], a->weight[0]) ?: COMPARE(a->pid, b->pid) ?: strcmp(a->name, b->name);
}

struct process_row *process_rows(const struct snapshot *snapshot, struct arena *arena,
				 size_t *count)
{
	struct process_row *all = arena_alloc(arena, snapshot->threads.count * sizeof(*all));
	cleanup(map_free) struct map by_key = {0};

	*count = 0;
	vec_each(thread, &snapshot->threads) {
		uint64_t key = process_key(thread);
		struct process_row *process = map_get_pointer(&by_key, key);

		if (!process) {
			process = &all[(*count)++];
			*process = (struct process_row){thread->pid, process_name(thread), key};
			map_put_pointer(&by_key, key, process);
		}
		process->thread_count++;
		process->selected |= thread->selected;
		for (uint32_t column = 0; column < snapshot->weight_count; column++)
			process->weight[column] =
				add_saturating(process->weight[column], thread->weight[column]);
	}
	for (size_t i = 0; i < *count; i++) {
		all[i].threads = arena_alloc(arena, all[i].thread_count * sizeof(*all[i].threads));
		all[i].thread_count = 0;
	}
	vec_each(thread, &snapshot->threads) {
		struct process_row *process = map_get_pointer(&by_key, process_key(thread));

		process->threads[process->thread_count++] = thread;
	}
	qsort(all, *count, sizeof(*all), by_weight_descending);
	return all;
}
