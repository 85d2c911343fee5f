#include "core/profile/annotate/annotation.h"

#include "core/base/search.h"
#include "core/base/text.h"
#include "core/base/vec_map.h"
#include "core/profile/annotate/listing.h"
#include "core/profile/query/visit.h"
#include "core/profile/query/weighing.h"
#include "symbols/dso/dso_files.h"
#include "symbols/elf/name_label.h"

/* For a function that is inlined in many places, only the hottest copies are disassembled. */
#define LISTINGS_MAX 8

struct annotator {
	function_id function; /* the one that the cached listings belong to */
	VEC(struct listing *) listings;

	/* For saved profiles, whose frames have names but no DSO. */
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
	uint32_t site; /* how deeply the function is inlined there */
	wide_weight self, total;
	struct spot_weight weight; /* the same, once they are known to fit */
};

/* The state of one annotator_run. */
struct annotation_build {
	struct annotator *annotator;
	struct symbolizer *symbolizer;
	struct annotation *annotation;
	const struct query *query;
	VEC(struct hit) hits;
	struct map hit_positions, line_positions; /* positions plus one */
	struct map closed_dsos;			  /* those that could not be reopened */
	struct buffer warning;

	bool is_script, has_library_file;
	struct script_origin
		script; /* of the latest sample, whose process most likely still runs */
	uint64_t latest_time;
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

struct error *annotation_check(const struct annotation *annotation)
{
	if (annotation->lines.count || annotation->instructions.count)
		return NULL;
	return error_new("cannot annotate %s: %s", annotation->name ?: "it",
			 annotation->warning ?: "it has no lines and no instructions");
}

bool annotation_has_source(const struct annotation *annotation)
{
	vec_each(line, &annotation->lines)
		if (line->text)
			return true;
	return false;
}

const struct annotated_line *annotation_line_of(const struct annotation *annotation,
						const struct annotated_instruction *instruction)
{
	if (!instruction->file || !annotation->lines.count)
		return NULL;
	return bsearch(&(struct annotated_line){instruction->file, instruction->line},
		       annotation->lines.items, annotation->lines.count,
		       sizeof(struct annotated_line), listing_earlier_line);
}

static struct build_id parse_build_id(const char *hex)
{
	struct build_id id = {0};

