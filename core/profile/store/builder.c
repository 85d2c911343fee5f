#include "core/profile/store/builder.h"

#include "core/base/index.h"
#include "core/base/map.h"
#include "core/base/text.h"
#include "core/profile/store/batch.h"

#define FULL_BATCH 32768

/* What a DSO that is kept mapped is taken to cost, so that a stream of new ones forces renewal. */
#define DSO_BYTES (16 * KIB)

/*
 * Labels and locations are known here only by their 64-bit hashes: their text leaves with the
 * batch, and at that width a collision is less likely than a fault in the memory.
 */
struct intake {
	batch_sink *sink;
	void *context;
	struct batch *batch;
	uint64_t batch_number; /* from 1 */
	struct run_facts facts;

	struct map events, locations, labels; /* hash -> number (plus one for events) */
	VEC(struct batch_stack) stacks;	      /* by number, less one */
	struct index stack_index;
	struct index entry_index; /* of the open batch */
	struct map dsos; /* each held, so its address stays unique -> the last batch with it */
};

struct intake *intake_create(batch_sink *sink, void *context)
{
	struct intake *intake = xnew(struct intake);

	intake->sink = sink;
	intake->context = context;
	intake->batch = xnew(struct batch);
	intake->batch_number = 1;
	return intake;
}

static void forget_numbers(struct intake *intake)
{
	map_each(slot, &intake->dsos)
		dso_unref((struct dso *)(uintptr_t)slot->key);
	map_free(&intake->dsos);
	map_free(&intake->locations);
	map_free(&intake->labels);
	vec_free(&intake->stacks);
	index_free(&intake->stack_index);
}

void intake_destroy(struct intake *intake)
{
	if (!intake)
		return;
	forget_numbers(intake);
	map_free(&intake->events);
	index_free(&intake->entry_index);
	batch_destroy(intake->batch);
	free(intake);
}

void batch_destroy(struct batch *batch)
{
	if (!batch)
		return;
	vec_each(dso, &batch->dsos)
		dso_unref(*dso);
	vec_free(&batch->dsos);
	vec_free(&batch->events);
	vec_free(&batch->locations);
	vec_free(&batch->stacks);
	vec_free(&batch->labels);
	vec_free(&batch->entries);
	arena_free(&batch->arena);
	free(batch);
}

static const char *keep_text(struct intake *intake, const char *text)
{
	return text ? text_sanitize(arena_strdup(&intake->batch->arena, text)) : NULL;
}

static const char *keep_lines(struct intake *intake, const char *text)
{
	return text ? text_sanitize_lines(arena_strdup(&intake->batch->arena, text)) : NULL;
}

/* Gives the hash's number, from 1, and says whether it had none before. */
static bool number_anew(struct map *numbers, uint64_t hash, uint32_t *number)
{
	*number = (uint32_t)map_get(numbers, hash);
	if (*number)
		return false;
	*number = (uint32_t)numbers->count + 1;
	map_put(numbers, hash, *number);
	return true;
}

uint32_t intake_event(struct intake *intake, const struct event_info *event)
{
	uint32_t number;

	if (number_anew(&intake->events, hash_text(0, event->name), &number)) {
		struct event_info copy = *event;

		copy.name = keep_text(intake, event->name);
		vec_push(&intake->batch->events, copy);
	}
	return number - 1;
}

uint32_t intake_location(struct intake *intake, const struct location_info *location)
{
	uint32_t number;

	if (!number_anew(&intake->locations, location_hash(location), &number))
		return number;

	struct location_info copy = *location;
	struct site_info *sites = arena_copy(&intake->batch->arena, location->sites,
					     location->site_count * sizeof(*sites));

	for (struct site_info *site = sites; site < sites + location->site_count; site++) {
		site->name = keep_text(intake, site->name);
		site->signature = keep_text(intake, site->signature);
		site->aliases = keep_lines(intake, site->aliases);
		site->file = keep_text(intake, site->file);
	}
	copy.sites = sites;
	copy.library.name = keep_text(intake, copy.library.name ?: "");
	copy.library.path = keep_text(intake, copy.library.path);
	copy.library.build_id = keep_text(intake, copy.library.build_id);
	vec_push(&intake->batch->locations, copy);
	return number;
}

uint32_t intake_labels(struct intake *intake, const struct labels *labels)
{
	uint32_t number;

	if (number_anew(&intake->labels, labels_hash(labels), &number)) {
		struct labels copy = *labels;

		copy.comm = keep_text(intake, labels->comm);
		copy.process = keep_text(intake, labels->process);
		copy.capture = keep_text(intake, labels->capture);
		copy.fields = keep_lines(intake, labels->fields);
		vec_push(&intake->batch->labels, copy);
	}
	return number;
}

