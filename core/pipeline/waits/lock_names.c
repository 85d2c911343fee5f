#include "core/pipeline/waits/lock_names.h"

#include <inttypes.h>

#include "core/model/wait.h"
#include "symbols/lookup.h"

/* A program may have any number of locks on its heap. */
#define CACHED_LOCKS_MAX 16384

/* Each search reads the whole symbol table, and forked processes have the same locks. */
static const char *name_in_file(struct lock_names *names, struct dso *dso, uint64_t address)
{
	uint64_t key = hash_combine(hash_text(dso_key(dso, 0), dso_identity(dso)->path), address);
	const char *name = map_get_pointer(&names->by_symbol, key);
	autobuffer struct buffer text = {0};
	uint64_t offset;

	if (name)
		return name;
	if (dso_name_variable(dso, address, &text, &offset) && offset)
		buffer_printf(&text, "+0x%" PRIx64, offset);
	name = arena_strdup(&names->arena, buffer_text(&text));
	map_put_pointer(&names->by_symbol, key, name);
	return name;
}

/* Only code is in the map, but a file's data has the same bias. */
static const char *find_name(struct lock_names *names, const struct address_map *map,
			     uint64_t address)
{
	const struct mapping *mapping;
	uint64_t bias;

	for (size_t at = 0; (mapping = address_map_at(map, at)) && mapping->start <= address; at++)
		if (dso_identity(mapping->dso)->kind == DSO_FILE &&
		    mapping_load_bias(mapping, &bias) &&
		    dso_loads_address(mapping->dso, address - bias))
			return name_in_file(names, mapping->dso, address - bias);
	return "";
}

void lock_names_add_label(struct lock_names *names, const struct address_map *map, uint64_t address,
			  struct buffer *labels)
{
	uint64_t key = hash_combine(address_map_version(map), address);
	const char *name = map_get_pointer(&names->by_address, key);

	if (!name) {
		if (names->by_address.count >= CACHED_LOCKS_MAX)
			lock_names_free(names);
		name = find_name(names, map, address);
		map_put_pointer(&names->by_address, key, name);
	}
	label_add(labels, &(struct label){LABEL_KEY_LOCK, *name ? LABEL_TEXT : LABEL_ADDRESS, name,
					  address});
}

void lock_names_free(struct lock_names *names)
{
	map_free(&names->by_address);
	map_free(&names->by_symbol);
	arena_free(&names->arena);
}
