#include "core/profile/store/builder.h"

#include "core/base/index.h"
#include "core/base/map.h"
#include "core/base/text.h"
#include "core/base/vec_map.h"
#include "core/profile/store/batch.h"

#define FULL_BATCH 32768

#define SHARES_IN_CAP 16
#define LARGEST_SHARE (256 * MIB)

/* About twice this many batches can be on their way to the profile. */
#define BATCHES_IN_SHARE 4

/* The assumed cost of keeping a DSO mapped, so that many new ones force a renewal. */
#define DSO_BYTES (16 * KIB)

struct kept_site {
	struct script_function function;
	uint32_t line;
	bool is_mark; /* it has only a name */
};

/*
 * Labels and locations are known here only by their 64-bit hashes: their text leaves with the
 * batch, and at that width a collision is less likely than a fault in the memory.
 */
struct profile_builder {
	batch_sink *sink;
	void *context;
	struct batch *batch;
	uint64_t batch_number; /* from 1 */
	uint64_t generation;   /* from 1 */
	struct run_facts facts;
	size_t share;	      /* of the memory cap, in bytes */
	size_t renewed_bytes; /* what the held stacks took after the last renewal */

	struct map events, locations, labels; /* hash -> number (plus one for events) */
	VEC(struct batch_stack) stacks;	      /* by number, less one */
	struct map identities;		      /* the ids that were sent */
	size_t identity_bytes; /* of their text, which the profile keeps until a renewal */
	struct index stack_index;
	struct index entry_index, release_index; /* of the open batch */
	struct map cancelled; /* by labels: a position in the open batch's list, plus one */
	struct map dsos;      /* each held, so its address stays unique -> the last batch with it */

	/* Script frames and marks keep their text: a held stack may need it after a renewal. */
	struct map script_locations; /* by the hash of a function and a line */
	struct map kept_sites;	     /* by location */
	struct arena site_arena;

	VEC(uint32_t) held; /* stacks, by handle less one; EMPTY_STACK if the handle is free */
	VEC(stack_handle) free_handles;
	VEC(uint32_t) path; /* scratch space */
};

struct profile_builder *builder_create(batch_sink *sink, void *context)
{
	struct profile_builder *builder = xnew(struct profile_builder);

	builder->sink = sink;
	builder->context = context;
	builder->batch = xnew(struct batch);
	builder->batch_number = builder->generation = 1;
	builder->share = LARGEST_SHARE;
	return builder;
}

static void free_tables(struct profile_builder *builder)
{
	map_each(slot, &builder->dsos)
		dso_unref((struct dso *)(uintptr_t)slot->key);
	map_free(&builder->dsos);
	map_free(&builder->locations);
	map_free(&builder->labels);
	map_free(&builder->identities);
	map_free(&builder->script_locations);
	map_free(&builder->kept_sites);
	arena_free(&builder->site_arena);
	vec_free(&builder->stacks);
	index_free(&builder->stack_index);
}

void builder_destroy(struct profile_builder *builder)
{
	if (!builder)
		return;
	free_tables(builder);
	map_free(&builder->events);
	vec_free(&builder->held);
	vec_free(&builder->free_handles);
	vec_free(&builder->path);
	index_free(&builder->entry_index);
	index_free(&builder->release_index);
	map_free(&builder->cancelled);
	batch_destroy(builder->batch);
	free(builder);
}

void batch_destroy(struct batch *batch)
{
	if (!batch)
		return;
	vec_each(dso, &batch->dsos)
		dso_unref(*dso);
	vec_free(&batch->dsos);
	vec_each(dso, &batch->retired)
		dso_unref(*dso);
	vec_free(&batch->retired);
	vec_free(&batch->events);
	vec_free(&batch->locations);
	vec_free(&batch->stacks);
	vec_free(&batch->labels);
	vec_free(&batch->identities);
	vec_free(&batch->latest);
	vec_free(&batch->entries);
	vec_free(&batch->releases);
	vec_free(&batch->cancelled);
	vec_free(&batch->usage);
	arena_free(&batch->arena);
	free(batch);
}

