#include "core/profile/store/tables.h"

/* The minimum charged for a DSO. Each takes a mapping, and the kernel limits their number. */
#define DSO_BYTES (16 * KIB)

void tables_init(struct tables *tables)
{
	*tables = (struct tables){0};
	vec_extend(&tables->stacks, 1);
	vec_extend(&tables->frames, 1);
	vec_extend(&tables->functions, 1);
	vec_extend(&tables->labels, 1);
	vec_push(&tables->libraries, (struct library_info){.name = ""});
}

void tables_free(struct tables *tables)
{
	map_each(slot, &tables->dsos)
		dso_unref(slot->pointer);
	vec_free(&tables->stacks);
	vec_free(&tables->frames);
	vec_free(&tables->functions);
	vec_free(&tables->libraries);
	vec_free(&tables->labels);
	identity_table_free(&tables->identities);
	string_pool_free(&tables->strings);
	arena_free(&tables->arena);
	index_free(&tables->stack_index);
	index_free(&tables->code_index);
	map_free(&tables->named_frames);
	map_free(&tables->function_numbers);
	map_free(&tables->library_numbers);
	map_free(&tables->label_numbers);
	map_free(&tables->label_lists);
	map_free(&tables->dsos);
	map_free(&tables->lineless_frames);
}

size_t tables_bytes(const struct tables *tables)
{
	return vec_bytes(&tables->stacks) + vec_bytes(&tables->frames) +
	       vec_bytes(&tables->functions) + vec_bytes(&tables->libraries) +
	       vec_bytes(&tables->labels) + string_pool_bytes(&tables->strings) +
	       tables->arena.bytes + index_bytes(&tables->stack_index) +
	       index_bytes(&tables->code_index) + map_bytes(&tables->named_frames) +
	       map_bytes(&tables->function_numbers) + map_bytes(&tables->label_numbers) +
	       map_bytes(&tables->label_lists) + map_bytes(&tables->lineless_frames) +
	       identity_table_bytes(&tables->identities) + tables->dsos.count * DSO_BYTES;
}

uint32_t tables_stack(struct tables *tables, uint32_t parent, uint32_t frame)
{
	uint64_t hash = hash_word(pair_key(parent, frame));
	struct index_search search =
		index_search_child(&tables->stack_index, hash, parent, tables->stacks.count);
	uint32_t id;

	while ((id = index_next(&search)))
		if (tables->stacks.items[id].parent == parent &&
		    tables->stacks.items[id].frame == frame)
			return id;
	id = (uint32_t)tables->stacks.count;
	vec_push(&tables->stacks, (struct stack){parent, frame});
	index_add_child(&tables->stack_index, hash, parent, id);
	return id;
}

static const char *intern(struct tables *tables, const char *text)
{
	return string_pool_intern(&tables->strings, text);
}

/* Many sets of labels differ only in their thread or CPU, and share a list. */
static struct label_list intern_list(struct tables *tables, struct label_list list)
{
	if (!list.size)
		return NO_LABELS;

	uint64_t hash = hash_bytes(0, list.data, list.size);

	if (!map_get(&tables->label_lists, hash))
		map_put_pointer(&tables->label_lists, hash,
				arena_copy(&tables->arena, list.data, list.size));
	return (struct label_list){map_get_pointer(&tables->label_lists, hash), list.size};
}

uint32_t tables_labels(struct tables *tables, const struct labels *labels)
{
	uint64_t hash = labels_hash(labels);
	uint32_t id = (uint32_t)map_get(&tables->label_numbers, hash);
	struct labels copy = *labels;

	if (id)
		return id;
	copy.comm = intern(tables, labels->comm);
	copy.process = intern(tables, labels->process);
	copy.list = intern_list(tables, labels->list);
	copy.identity = identity_table_find(&tables->identities, labels->identity_id);
	id = (uint32_t)tables->labels.count;
	vec_push(&tables->labels, copy);
	map_put(&tables->label_numbers, hash, id);
	return id;
}

uint32_t tables_code_frame(struct tables *tables, struct dso *dso, uint64_t offset)
{
	uint64_t hash = hash_combine((uintptr_t)dso, offset);
	struct index_search search = index_search(&tables->code_index, hash);
	uint32_t id;

	while ((id = index_next(&search)))
		if (tables->frames.items[id].dso == dso &&
		    tables->frames.items[id].offset == offset)
			return id;
	if (!map_get(&tables->dsos, (uintptr_t)dso))
		map_put_pointer(&tables->dsos, (uintptr_t)dso, dso_ref(dso));
	id = (uint32_t)tables->frames.count;
	vec_push(&tables->frames, (struct frame){.dso = dso, .offset = offset});
	index_add(&tables->code_index, hash, id);
	return id;
}

