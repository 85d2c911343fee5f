#include "core/runtime/code_table.h"

#include "core/base/clock.h"

#define GENERATION_BYTES_MAX (16 * MIB)
#define ENDED_BYTES_MIN (128 * KIB)

/* A generation must outlast the backlog of samples that refer to it. */
#define EARLY_RENEWAL_INTERVAL (10 * SECOND)

static size_t bytes_of(const struct code_copy *copy)
{
	return offsetof(struct script_code, copy) + copy->head.size + copy->sizes[CODE_PART_NAME] +
	       copy->sizes[CODE_PART_FILE];
}

struct script_code *code_table_find(const struct code_table *table, uint64_t fingerprint)
{
	return map_get_pointer(&table->current.by_fingerprint, fingerprint)
		       ?: map_get_pointer(&table->previous.by_fingerprint, fingerprint);
}

void code_table_add(struct code_table *table, const struct code_copy *copy)
{
	size_t size = offsetof(struct script_code, copy) + copy->head.size;

	/* Each reader thread sends it once. */
	if (map_get(&table->current.by_fingerprint, copy->fingerprint))
		return;

	struct script_code *code = arena_alloc(&table->current.memory, size);

	memcpy(&code->copy, copy, copy->head.size);
	map_put_pointer(&table->current.by_fingerprint, copy->fingerprint, code);
	table->bytes += bytes_of(copy);
}

void code_table_set_owner(struct code_table *table, const struct script_code *code, uint32_t pid)
{
	map_put(&table->bytes_by_pid, pid,
		map_get(&table->bytes_by_pid, pid) + bytes_of(&code->copy));
}

void code_table_end_process(struct code_table *table, uint32_t pid, uint64_t time)
{
	table->ended_bytes += map_get(&table->bytes_by_pid, pid);
	map_remove(&table->bytes_by_pid, pid);
	if (table->ended_bytes >= MAX(table->bytes / 2, ENDED_BYTES_MIN) &&
	    time >= table->next_early_renewal) {
		table->is_mostly_ended = true;
		table->next_early_renewal = time + EARLY_RENEWAL_INTERVAL;
	}
}

static void free_generation(struct code_generation *generation)
{
	map_each(slot, &generation->by_fingerprint) {
		struct script_code *code = slot->pointer;

		free((void *)code->function.name);
		free((void *)code->function.path);
	}
	map_free(&generation->by_fingerprint);
	arena_free(&generation->memory);
}

bool code_table_renew(struct code_table *table)
{
	if (table->bytes < GENERATION_BYTES_MAX && !table->is_mostly_ended)
		return false;
	free_generation(&table->previous);
	map_free(&table->bytes_by_pid);
	alloc_trim();
	*table = (struct code_table){.previous = table->current,
				     .next_early_renewal = table->next_early_renewal};
	return true;
}

void code_table_free(struct code_table *table)
{
	map_free(&table->bytes_by_pid);
	free_generation(&table->current);
	free_generation(&table->previous);
}