	for (; hex[0] && hex[1] && id.size < BUILD_ID_MAX; hex += 2)
		id.bytes[id.size++] = (uint8_t)strtoul((char[]){hex[0], hex[1], '\0'}, NULL, 16);
	return id;
}

/* Requires a matching build id: code from another build would be silently wrong. */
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

static void add_hit(struct annotation_build *build, const struct sample_group *group,
		    uint32_t depth, uint32_t site)
{
	const struct sampled_frame *frame = &group->frames[depth];
	const struct site_info *info = &frame->location.sites[site];
	struct annotation *annotation = build->annotation;
	wide_weight weight =
		weigh(weigher_for(build->query, group->labels), group->samples, group->weight);
	bool is_leaf = depth + 1 == group->frame_count;
	function_id callee = site + 1 < frame->location.site_count ? frame->functions[site + 1]
			     : is_leaf				   ? 0
								   : frame[1].functions[0];
	struct hit *hit = vec_find_or_add(
		&build->hits, &build->hit_positions, hash_combine(frame->key, callee),
		(struct hit){
			.dso = frame->dso
				       ?: find_binary(build->annotator, &frame->location.library),
			.offset = frame->location.offset,
			.file = copy_sanitized(&annotation->arena, info->file),
			.line = info->line,
			.site = site,
			.weight.callee = callee});

	annotation->name = annotation->name ?: arena_strdup(&annotation->arena, info->name);
	build->is_script = frame->location.kind == CODE_SCRIPT;
	build->script.pid = group->labels->pid;
	build->script.runtime = group->runtime ?: build->script.runtime;
	build->latest_time = group->time;
	build->has_library_file |= frame->location.library.path != NULL;
	hit->total += weight;
	hit->self += is_leaf ? weight : 0;
}

static void scale_hits(struct annotation_build *build, const struct profile *profile)
{
	struct annotation *annotation = build->annotation;
	const struct query *query = build->query;
	wide_weight sum = 0;

	vec_each(hit, &build->hits)
		sum += hit->total;

	uint32_t exponent = weight_exponent(sum);

	vec_each(hit, &build->hits) {
		hit->weight.self = scale_weight(hit->self, exponent);
		hit->weight.total = scale_weight(hit->total, exponent);
		annotation->self += hit->weight.self;
		annotation->total += hit->weight.total;
	}
	annotation->exponent =
		exponent + weighed_event(query, profile_event(profile, query->event)).exponent;
}

static void visit_sample(void *context, const struct sample_group *group)
{
	struct annotation_build *build = context;

	for (uint32_t depth = group->frame_count; depth-- > 0;)
		for (uint32_t site = group->frames[depth].location.site_count; site-- > 0;)
			if (group->frames[depth].functions[site] == build->annotation->function)
				return add_hit(build, group, depth, site);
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

static void warn(struct annotation_build *build, const char *text)
{
	if (text && !strstr(buffer_text(&build->warning), text))
		buffer_printf(&build->warning, "%s%s", build->warning.size ? "; " : "", text);
}

static struct annotated_line *line_at(struct annotation_build *build, const char *file,
				      uint32_t number)
{
	return vec_find_or_add(
		&build->annotation->lines, &build->line_positions, hash_text(number, file),
		(struct annotated_line){arena_strdup(&build->annotation->arena, file), number});
}

static bool listing_contains(const struct listing *listing, const struct hit *hit)
{
	return listing->dso == hit->dso && hit->offset >= listing->start &&
	       hit->offset < listing->end;
}

/* A saved profile may have another name for the code: that of an older release, for example. */
static const char *present_name(const struct code_name *code, const struct hit *hit,
				const char *sampled)
{
	for (size_t i = 0; i < code->site_count; i++)
		if (same_text(code->sites[i].name, sampled))
			return sampled;
	return hit->site < code->site_count ? code->sites[hit->site].name : sampled;
}

static const struct listing *create_listing(struct annotation_build *build, const struct hit *hit)
{
	struct annotator *annotator = build->annotator;
	struct code_name name;

	symbolizer_name(build->symbolizer, hit->dso, hit->offset, &name);
	build->annotation->provisional |= name.provisional;
	if (hit->offset < name.start || hit->offset >= name.end) {
		warn(build, "no symbol or unwind entry says where this code begins and ends");
		return NULL;
	}

	autofree char *function = xstrdup(present_name(&name, hit, build->annotation->name));

	vec_push(&annotator->listings,
		 listing_create(build->symbolizer, hit->dso, name.start, name.end, function));
	return vec_last(&annotator->listings);
}

static const struct listing *listing_for(struct annotation_build *build, const struct hit *hit)
{
	const struct dso_identity *identity = dso_identity(hit->dso);

	vec_each(listing, &build->annotator->listings)
		if (listing_contains(*listing, hit))
			return *listing;
	if (identity->kind != DSO_FILE || identity->missing)
		return create_listing(build, hit);
	if (map_get(&build->closed_dsos, (uintptr_t)hit->dso))
		return NULL;

	struct error *error = error_context(dso_reopen_files(hit->dso), "no instructions");

	if (error) {
		warn(build, error->message);
		error_destroy(error);
		map_put(&build->closed_dsos, (uintptr_t)hit->dso, true);
		return NULL;
	}

	const struct listing *listing = create_listing(build, hit);

	symbolizer_drop_files(build->symbolizer, hit->dso);
	return listing;
}

static void copy_instruction(struct annotation_build *build,
			     struct annotated_instruction instruction)
{
	struct arena *arena = &build->annotation->arena;

	instruction.code.mnemonic = arena_strdup(arena, instruction.code.mnemonic);
	instruction.code.operands = arena_strdup(arena, instruction.code.operands);
	instruction.library = text_sanitize(arena_strdup(arena, instruction.library));
	instruction.target_name = arena_strdup(arena, instruction.target_name);
	if (instruction.file)
		instruction.file = line_at(build, instruction.file, instruction.line)->file;
	vec_push(&build->annotation->instructions, instruction);
}

static void add_listing(struct annotation_build *build, const struct listing *listing)
{
	struct annotation *annotation = build->annotation;
	size_t first = annotation->instructions.count;

	warn(build, listing->problem);
	annotation->provisional |= listing->provisional;
	vec_each(instruction, &listing->instructions)
		copy_instruction(build, *instruction);
	vec_each(hit, &build->hits) {
		const struct annotated_instruction *listed = listing->instructions.items;
		size_t next = count_leading(at, listing->instructions.count,
					    listed[at].code.offset <= hit->offset);

		if (next && listing_contains(listing, hit) &&
		    hit->offset - listed[next - 1].code.offset < listed[next - 1].code.size)
			add_weight(&annotation->instructions.items[first + next - 1].weight,
				   &hit->weight);
	}
}

static void add_instructions(struct annotation_build *build)
{
	const struct listing *added[LISTINGS_MAX];
	size_t count = 0;

	vec_each(hit, &build->hits) {
		bool is_added = !hit->dso || !hit->offset;

		for (size_t i = 0; i < count; i++)
			is_added |= listing_contains(added[i], hit);
		if (!is_added && count == LISTINGS_MAX)
			return warn(build,
				    "it is inlined in many places: only the hottest have their "
				    "instructions shown");
		if (!is_added && (added[count] = listing_for(build, hit)))
			add_listing(build, added[count++]);
	}
}

static void add_lines(struct annotation_build *build)
{
	struct annotation *annotation = build->annotation;
	struct dso *dso = build->hits.items[0].dso;

	vec_each(hit, &build->hits)
		if (hit->file && hit->line)
			add_weight(&line_at(build, hit->file, hit->line)->weight, &hit->weight);

	struct error *error =
		listing_add_source(dso, build->is_script ? &build->script : NULL, annotation);

	warn(build, error ? error->message : NULL);
	error_destroy(error);
	if (annotation->lines.count)
		return;
	if (build->is_script && annotation->name[0] == '[')
		warn(build, "no source: this frame stands for no function of the script");
	else if (build->is_script)
		warn(build, "the profile has no line numbers for this function");
	else if (annotation->provisional)
		warn(build, "reading debug information for the source lines");
	else if (!build->has_library_file)
		warn(build, "the profile has only this function's name, with no lines and no "
			    "binary; 'stacktop record' saves both");
	else if (!dso)
		warn(build, "no lines, and the binary is not here: give a copy with --symfs DIR");
	else if (dso_identity(dso)->kind == DSO_FILE)
		warn(build, "no source lines: build with -g, or install the debug symbols");
}

struct annotation *annotator_run(struct annotator *annotator, struct profile *profile,
				 const struct query *query, function_id function)
{
	struct annotation *annotation = xnew(struct annotation);
	struct annotation_build build = {annotator, profile_symbolizer(profile), annotation, query};
	struct query one_event = *query;
	uint64_t started = profile_facts(profile)->started;

	drop_listings(annotator, annotator->function == function);
	annotation->function = annotator->function = function;
	one_event.other_events = false;
	one_event.folding.collapse_recursion = false;
	profile_each_sample(profile, &one_event, visit_sample, &build);
	build.script.symfs = annotator->symfs;
	build.script.run_started = (time_t)(started / SECOND);
	build.script.sampled = (time_t)((started + build.latest_time) / SECOND);
	if (build.hits.count) {
		scale_hits(&build, profile);
		vec_sort(&build.hits, heavier_hit);
		if (ends_with(annotation->name, " [" SHARED_LABEL "]"))
			warn(&build, "identical functions share this code, and the lines may be "
				     "those of any");
		if (build.symbolizer)
			add_instructions(&build);
		add_lines(&build);
	} else {
		warn(&build, "the function has no samples in this window");
	}
	if (build.warning.size)
		annotation->warning =
			text_sanitize(arena_strdup(&annotation->arena, build.warning.data));
	vec_free(&build.hits);
	map_free(&build.hit_positions);
	map_free(&build.line_positions);
	map_free(&build.closed_dsos);
	buffer_free(&build.warning);
	return annotation;
}