static void hold_dso(struct intake *intake, struct dso *dso)
{
	uint64_t last_batch = map_get(&intake->dsos, (uintptr_t)dso);

	if (last_batch == intake->batch_number)
		return;
	if (!last_batch)
		dso_ref(dso);
	map_put(&intake->dsos, (uintptr_t)dso, intake->batch_number);
	vec_push(&intake->batch->dsos, dso_ref(dso));
}

static uint32_t push(struct intake *intake, struct batch_stack wanted)
{
	uint64_t hash = hash_combine((uintptr_t)wanted.dso ^ wanted.offset,
				     pair_key(wanted.parent, wanted.location));
	struct index_search search = index_search_child(&intake->stack_index, hash, wanted.parent,
							intake->stacks.count + 1);
	uint32_t number;

	while ((number = index_next(&search)))
		if (memcmp(&intake->stacks.items[number - 1], &wanted, sizeof(wanted)) == 0)
			return number;
	if (wanted.dso)
		hold_dso(intake, wanted.dso);
	vec_push(&intake->stacks, wanted);
	vec_push(&intake->batch->stacks, wanted);
	number = (uint32_t)intake->stacks.count;
	index_add_child(&intake->stack_index, hash, wanted.parent, number);
	return number;
}

uint32_t intake_push_code(struct intake *intake, uint32_t parent, struct dso *dso, uint64_t offset)
{
	/* An unmapped address means nothing later, and each would be a frame of its own. */
	return push(intake,
		    (struct batch_stack){.parent = parent, .dso = dso, .offset = dso ? offset : 0});
}

void intake_list_code(const struct intake *intake, uint32_t stack, code_list *frames)
{
	while (stack != EMPTY_STACK) {
		const struct batch_stack *frame = &intake->stacks.items[stack - 1];

		if (!frame->location)
			vec_push(frames,
				 (struct code_frame){frame->dso ? dso_ref(frame->dso) : NULL,
						     frame->offset});
		stack = frame->parent;
	}
}

uint32_t intake_push_location(struct intake *intake, uint32_t parent, uint32_t location)
{
	return push(intake, (struct batch_stack){.parent = parent, .location = location});
}

uint32_t intake_push_mark(struct intake *intake, uint32_t parent, const char *name)
{
	struct site_info site = {.name = name};
	struct location_info mark = {.kind = CODE_MARK, .sites = &site, .site_count = 1};

	return intake_push_location(intake, parent, intake_location(intake, &mark));
}

void intake_add(struct intake *intake, uint64_t time, uint32_t stack, uint32_t labels,
		uint64_t samples, uint64_t weight)
{
	struct batch *batch = intake->batch;
	uint64_t slice = time - time % SLICE_LENGTH;
	uint64_t hash = hash_combine(slice, pair_key(stack, labels));
	struct index_search search = index_search(&intake->entry_index, hash);
	uint32_t number;

	while ((number = index_next(&search))) {
		struct timed_entry *old = &batch->entries.items[number - 1];

		if (old->time == slice && old->entry.stack == stack &&
		    old->entry.labels == labels) {
			old->entry.samples += samples;
			old->entry.weight += weight;
			return;
		}
	}
	vec_push(&batch->entries, (struct timed_entry){slice, {stack, labels, samples, weight}});
	index_add(&intake->entry_index, hash, (uint32_t)batch->entries.count);
	if (batch->entries.count >= FULL_BATCH)
		intake_flush(intake);
}

struct run_facts *intake_facts(struct intake *intake)
{
	return &intake->facts;
}

void intake_flush(struct intake *intake)
{
	struct batch *sealed = intake->batch;

	sealed->facts = intake->facts;
	text_sanitize(sealed->facts.title);
	intake->batch = xnew(struct batch);
	intake->batch_number++;
	index_clear(&intake->entry_index);
	intake->sink(intake->context, sealed);
}

size_t intake_bytes(const struct intake *intake)
{
	return vec_bytes(&intake->stacks) + index_bytes(&intake->stack_index) +
	       map_bytes(&intake->labels) + map_bytes(&intake->locations) +
	       intake->dsos.count * DSO_BYTES;
}

void intake_renew(struct intake *intake)
{
	intake_flush(intake);
	forget_numbers(intake);
	intake->batch->renewed = true;
}
