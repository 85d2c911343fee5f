#include "core/format/pprof/pprof_tables.h"

#include <inttypes.h>

#include "core/format/pprof/pprof.h"
#include "symbols/elf/demangle.h"

#define TABLE_ENTRIES_MAX (8 * MIB)
#define STRING_LENGTH_MAX (64 * KIB)
#define LINES_MAX 1024
#define STACK_SITES_MAX (4 * STACK_DEPTH_MAX)
#define KERNEL_START UINT64_C(0xffff000000000000)

struct pprof_mapping {
	uint64_t start, offset, file, build_id, kind, name;
	bool has_path;
};

struct pprof_function {
	uint64_t name, signature, file, aliases;
};

struct pprof_line {
	uint64_t function, number;
};

struct pprof_location {
	uint64_t mapping, address;
	uint32_t line_count;
	bool inlined;
	struct pprof_line lines[]; /* innermost first */
};

struct error *pprof_malformed(const char *what)
{
	return error_new("damaged pprof profile: %s is malformed", what);
}

struct error *pprof_too_many(const char *what, uint64_t limit)
{
	return error_new("the profile is past a limit: more than %s %s", figure_count(limit).text,
			 what);
}

static struct error *missing(const char *what, uint64_t id)
{
	return error_new("damaged pprof profile: it refers to %s %" PRIu64 ", which is missing",
			 what, id);
}

struct pprof_tables pprof_tables_for(struct profile_builder *builder, struct notices *notices)
{
	return (struct pprof_tables){builder, .scratch = {builder_memory_share(builder), notices}};
}

static void cache_free(struct pprof_cache *cache)
{
	map_free(&cache->strings);
	map_free(&cache->mappings);
	map_free(&cache->functions);
	map_free(&cache->locations);
	map_free(&cache->identities);
	arena_free(&cache->arena);
}

void pprof_tables_free(struct pprof_tables *tables)
{
	id_table_free(&tables->strings);
	id_table_free(&tables->mappings);
	id_table_free(&tables->functions);
	id_table_free(&tables->locations);
	id_table_free(&tables->identities);
	scratch_free(&tables->scratch);
	cache_free(&tables->cache);
}

size_t pprof_tables_bytes(const struct pprof_tables *tables)
{
	return tables->scratch.size + id_table_bytes(&tables->strings) +
	       id_table_bytes(&tables->mappings) + id_table_bytes(&tables->functions) +
	       id_table_bytes(&tables->locations) + id_table_bytes(&tables->identities);
}

void pprof_tables_make_room(struct pprof_tables *tables)
{
	const struct pprof_cache *cache = &tables->cache;
	size_t cached = map_bytes(&cache->strings) + map_bytes(&cache->mappings) +
			map_bytes(&cache->functions) + map_bytes(&cache->locations) +
			map_bytes(&cache->identities) + cache->arena.bytes;

	if (cached <= builder_memory_share(tables->builder) && !builder_is_full(tables->builder))
		return;
	builder_renew(tables->builder);
	cache_free(&tables->cache);
}

static struct error *add_string(struct pprof_tables *tables, struct reader bytes)
{
	size_t length = MIN(bytes.size, STRING_LENGTH_MAX);

	if (tables->strings.count == TABLE_ENTRIES_MAX)
		return pprof_too_many("strings", TABLE_ENTRIES_MAX);
	if (!tables->strings.count && length)
		return error_new("damaged pprof profile: its first string is not empty");
	id_table_add(&tables->strings, &tables->scratch, tables->strings.count, bytes.data, length);
	return NULL;
}

static struct error *add_entry(struct pprof_tables *tables, struct id_table *table,
			       const char *what, uint64_t id, const void *entry, size_t size)
{
	if (table->count == TABLE_ENTRIES_MAX)
		return pprof_too_many(what, TABLE_ENTRIES_MAX);
	if (!id || !id_table_add(table, &tables->scratch, id, entry, size))
		return error_new("damaged pprof profile: one of its %s has %s id (%" PRIu64 ")",
				 what, id ? "another's" : "no", id);
	return NULL;
}

static struct error *add_mapping(struct pprof_tables *tables, struct reader message)
{
	uint64_t fields[MAPPING_FIELDS];

	if (!protobuf_read_numbers(message, MAPPING_FIELDS, fields))
		return pprof_malformed("a mapping");