static const char *keep_text(struct profile_builder *builder, const char *text)
{
	return text ? text_sanitize(arena_strdup(&builder->batch->arena, text)) : NULL;
}

static const char *keep_lines(struct profile_builder *builder, const char *text)
{
	return text ? text_sanitize_lines(arena_strdup(&builder->batch->arena, text)) : NULL;
}

static struct label_list keep_list(struct profile_builder *builder, struct label_list list)
{
	autobuffer struct buffer safe = {0};

	for (struct label label; label_next(&list, &label);) {
		autofree char *key = text_sanitize(xstrdup(label.key));
		autofree char *text = text_sanitize(xstrdup(label.text ?: ""));

		label_add(&safe, &(struct label){key, label.type, text, label.number});
	}
	return (struct label_list){
		safe.size ? arena_copy(&builder->batch->arena, safe.data, safe.size) : NULL,
		safe.size};
}

/* Numbers hashes from 1. Returns whether this one is new. */
static bool assign_number(struct map *numbers, uint64_t hash, uint32_t *number)
{
	*number = (uint32_t)map_get(numbers, hash);
	if (*number)
		return false;
	*number = (uint32_t)numbers->count + 1;
	map_put(numbers, hash, *number);
	return true;
}

uint32_t builder_event(struct profile_builder *builder, const struct event_info *event)
{
	uint32_t number;

	if (assign_number(&builder->events, hash_text(0, event->name), &number)) {
		struct event_info copy = *event;

		copy.name = keep_text(builder, event->name);
		vec_push(&builder->batch->events, copy);
	}
	return number - 1;
}

uint32_t builder_location(struct profile_builder *builder, const struct location_info *location)
{
	uint32_t number;

	if (!assign_number(&builder->locations, location_hash(location), &number))
		return number;

	struct location_info copy = *location;
	struct site_info *sites = arena_copy(&builder->batch->arena, location->sites,
					     location->site_count * sizeof(*sites));

	for (struct site_info *site = sites; site < sites + location->site_count; site++) {
		site->name = keep_text(builder, site->name);
		site->signature = keep_text(builder, site->signature);
		site->aliases = keep_lines(builder, site->aliases);
		site->file = keep_text(builder, site->file);
	}
	copy.sites = sites;
	copy.library.name = keep_text(builder, copy.library.name ?: "");
	copy.library.path = keep_text(builder, copy.library.path);
	copy.library.build_id = keep_text(builder, copy.library.build_id);
	vec_push(&builder->batch->locations, copy);
	return number;
}

identity_id builder_past_identity(struct profile_builder *builder, const struct identity *identity)
{
	struct identity copy = *identity;
	uint32_t number;

	copy.id = identity_hash(identity);
	copy.parent = NULL;
	if (!assign_number(&builder->identities, copy.id, &number))
		return copy.id;
	for (size_t i = 0; i < IDENTITY_TEXTS; i++) {
		const char **text = identity_text(&copy, i);

		*text = keep_text(builder, *text);
		builder->identity_bytes += strlen(*text ?: "");
	}
	builder->identity_bytes += sizeof(copy);
	vec_push(&builder->batch->identities, copy);
	return copy.id;
}

identity_id builder_identity(struct profile_builder *builder, const struct identity *identity)
{
	vec_push(&builder->batch->latest, builder_past_identity(builder, identity));
	return vec_last(&builder->batch->latest);
}

uint32_t builder_labels(struct profile_builder *builder, const struct labels *labels)
{
	uint32_t number;

	if (assign_number(&builder->labels, labels_hash(labels), &number)) {
		struct labels copy = *labels;

		copy.comm = keep_text(builder, labels->comm);
		copy.process = keep_text(builder, labels->process);
		copy.list = keep_list(builder, labels->list);
		vec_push(&builder->batch->labels, copy);
	}
	return number;
}

static void hold_dso(struct profile_builder *builder, struct dso *dso)
{
	uint64_t last_batch = map_get(&builder->dsos, (uintptr_t)dso);

	if (last_batch == builder->batch_number)
		return;
	if (!last_batch)
		dso_ref(dso);
	map_put(&builder->dsos, (uintptr_t)dso, builder->batch_number);
	vec_push(&builder->batch->dsos, dso_ref(dso));
}

