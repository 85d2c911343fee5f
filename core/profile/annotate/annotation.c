#include "core/profile/annotate/annotation.h"

#include "core/base/map.h"
#include "core/base/text.h"
#include "core/profile/annotate/listing.h"
#include "core/profile/query/visit.h"

/* A function that is inlined everywhere is shown where it is hottest. */
#define MOST_LISTINGS 8

struct annotator {
	function_id function; /* that the listings are of */
	VEC(struct listing *) listings;

	/* For saved profiles, whose frames come with names and without their binaries. */
	const char *symfs;
	struct dso_cache *binaries;
	struct map binary_by_id;
};

/* The samples at one address that have the same callee. */
struct hit {
	struct dso *dso;
	uint64_t offset;
	const char *file;
	uint32_t line;
	struct spot_weight weight;
};

struct work {
	struct annotator *annotator;
	struct symbolizer *symbolizer;
	struct annotation *annotation;
	VEC(struct hit) hits;
	struct map hit_places, line_places; /* positions plus one */
	struct buffer warning;
};

struct annotator *annotator_create(const char *symfs)
{
	struct annotator *annotator = xnew(struct annotator);

	annotator->symfs = symfs;
	return annotator;
}

static void drop_listings(struct annotator *annotator, bool only_provisional)
{
	size_t kept = 0;

	vec_each(listing, &annotator->listings) {
		if (only_provisional && !(*listing)->provisional)
			annotator->listings.items[kept++] = *listing;
		else
			listing_destroy(*listing);
	}
	annotator->listings.count = kept;
}

void annotator_destroy(struct annotator *annotator)
{
	drop_listings(annotator, false);
	vec_free(&annotator->listings);
	map_each(slot, &annotator->binary_by_id)
		dso_unref(slot->pointer);
	map_free(&annotator->binary_by_id);
	if (annotator->binaries)
		dso_cache_destroy(annotator->binaries);
	free(annotator);
}

void annotation_destroy(struct annotation *annotation)
{
	if (!annotation)
		return;
	vec_free(&annotation->lines);
	vec_free(&annotation->instructions);
	arena_free(&annotation->arena);
	free(annotation);
}

static struct build_id parse_build_id(const char *hex)
{
	struct build_id id = {0};

	for (; hex[0] && hex[1] && id.size < BUILD_ID_MAX; hex += 2)
		id.bytes[id.size++] = (uint8_t)strtoul((char[]){hex[0], hex[1], '\0'}, NULL, 16);
	return id;
}

/* Only by build id: code from another build would be wrong in a way that nobody could see. */
static struct dso *find_binary(struct annotator *annotator, const struct library_info *library)
{
	if (!library->path || library->path[0] != '/' || !library->build_id ||
	    !library->build_id[0])
		return NULL;

	uint64_t key = hash_text(0, library->build_id), offset;
	struct dso *dso = map_get_pointer(&annotator->binary_by_id, key);
	struct mapping_info mapping = {.start = 4 * KIB, .end = 8 * KIB, .path = library->path};

	if (!dso) {
		struct dso_cache_options options = {.offline = true, .symfs = annotator->symfs};

		annotator->binaries = annotator->binaries ?: dso_cache_create(&options, NULL);
		mapping.build_id = parse_build_id(library->build_id);
		dso = dso_cache_map(annotator->binaries, &mapping, &offset);
		map_put_pointer(&annotator->binary_by_id, key, dso);
	}
	return dso_identity(dso)->missing ? NULL : dso;
}

static void add_hit(struct work *work, const struct sample_group *group, uint32_t depth,
		    uint32_t site)
{
	const struct sampled_frame *frame = &group->frames[depth];
	const struct site_info *info = &frame->location.sites[site];
	struct annotation *annotation = work->annotation;
	bool is_leaf = depth + 1 == group->frame_count;
	function_id callee = site + 1 < frame->location.site_count ? frame->functions[site + 1]
			     : is_leaf				   ? 0
								   : frame[1].functions[0];
	uint64_t key = hash_combine(frame->key, callee), place = map_get(&work->hit_places, key);

	if (!place) {
		vec_push(&work->hits, (struct hit){frame->dso
							   ?: find_binary(work->annotator,
									  &frame->location.library),
						   frame->location.offset,
						   arena_strdup(&annotation->arena, info->file),
						   info->line,
						   {.callee = callee}});
		map_put(&work->hit_places, key, place = work->hits.count);
	}
	annotation->name = annotation->name ?: arena_strdup(&annotation->arena, info->name);
	annotation->total += group->weight;
	work->hits.items[place - 1].weight.total += group->weight;
	work->hits.items[place - 1].weight.self += is_leaf ? group->weight : 0;
}

static void visit_sample(void *context, const struct sample_group *group)
{
	struct work *work = context;

	for (uint32_t depth = group->frame_count; depth-- > 0;)
		for (uint32_t site = group->frames[depth].location.site_count; site-- > 0;)
			if (group->frames[depth].functions[site] == work->annotation->function)
				return add_hit(work, group, depth, site);
}

static int heavier_hit(const void *left, const void *right)
{
	const struct hit *a = left, *b = right;

	return COMPARE(b->weight.total, a->weight.total) ?: COMPARE(a->offset, b->offset);
}

/* Hits come heaviest first, so the first callee is the one to keep. */
static void add_weight(struct spot_weight *sum, const struct spot_weight *weight)
{
	sum->self += weight->self;
	sum->total += weight->total;
	sum->callee = sum->callee ?: weight->callee;
	if (weight->callee && weight->callee == sum->callee)
		sum->callee_total += weight->total;
}

