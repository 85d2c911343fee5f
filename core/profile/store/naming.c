/* Names frames on first use, and again when a provisional name may have improved. */
#include "core/base/text.h"
#include "core/profile/store/internal.h"

static enum code_kind code_kind_of(enum dso_kind kind)
{
	return kind == DSO_KERNEL ? CODE_KERNEL : kind == DSO_JIT ? CODE_JIT : CODE_USER;
}

static const char *safe_text(struct arena *arena, const char *text)
{
	return text ? text_sanitize(arena_strdup(arena, text)) : NULL;
}

static const char *copy_build_id(struct arena *arena, const struct build_id *id)
{
	return id->size ? arena_strdup(arena, build_id_text(id).text) : NULL;
}

static bool copy_names(struct tables *tables, uint32_t id, const struct code_name *name)
{
	const struct frame *frame = &tables->frames.items[id];
	const struct dso_identity *identity = dso_identity(frame->dso);
	cleanup(arena_free) struct arena arena = {0};
	struct site_info sites[INLINE_DEPTH_MAX];

	for (size_t i = 0; i < name->site_count; i++) {
		const struct code_site *site = &name->sites[i];
		char *aliases = arena_strdup(&arena, site->aliases);

		sites[i] = (struct site_info){
			.name = safe_text(&arena, site->name),
			.signature = safe_text(&arena, site->signature),
			.aliases = aliases ? text_sanitize_lines(aliases) : NULL,
			.file = safe_text(&arena, site->file),
			.line = site->line,
			.inlined = i > 0,
		};
	}

	struct location_info location = {
		.kind = code_kind_of(identity->kind),
		.library = {safe_text(&arena, name->library), safe_text(&arena, identity->path),
			    copy_build_id(&arena, &identity->build_id)},
		.offset = frame->offset,
		.sites = sites,
		.site_count = (uint32_t)name->site_count,
	};

	return tables_set_names(tables, id, &location);
}

/* Without lines, all frames of a function have equal names. Share them: they can be very long. */
static bool share_names(struct tables *tables, uint32_t id, const struct code_name *name)
{
	struct frame *frame = &tables->frames.items[id];

	if (name->provisional || name->site_count > 1 || name->sites[0].line || frame->sites ||
	    dso_identity(frame->dso)->kind != DSO_FILE)
		return false;

	uint64_t key =
		hash_text(hash_combine((uintptr_t)frame->dso, name->start), name->sites[0].name);
	struct frame twin = tables->frames.items[map_get(&tables->lineless_frames, key)];

	if (!twin.sites) {
		map_put(&tables->lineless_frames, key, id);
		return false;
	}
	twin.offset = frame->offset;
	*frame = twin;
	return true;
}

bool name_frame(struct profile *profile, uint32_t id)
{
	struct tables *tables = &profile->tables;
	const struct frame *frame = &tables->frames.items[id];
	struct code_name name;

	symbolizer_name(profile->options.symbolizer, frame->dso, frame->offset, &name);
	vec_extend(&profile->provisional, id + 1);
	profile->provisional.items[id] = name.provisional;
	return share_names(tables, id, &name) || copy_names(tables, id, &name);
}

void name_retired_dsos(struct profile *profile, const dso_list *retired)
{
	const struct tables *tables = &profile->tables;
	cleanup(map_free) struct map sampled = {0};

	vec_each(dso, retired)
		if (map_get(&tables->dsos, (uintptr_t)*dso))
			map_put(&sampled, (uintptr_t)*dso, true);
	for (uint32_t id = 1; sampled.count && id < tables->frames.count; id++)
		if (!tables->frames.items[id].sites &&
		    map_get(&sampled, (uintptr_t)tables->frames.items[id].dso))
			name_frame(profile, id);
	vec_each(dso, retired)
		symbolizer_drop_files(profile->options.symbolizer, *dso);
}

static void rename_provisional(struct profile *profile)
{
	autofree bool *renamed = xcalloc(profile->tables.frames.count, sizeof(*renamed));
	bool changed = false;

	profile->names_progress = symbolizer_progress(profile->options.symbolizer);
	for (uint32_t frame = 1; frame < profile->provisional.count; frame++)
		if (profile->provisional.items[frame])
			changed |= renamed[frame] = name_frame(profile, frame);
	if (changed)
		unfold_frames(profile, renamed);
}

void refresh_names(struct profile *profile)
{
	struct symbolizer *symbolizer = profile->options.symbolizer;

	if (symbolizer && symbolizer_progress(symbolizer) != profile->names_progress)
		rename_provisional(profile);
}

bool profile_requested_names_are_final(struct profile *profile)
{
	struct symbolizer *symbolizer = profile->options.symbolizer;

	if (!symbolizer)
		return true;
	if (symbolizer_is_busy(symbolizer))
		return false;
	/* The symbolizer is idle, so this only reads the ends of the JIT maps. */
	symbolizer_settle(symbolizer);
	rename_provisional(profile);
	/* A download can add DWARF, so renaming may have made new requests. */
	return !symbolizer_is_busy(symbolizer);
}

bool profile_names_are_final(struct profile *profile)
{
	/* This keeps polling cheap. */
	if (profile->options.symbolizer && symbolizer_is_busy(profile->options.symbolizer))
		return false;
	for (uint32_t frame = 1; frame < profile->tables.frames.count; frame++)
		named_frame(profile, frame);
	return profile_requested_names_are_final(profile);
}

bool profile_name_is_provisional(struct profile *profile, struct dso *dso, uint64_t offset)
{
	uint32_t frame = tables_code_frame(&profile->tables, dso, offset);

	named_frame(profile, frame);
	return frame < profile->provisional.count && profile->provisional.items[frame];
}

void profile_name_code(struct profile *profile, struct dso *dso, uint64_t offset,
		       struct site_info *sites, struct location_info *location)
{
	uint32_t frame = tables_code_frame(&profile->tables, dso, offset);

	refresh_names(profile);
	tables_get_names(&profile->tables, named_frame(profile, frame), sites, location);
}