static uint32_t push(struct profile_builder *builder, struct batch_stack wanted)
{
	uint64_t hash = hash_combine((uintptr_t)wanted.dso ^ wanted.offset,
				     pair_key(wanted.parent, wanted.location));
	struct index_search search = index_search_child(&builder->stack_index, hash, wanted.parent,
							builder->stacks.count + 1);
	uint32_t number;

	while ((number = index_next(&search)))
		if (memcmp(&builder->stacks.items[number - 1], &wanted, sizeof(wanted)) == 0)
			return number;
	if (wanted.dso)
		hold_dso(builder, wanted.dso);
	vec_push(&builder->stacks, wanted);
	vec_push(&builder->batch->stacks, wanted);
	number = (uint32_t)builder->stacks.count;
	index_add_child(&builder->stack_index, hash, wanted.parent, number);
	return number;
}

uint32_t builder_push_code(struct profile_builder *builder, uint32_t parent, struct dso *dso,
			   uint64_t offset)
{
	/* An unmapped address means nothing later, and each would be a frame of its own. */
	return push(builder,
		    (struct batch_stack){.parent = parent, .dso = dso, .offset = dso ? offset : 0});
}

stack_handle builder_hold_stack(struct profile_builder *builder, uint32_t stack)
{
	if (!builder->free_handles.count) {
		vec_push(&builder->held, EMPTY_STACK);
		vec_push(&builder->free_handles, (stack_handle)builder->held.count);
	}

	stack_handle handle = builder->free_handles.items[--builder->free_handles.count];

	builder->held.items[handle - 1] = stack;
	return handle;
}

uint32_t builder_held_stack(const struct profile_builder *builder, stack_handle handle)
{
	return handle ? builder->held.items[handle - 1] : EMPTY_STACK;
}

void builder_release_stack(struct profile_builder *builder, stack_handle handle)
{
	if (!handle)
		return;
	builder->held.items[handle - 1] = EMPTY_STACK;
	vec_push(&builder->free_handles, handle);
}

uint32_t builder_push_location(struct profile_builder *builder, uint32_t parent, uint32_t location)
{
	return push(builder, (struct batch_stack){.parent = parent, .location = location});
}

uint32_t builder_push_mark(struct profile_builder *builder, uint32_t parent, const char *name)
{
	struct site_info site = {.name = name};
	struct location_info mark = {.kind = CODE_MARK, .sites = &site, .site_count = 1};
	uint32_t location = builder_location(builder, &mark);

	if (!map_get(&builder->kept_sites, location)) {
		struct arena *arena = &builder->site_arena;
		struct kept_site kept = {{arena_strdup(arena, name)}, .is_mark = true};

		map_put_pointer(&builder->kept_sites, location,
				arena_copy(arena, &kept, sizeof(kept)));
	}
	return builder_push_location(builder, parent, location);
}

uint32_t builder_push_frames(struct profile_builder *builder, uint32_t parent, uint32_t stack,
			     uint32_t callers)
{
	for (; stack != callers; stack = builder->stacks.items[stack - 1].parent)
		vec_push(&builder->path, stack);
	while (builder->path.count) {
		struct batch_stack frame =
			builder->stacks.items[builder->path.items[--builder->path.count] - 1];

		frame.parent = parent;
		parent = push(builder, frame);
	}
	return parent;
}

bool builder_frame(const struct profile_builder *builder, uint32_t stack, struct built_frame *frame)
{
	if (stack == EMPTY_STACK)
		return false;

	const struct batch_stack *own = &builder->stacks.items[stack - 1];
	const struct kept_site *site =
		own->location ? map_get_pointer(&builder->kept_sites, own->location) : NULL;

	*frame = (struct built_frame){own->parent, own->dso, own->offset,
				      site && !site->is_mark ? &site->function : NULL};
	return true;
}