	struct pprof_mapping mapping = {
		.start = fields[MAPPING_START],
		.offset = fields[MAPPING_OFFSET],
		.file = fields[MAPPING_FILE],
		.build_id = fields[MAPPING_BUILD_ID],
		.kind = fields[MAPPING_KIND],
		.name = fields[MAPPING_NAME],
		.has_path = fields[MAPPING_HAS_PATH],
	};

	return add_entry(tables, &tables->mappings, "mappings", fields[MAPPING_ID], &mapping,
			 sizeof(mapping));
}

static struct error *add_function(struct pprof_tables *tables, struct reader message)
{
	uint64_t fields[FUNCTION_FIELDS];

	if (!protobuf_read_numbers(message, FUNCTION_FIELDS, fields))
		return pprof_malformed("a function");

	struct pprof_function function = {
		.name = fields[FUNCTION_NAME] ?: fields[FUNCTION_SIGNATURE],
		.signature = fields[FUNCTION_SIGNATURE],
		.file = fields[FUNCTION_FILE],
		.aliases = tables->is_ours ? fields[FUNCTION_ALIASES] : 0,
	};

	return add_entry(tables, &tables->functions, "functions", fields[FUNCTION_ID], &function,
			 sizeof(function));
}

static struct error *add_location(struct pprof_tables *tables, struct reader message)
{
	autovec VEC(struct pprof_line) lines = {0};
	struct pprof_location location = {0};
	struct protobuf_field field;
	uint64_t id = 0, line[LINE_FIELDS];

	while (protobuf_next(&message, &field)) {
		if (field.number == LOCATION_ID) {
			id = field.value;
		} else if (field.number == LOCATION_MAPPING) {
			location.mapping = field.value;
		} else if (field.number == LOCATION_ADDRESS) {
			location.address = field.value;
		} else if (field.number == LOCATION_INLINED) {
			location.inlined = tables->is_ours && field.value;
		} else if (field.number == LOCATION_LINE) {
			if (!protobuf_read_numbers(field.bytes, LINE_FIELDS, line))
				return pprof_malformed("a line");
			if (lines.count == LINES_MAX)
				return pprof_too_many("inlined frames at one address", LINES_MAX);
			vec_push(&lines,
				 (struct pprof_line){line[LINE_FUNCTION], line[LINE_NUMBER]});
		}
	}
	if (message.failed)
		return pprof_malformed("a location");
	location.line_count = (uint32_t)lines.count;

	autobuffer struct buffer record = {0};

	buffer_add(&record, &location, sizeof(location));
	vec_each(each, &lines)
		buffer_add(&record, each, sizeof(*each));
	return add_entry(tables, &tables->locations, "locations", id, record.data, record.size);
}

struct error *pprof_tables_add(struct pprof_tables *tables, const struct protobuf_field *field)
{
	switch (field->number) {
	case PROFILE_STRING:
		return add_string(tables, field->bytes);
	case PROFILE_MAPPING:
		return add_mapping(tables, field->bytes);
	case PROFILE_FUNCTION:
		return add_function(tables, field->bytes);
	case PROFILE_LOCATION:
		return add_location(tables, field->bytes);
	default:
		return NULL;
	}
}

/* The record with this id, or NULL. */
static const void *get_cached(struct pprof_tables *tables, const struct id_table *table,
			      struct map *cache, uint64_t id)
{
	void *record = map_get_pointer(cache, id);

	if (record)
		return record;
	record = id_table_get(table, &tables->scratch, id, &tables->cache.arena);
	if (record)
		map_put_pointer(cache, id, record);
	return record;
}

struct error *pprof_string(struct pprof_tables *tables, uint64_t index, const char **text)
{
	const char *found =
		index ? get_cached(tables, &tables->strings, &tables->cache.strings, index) : "";

	*text = found ?: "";
	return found ? NULL : missing("string", index);
}

/* As pprof_string, but an empty string becomes NULL. */
static struct error *optional_string(struct pprof_tables *tables, uint64_t index, const char **text)
{
	TRY(pprof_string(tables, index, text));
	if (!**text)
		*text = NULL;
	return NULL;
}

static bool is_kernel_file(const char *name)
{
	return starts_with(name, "[kernel") || starts_with(name, "vmlinux") ||
	       ends_with(name, ".ko");
}

static struct error *resolve_library(struct pprof_tables *tables,
				     const struct pprof_location *location,
				     struct location_info *info)
{
	const struct pprof_mapping *mapping =
		get_cached(tables, &tables->mappings, &tables->cache.mappings, location->mapping);
	struct library_info *library = &info->library;

