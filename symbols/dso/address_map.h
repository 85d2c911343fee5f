/* Maps the addresses of one process's executable memory to DSOs and offsets. */
#pragma once

#include "symbols/dso/dso.h"

struct mapping {
	uint64_t start, end;
	uint64_t offset; /* of `start`, in the DSO */
	struct dso *dso;
};

/* As dso_load_bias. */
static inline bool mapping_load_bias(const struct mapping *mapping, uint64_t *bias)
{
	struct mapping_info info = {
		.start = mapping->start, .end = mapping->end, .file_offset = mapping->offset};

	return dso_load_bias(mapping->dso, &info, bias);
}

struct address_map;

never_null struct address_map *address_map_create(void);

/* For fork. Cheap: the two share their mappings until one of them changes. */
never_null struct address_map *address_map_copy(const struct address_map *map);
void address_map_destroy(struct address_map *map);

/* Replaces any mappings that it overlaps, and takes its own reference to the DSO. */
void address_map_insert(struct address_map *map, const struct mapping *mapping);

/* Unmaps [start, end). */
void address_map_remove(struct address_map *map, uint64_t start, uint64_t end);

/* Valid until the map next changes. NULL if nothing is mapped there. */
const struct mapping *address_map_find(struct address_map *map, uint64_t address);

/* Whether anything is mapped in [start, end). */
bool address_map_overlaps(const struct address_map *map, uint64_t start, uint64_t end);

/* Returns the mappings in address order, and NULL past the last. */
const struct mapping *address_map_at(const struct address_map *map, size_t position);

/* Changes when a mapped address is remapped to other code. Never 0, and unique to each map. */
uint64_t address_map_version(const struct address_map *map);