uint32_t builder_user_stack(const struct profile_builder *builder, uint32_t stack)
{
	struct built_frame frame;

	while (builder_frame(builder, stack, &frame) && frame.dso && dso_kernel(frame.dso))
		stack = frame.callers;
	return stack;
}

static uint32_t add_script_location(struct profile_builder *builder,
				    const struct script_function *function, uint32_t line)
{
	struct arena *arena = &builder->site_arena;
	const char *path = function->path;
	struct site_info site = {.name = function->name, .file = path, .line = line};
	struct location_info location = {
		CODE_SCRIPT, {script_file_name(path ?: ""), path}, .sites = &site, .site_count = 1};
	struct kept_site kept = {
		{arena_strdup(arena, function->name), arena_strdup(arena, path), function->hash},
		line};
	uint32_t number = builder_location(builder, &location);

	map_put_pointer(&builder->kept_sites, number, arena_copy(arena, &kept, sizeof(kept)));
	return number;
}

uint32_t builder_push_script(struct profile_builder *builder, uint32_t parent,
			     const struct script_function *function, uint32_t line)
{
	uint64_t key = hash_combine(
		function->hash ?: script_function_of(function->name, function->path).hash, line);
	uint32_t location = (uint32_t)map_get(&builder->script_locations, key);

	if (!location) {
		location = add_script_location(builder, function, line);
		map_put(&builder->script_locations, key, location);
	}
	return builder_push_location(builder, parent, location);
}

size_t batch_bytes(const struct batch *batch)
{
	return vec_bytes(&batch->locations) + vec_bytes(&batch->stacks) +
	       vec_bytes(&batch->labels) + vec_bytes(&batch->entries) +
	       vec_bytes(&batch->releases) + vec_bytes(&batch->identities) +
	       vec_bytes(&batch->usage) + batch->arena.bytes;
}

static uint64_t timed_hash(const struct timed_entry *timed)
{
	return hash_combine(timed->time, pair_key(timed->entry.stack, timed->entry.labels));
}

static void add_timed(struct profile_builder *builder, timed_entries *list, struct index *index,
		      const struct timed_entry *timed)
{
	uint64_t hash = timed_hash(timed);
	struct index_search search = index_search(index, hash);
	uint32_t number;

	while ((number = index_next(&search))) {
		struct timed_entry *old = &list->items[number - 1];

		if (old->time == timed->time && entry_merge(&old->entry, &timed->entry))
			return;
	}
	vec_push(list, *timed);
	index_add(index, hash, (uint32_t)list->count);
	if (list->count >= FULL_BATCH ||
	    batch_bytes(builder->batch) > builder->share / BATCHES_IN_SHARE)
		builder_flush(builder);
}

void builder_add(struct profile_builder *builder, uint64_t time, uint32_t stack, uint32_t labels,
		 uint64_t samples, uint64_t weight)
{
	struct timed_entry timed = {time - time % SLICE_LENGTH, {stack, labels, samples, weight}};

	add_timed(builder, &builder->batch->entries, &builder->entry_index, &timed);
}

/* Takes what it can of a release from the open batch, and leaves the rest in `release`. */
static void cancel(struct profile_builder *builder, struct timed_entry *release)
{
	struct batch *batch = builder->batch;
	struct index_search search = index_search(&builder->entry_index, timed_hash(release));
	uint32_t number;

	while ((number = index_next(&search))) {
		struct timed_entry *open = &batch->entries.items[number - 1];

		if (open->time != release->time || entry_compare(&open->entry, &release->entry))
			continue;

		struct entry taken = entry_take(&open->entry, &release->entry);

		taken.stack = EMPTY_STACK;
		entry_merge(vec_find_or_add(&batch->cancelled, &builder->cancelled, taken.labels,
					    (struct entry){.labels = taken.labels}),
			    &taken);
	}
}

void builder_release(struct profile_builder *builder, uint64_t time, uint32_t stack,
		     uint32_t labels, uint64_t samples, uint64_t weight)
{
	struct timed_entry release = {time - time % SLICE_LENGTH, {stack, labels, samples, weight}};

	cancel(builder, &release);
	if (!entry_is_empty(&release.entry))
		add_timed(builder, &builder->batch->releases, &builder->release_index, &release);
}