	library->name = "";
	info->offset = location->address;
	info->kind = location->address >= KERNEL_START ? CODE_KERNEL : CODE_USER;
	/* pprof itself accepts a location whose mapping is missing. */
	if (!mapping)
		return NULL;
	info->offset = location->address ? location->address - mapping->start + mapping->offset : 0;
	TRY(optional_string(tables, mapping->file, &library->path));
	TRY(optional_string(tables, mapping->build_id, &library->build_id));
	if (!tables->is_ours) {
		library->name = path_basename(library->path ?: "");
		if (is_kernel_file(library->name))
			info->kind = CODE_KERNEL;
		return NULL;
	}
	info->kind = mapping->kind <= CODE_SCRIPT ? (enum code_kind)mapping->kind : CODE_USER;
	if (!mapping->has_path)
		library->path = NULL;
	return pprof_string(tables, mapping->name, &library->name);
}

/* Some writers leave the demangling to the reader. */
static void demangle_names(struct pprof_tables *tables, struct site_info *names)
{
	autobuffer struct buffer text = {0};
	struct arena *arena = &tables->cache.arena;

	if (is_mangled(names->name)) {
		names->signature = names->signature ?: names->name;
		names->name = arena_strdup(arena, demangle(names->name, NAME_SHORT, &text));
	}
	if (names->signature && is_mangled(names->signature))
		names->signature =
			arena_strdup(arena, demangle(names->signature, NAME_FULL, &text));
}

static struct error *resolve_function(struct pprof_tables *tables, uint64_t id)
{
	struct arena *arena = &tables->cache.arena;
	const struct pprof_function *function =
		id_table_get(&tables->functions, &tables->scratch, id, arena);
	struct site_info *names = arena_alloc(arena, sizeof(*names));

	if (!function)
		return missing("function", id);
	TRY(optional_string(tables, function->name, &names->name));
	if (function->signature != function->name)
		TRY(optional_string(tables, function->signature, &names->signature));
	TRY(optional_string(tables, function->aliases, &names->aliases));
	TRY(optional_string(tables, function->file, &names->file));
	if (names->name && !tables->is_ours)
		demangle_names(tables, names);
	map_put_pointer(&tables->cache.functions, id, names);
	return NULL;
}

static struct error *resolve_site(struct pprof_tables *tables, const struct pprof_line *line,
				  struct site_info *site)
{
	if (!line->function)
		return NULL;
	if (!map_get(&tables->cache.functions, line->function))
		TRY(resolve_function(tables, line->function));
	*site = *(const struct site_info *)map_get_pointer(&tables->cache.functions,
							   line->function);
	site->line = line->number <= INT32_MAX ? (uint32_t)line->number : 0;
	return NULL;
}

/* Sets `interned` to its number of lines in the high half, and in the builder in the low half. */
static struct error *intern_location(struct pprof_tables *tables, uint64_t id, uint64_t *interned)
{
	const struct pprof_location *location =
		id_table_get(&tables->locations, &tables->scratch, id, &tables->cache.arena);

	if (!location)
		return missing("location", id);

	uint32_t count = MAX(location->line_count, 1);
	autofree struct site_info *sites = xcalloc(count, sizeof(*sites));
	struct location_info info = {.sites = sites, .site_count = count};

	TRY(resolve_library(tables, location, &info));

	autofree char *nameless = xasprintf("%s%s0x%" PRIx64, info.library.name,
					    *info.library.name ? "+" : "", info.offset);

	for (uint32_t i = 0; i < count; i++) {
		if (location->line_count)
			TRY(resolve_site(tables, &location->lines[count - 1 - i], &sites[i]));
		sites[i].name = sites[i].name ?: nameless;
		sites[i].inlined = i > 0 || location->inlined;
	}
	*interned = (uint64_t)location->line_count << 32 | builder_location(tables->builder, &info);
	map_put(&tables->cache.locations, id, *interned);
	return NULL;
}

struct error *pprof_stack(struct pprof_tables *tables, const number_list *ids, uint32_t *stack)
{
	size_t sites = 0;

	*stack = EMPTY_STACK;
	for (size_t i = ids->count; i-- > 0;) {
		uint64_t interned = map_get(&tables->cache.locations, ids->items[i]);

		if (!interned)
			TRY(intern_location(tables, ids->items[i], &interned));
		sites += interned >> 32;
		if (sites > STACK_SITES_MAX)
			return pprof_too_many("inlined frames in one stack", STACK_SITES_MAX);
		*stack = builder_push_location(tables->builder, *stack, (uint32_t)interned);
	}
	return NULL;
}