uint32_t tables_named_frame(struct tables *tables, const struct location_info *location)
{
	uint64_t hash = location_hash(location);
	uint32_t id = (uint32_t)map_get(&tables->named_frames, hash);

	if (id)
		return id;
	id = (uint32_t)tables->frames.count;
	vec_push(&tables->frames, (struct frame){.offset = location->offset});
	tables_set_names(tables, id, location);
	map_put(&tables->named_frames, hash, id);
	return id;
}

uint32_t tables_mark_frame(struct tables *tables, const char *name)
{
	struct site_info site = {.name = name};
	struct location_info mark = {CODE_MARK, {.name = ""}, .sites = &site, .site_count = 1};

	return tables_named_frame(tables, &mark);
}

static uint32_t intern_library(struct tables *tables, const struct library_info *library)
{
	uint64_t hash =
		hash_text(hash_text(hash_text(0, library->name), library->path), library->build_id);
	uint32_t id = (uint32_t)map_get(&tables->library_numbers, hash);

	if (id || (!library->name[0] && !library->path))
		return id;
	id = (uint32_t)tables->libraries.count;
	vec_push(&tables->libraries,
		 (struct library_info){intern(tables, library->name), intern(tables, library->path),
				       intern(tables, library->build_id)});
	map_put(&tables->library_numbers, hash, id);
	return id;
}

static uint32_t intern_function(struct tables *tables, const struct site_info *site,
				enum code_kind kind, uint32_t library)
{
	const char *origin = library_identity(&tables->libraries.items[library], kind);
	function_id id = hash_text(hash_text(kind, origin), site->name) ?: 1;
	uint32_t number = (uint32_t)map_get(&tables->function_numbers, id);

	if (!number) {
		number = (uint32_t)tables->functions.count;
		vec_push(&tables->functions,
			 (struct known_function){.id = id,
						 .name = intern(tables, site->name),
						 .library = library,
						 .kind = kind});
		map_put(&tables->function_numbers, id, number);
		tables->has_scripts |= kind == CODE_SCRIPT;
	}

	/* Inlined and out-of-line copies may each lack some details: keep the first of each. */
	struct known_function *function = &tables->functions.items[number];

	function->signature = function->signature ?: intern(tables, site->signature);
	function->aliases = function->aliases ?: intern(tables, site->aliases);
	function->file = function->file ?: intern(tables, site->file);
	return number;
}

bool tables_set_names(struct tables *tables, uint32_t id, const struct location_info *location)
{
	struct frame *frame = &tables->frames.items[id];
	uint64_t hash = location_names_hash(location);

	if (frame->sites && frame->names_hash == hash)
		return false;

	struct site *sites = arena_alloc(&tables->arena, location->site_count * sizeof(*sites));

	frame->library = intern_library(tables, &location->library);
	for (uint32_t i = 0; i < location->site_count; i++) {
		const struct site_info *site = &location->sites[i];

		sites[i] = (struct site){
			.function = intern_function(tables, site, location->kind, frame->library),
			.file = site->file ? string_pool_id(&tables->strings, site->file) : 0,
			.line = MIN(site->line, INT32_MAX),
			.inlined = site->inlined,
		};
		tables->has_lines |= site->file || site->line;
	}
	frame->names_hash = hash;
	frame->sites = sites;
	frame->site_count = location->site_count;
	return true;
}

void tables_get_names(const struct tables *tables, const struct frame *frame,
		      struct site_info *sites, struct location_info *location)
{
	for (uint32_t i = 0; i < frame->site_count; i++) {
		const struct site *site = &frame->sites[i];
		const struct known_function *function = &tables->functions.items[site->function];

		sites[i] = (struct site_info){
			.name = function->name,
			.signature = function->signature,
			.aliases = function->aliases,
			.file = tables_string(tables, site->file),
			.line = site->line,
			.inlined = site->inlined,
		};
	}
	*location = (struct location_info){
		.kind = tables->functions.items[frame->sites[0].function].kind,
		.library = tables->libraries.items[frame->library],
		.offset = frame->offset,
		.sites = sites,
		.site_count = frame->site_count,
	};
}