void builder_add_usage(struct profile_builder *builder, const struct usage_reading *reading)
{
	struct batch *batch = builder->batch;

	vec_push(&batch->usage, *reading);
	if (reading->pid != USAGE_MACHINE)
		text_sanitize(vec_last(&batch->usage).name);
	if (batch->usage.count >= FULL_BATCH)
		builder_flush(builder);
}

struct run_facts *builder_facts(struct profile_builder *builder)
{
	return &builder->facts;
}

void builder_retire_dso(struct profile_builder *builder, struct dso *dso)
{
	vec_push(&builder->batch->retired, dso);
}

void builder_flush(struct profile_builder *builder)
{
	struct batch *sealed = builder->batch;

	sealed->facts = builder->facts;
	text_sanitize(sealed->facts.title);
	builder->batch = xnew(struct batch);
	builder->batch_number++;
	index_clear(&builder->entry_index);
	index_clear(&builder->release_index);
	map_free(&builder->cancelled);
	builder->sink(builder->context, sealed);
}

size_t builder_bytes(const struct profile_builder *builder)
{
	return vec_bytes(&builder->stacks) + index_bytes(&builder->stack_index) +
	       map_bytes(&builder->labels) + map_bytes(&builder->locations) +
	       map_bytes(&builder->script_locations) + map_bytes(&builder->kept_sites) +
	       map_bytes(&builder->identities) + builder->identity_bytes +
	       builder->site_arena.bytes + builder->dsos.count * DSO_BYTES;
}

uint64_t builder_generation(const struct profile_builder *builder)
{
	return builder->generation;
}

void builder_limit_memory(struct profile_builder *builder, size_t max_memory)
{
	builder->share = MIN(max_memory / SHARES_IN_CAP ?: SIZE_MAX, LARGEST_SHARE);
}

size_t builder_memory_share(const struct profile_builder *builder)
{
	return builder->share;
}

bool builder_is_full(const struct profile_builder *builder)
{
	return builder_bytes(builder) > builder->share + builder->renewed_bytes;
}

static uint32_t push_again(struct profile_builder *builder, uint32_t parent,
			   const struct batch_stack *frame, const struct kept_site *site)
{
	if (!site)
		return builder_push_code(builder, parent, frame->dso, frame->offset);
	if (site->is_mark)
		return builder_push_mark(builder, parent, site->function.name);
	return builder_push_script(builder, parent, &site->function, site->line);
}

/* Interns the held stacks again, from the old tables. A shared prefix is pushed only once. */
static void renumber_held_stacks(struct profile_builder *builder, const struct profile_builder *old)
{
	autofree uint32_t *renumbered = xcalloc(old->stacks.count + 1, sizeof(*renumbered));
	autovec VEC(uint32_t) path = {0};

	vec_each(held, &builder->held) {
		for (uint32_t at = *held; at && !renumbered[at];
		     at = old->stacks.items[at - 1].parent)
			vec_push(&path, at);
		while (path.count) {
			uint32_t at = path.items[--path.count];
			const struct batch_stack *frame = &old->stacks.items[at - 1];

			renumbered[at] =
				push_again(builder, renumbered[frame->parent], frame,
					   map_get_pointer(&old->kept_sites, frame->location));
		}
		*held = renumbered[*held];
	}
}

void builder_renew(struct profile_builder *builder)
{
	builder_flush(builder);

	struct profile_builder old = *builder;

	builder->dsos = builder->locations = builder->labels = (struct map){0};
	builder->script_locations = builder->kept_sites = (struct map){0};
	builder->identities = (struct map){0};
	builder->identity_bytes = 0;
	builder->site_arena = (struct arena){0};
	builder->stacks = (typeof(builder->stacks)){0};
	builder->stack_index = (struct index){0};
	builder->batch->renewed = true;
	builder->generation++;
	renumber_held_stacks(builder, &old);
	free_tables(&old);
	builder->renewed_bytes = builder_bytes(builder);
}
