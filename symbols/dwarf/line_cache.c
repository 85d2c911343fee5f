#include "symbols/dwarf/line_cache.h"

#include "core/base/map.h"
#include "core/base/string_pool.h"
#include "symbols/dso/debug_files.h"

struct dwarf_state {
	atomic_bool awaits_download, has_dwarf;
};

struct line_cache {
	struct map entries; /* by address */
	struct arena arena;
	struct string_pool texts;
};

static void *create_state(struct dso *dso)
{
	struct dwarf_state *state = xnew(struct dwarf_state);

	state->has_dwarf = dso_file_with(dso, "info");
	state->awaits_download = !state->has_dwarf && !dso_debug_file(dso) &&
				 dso->identity.build_id.size && download_possible();
	return state;
}

static struct dwarf_state *state_of(struct dso *dso)
{
	return dso_part(dso, PART_DWARF_STATE, create_state, free);
}

static void *create_lines(struct dso *dso)
{
	(void)dso;
	return xnew(struct line_cache);
}

static void destroy_lines(void *value)
{
	struct line_cache *lines = value;

	map_free(&lines->entries);
	arena_free(&lines->arena);
	string_pool_free(&lines->texts);
	free(lines);
}

static struct line_cache *lines_of(struct dso *dso)
{
	return dso_part(dso, PART_LINES, create_lines, destroy_lines);
}

const struct address_lines *dso_lines_get(struct dso *dso, uint64_t address)
{
	struct line_cache *lines = lines_of(dso);

	HOLD(&dso->parts[PART_LINES].lock);
	return map_get_pointer(&lines->entries, address);
}

static struct code_site keep_site(struct string_pool *texts, const struct code_site *site)
{
	return (struct code_site){
		.name = string_pool_intern(texts, site->name),
		.signature = string_pool_intern(texts, site->signature),
		.aliases = string_pool_intern(texts, site->aliases),
		.file = string_pool_intern(texts, site->file),
		.line = site->line,
	};
}

void dso_lines_put(struct dso *dso, uint64_t address, const struct code_site *sites, size_t count)
{
	struct line_cache *lines = lines_of(dso);

	HOLD(&dso->parts[PART_LINES].lock);
	struct address_lines *entry =
		arena_alloc(&lines->arena, sizeof(*entry) + count * sizeof(*sites));

	entry->site_count = count;
	for (size_t i = 0; i < count; i++)
		entry->sites[i] = keep_site(&lines->texts, &sites[i]);
	map_put_pointer(&lines->entries, address, entry);
}

bool dso_awaits_download(struct dso *dso)
{
	return state_of(dso)->awaits_download;
}

void dso_download_debug_file(struct dso *dso, struct downloader *downloader)
{
	struct elf_file *file =
		downloader_fetch(downloader, &dso->identity.build_id, dso->identity.name);

	if (file)
		dso_adopt_debug_file(dso, file);
	state_of(dso)->has_dwarf = dso_file_with(dso, "info");
	state_of(dso)->awaits_download = false;
}

bool dso_has_dwarf(struct dso *dso)
{
	return state_of(dso)->has_dwarf;
}