static void warn(struct work *work, const char *text)
{
	if (text && !strstr(buffer_text(&work->warning), text))
		buffer_printf(&work->warning, "%s%s", work->warning.size ? "; " : "", text);
}

static struct annotated_line *line_at(struct work *work, const char *file, uint32_t number)
{
	uint64_t key = hash_text(number, file), place = map_get(&work->line_places, key);

	if (!place) {
		vec_push(&work->annotation->lines,
			 (struct annotated_line){arena_strdup(&work->annotation->arena, file),
						 number});
		map_put(&work->line_places, key, place = work->annotation->lines.count);
	}
	return &work->annotation->lines.items[place - 1];
}

static bool listing_holds(const struct listing *listing, const struct hit *hit)
{
	return listing->dso == hit->dso && hit->offset >= listing->start &&
	       hit->offset < listing->end;
}

static const struct listing *listing_for(struct work *work, const struct hit *hit)
{
	struct annotator *annotator = work->annotator;
	struct code_name name;

	vec_each(listing, &annotator->listings)
		if (listing_holds(*listing, hit))
			return *listing;
	symbolizer_name(work->symbolizer, hit->dso, hit->offset, &name);
	work->annotation->provisional |= name.provisional;
	if (hit->offset < name.start || hit->offset >= name.end) {
		warn(work, "no symbol or unwind entry says where this code begins and ends");
		return NULL;
	}
	vec_push(&annotator->listings, listing_create(work->symbolizer, hit->dso, name.start,
						      name.end, work->annotation->name));
	return vec_last(&annotator->listings);
}

/* The last instruction that starts at or before `offset`, if it reaches that far. */
static struct annotated_instruction *instruction_at(struct annotated_instruction *first,
						    size_t count, uint64_t offset)
{
	while (count > 1) {
		size_t half = count / 2;

		first += first[half].code.offset <= offset ? half : 0;
		count -= half;
	}
	return count && offset - first->code.offset < first->code.size ? first : NULL;
}

static void copy_instruction(struct work *work, struct annotated_instruction instruction)
{
	struct arena *arena = &work->annotation->arena;

	instruction.code.mnemonic = arena_strdup(arena, instruction.code.mnemonic);
	instruction.code.operands = arena_strdup(arena, instruction.code.operands);
	instruction.library = text_sanitize(arena_strdup(arena, instruction.library));
	instruction.target_name = arena_strdup(arena, instruction.target_name);
	if (instruction.file)
		instruction.file = line_at(work, instruction.file, instruction.line)->file;
	vec_push(&work->annotation->instructions, instruction);
}

static void add_listing(struct work *work, const struct listing *listing)
{
	struct annotation *annotation = work->annotation;
	size_t first = annotation->instructions.count;

	warn(work, listing->problem);
	annotation->provisional |= listing->provisional;
	vec_each(instruction, &listing->instructions)
		copy_instruction(work, *instruction);
	vec_each(hit, &work->hits) {
		struct annotated_instruction *instruction = NULL;

		if (listing_holds(listing, hit) && listing->instructions.count)
			instruction = instruction_at(annotation->instructions.items + first,
						     listing->instructions.count, hit->offset);
		if (instruction)
			add_weight(&instruction->weight, &hit->weight);
	}
}

static void add_instructions(struct work *work)
{
	const struct listing *added[MOST_LISTINGS];
	size_t count = 0;

	vec_each(hit, &work->hits) {
		bool is_added = !hit->dso || !hit->offset;

		for (size_t i = 0; i < count; i++)
			is_added |= listing_holds(added[i], hit);
		if (!is_added && count == MOST_LISTINGS)
			return warn(work,
				    "it is inlined in many places: only the hottest have their "
				    "instructions shown");
		if (!is_added && (added[count] = listing_for(work, hit)))
			add_listing(work, added[count++]);
	}
}

static void add_lines(struct work *work)
{
	struct annotation *annotation = work->annotation;
	struct dso *dso = work->hits.items[0].dso;

	vec_each(hit, &work->hits)
		if (hit->file && hit->line)
			add_weight(&line_at(work, hit->file, hit->line)->weight, &hit->weight);

	struct error *error = listing_add_source(dso, annotation);

	warn(work, error ? error->message : NULL);
	error_destroy(error);
	if (annotation->lines.count)
		return;
	if (annotation->provisional)
		warn(work, "reading debug information for the source lines");
	else if (!dso)
		warn(work, "no lines, and the binary is not here: give a copy with --symfs DIR");
	else if (dso_identity(dso)->kind == DSO_FILE)
		warn(work, "no source lines: build with -g, or install the debug symbols");
}

struct annotation *annotator_run(struct annotator *annotator, struct profile *profile,
				 const struct query *query, function_id function)
{
	struct annotation *annotation = xnew(struct annotation);
	struct work work = {annotator, profile_symbolizer(profile), annotation};
	struct query one_event = *query;

	drop_listings(annotator, annotator->function == function);
	annotation->function = annotator->function = function;
	one_event.other_events = false;
	one_event.folding.collapse_recursion = false;
	profile_each_sample(profile, &one_event, visit_sample, &work);
	vec_sort(&work.hits, heavier_hit);
	if (work.hits.count) {
		if (work.symbolizer)
			add_instructions(&work);
		add_lines(&work);
	} else {
		warn(&work, "the function has no samples in this window");
	}
	if (work.warning.size)
		annotation->warning =
			text_sanitize(arena_strdup(&annotation->arena, work.warning.data));
	vec_free(&work.hits);
	map_free(&work.hit_places);
	map_free(&work.line_places);
	buffer_free(&work.warning);
	return annotation;
}
