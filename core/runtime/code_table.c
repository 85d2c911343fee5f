#include "core/runtime/code_table.h"

#define GENERATION_BYTES_MAX (16 * MIB)

struct script_code *code_table_find(const struct code_table *table, uint64_t fingerprint)
{
	return map_get_pointer(&table->current, fingerprint)
		       ?: map_get_pointer(&table->previous, fingerprint);
}

void code_table_add(struct code_table *table, const struct code_copy *copy)
{
	size_t size = offsetof(struct script_code, copy) + copy->head.size;

	/* Each reader thread sends it once. */
	if (map_get(&table->current, copy->fingerprint))
		return;

	struct script_code *code = xcalloc(1, size);

	memcpy(&code->copy, copy, copy->head.size);
	map_put_pointer(&table->current, copy->fingerprint, code);
	table->bytes += size + copy->sizes[CODE_PART_NAME] + copy->sizes[CODE_PART_FILE];
}

static void free_generation(struct map *generation)
{
	map_each(slot, generation) {
		struct script_code *code = slot->pointer;

		free((void *)code->function.name);
		free((void *)code->function.path);
		free(code);
	}
	map_free(generation);
}

bool code_table_renew(struct code_table *table)
{
	if (table->bytes < GENERATION_BYTES_MAX)
		return false;
	free_generation(&table->previous);
	*table = (struct code_table){.previous = table->current};
	return true;
}

void code_table_free(struct code_table *table)
{
	free_generation(&table->current);
	free_generation(&table->previous);
}
