/* Hands out a query's samples one group at a time, with addresses, names and labels. */
#include "core/profile/query/visit.h"
#include "core/profile/query/grouping.h"
#include "core/profile/query/selection.h"
#include "core/profile/store/fold.h"

struct visit {
	struct profile *profile;
	struct selection selection;
	struct folded_tree *folded;
	struct map shown_frames; /* by frame: what the folding leaves of it */
	struct arena arena;
	VEC(struct sampled_frame) frames;
	struct labels labels; /* with only the joined frames that are shown */
};

static void visit_free(struct visit *visit)
{
	selection_free(&visit->selection);
	map_free(&visit->shown_frames);
	arena_free(&visit->arena);
	vec_free(&visit->frames);
}

/* With `regardless`, the frame is its real function alone, however the query folds. */
static const struct sampled_frame *show_frame(struct visit *visit, uint32_t id, bool regardless)
{
	struct sampled_frame *shown =
		map_get_pointer(&visit->shown_frames, pair_key(regardless, id));

	if (shown)
		return shown;

	const struct tables *tables = &visit->profile->tables;
	const struct frame *frame = named_frame(visit->profile, id);
	struct site_info *sites = arena_alloc(&visit->arena, frame->site_count * sizeof(*sites));
	function_id *functions = arena_alloc(&visit->arena, frame->site_count * sizeof(*functions));
	uint32_t kept = 0;

	shown = arena_alloc(&visit->arena, sizeof(*shown));
	tables_get_names(tables, frame, sites, &shown->location);
	for (uint32_t i = 0; i < frame->site_count; i++) {
		if (regardless ? i > 0 : folds_away(visit->folded, &frame->sites[i]))
			continue;
		functions[kept] = tables->functions.items[frame->sites[i].function].id;
		sites[kept++] = sites[i];
	}
	shown->location.site_count = kept;
	shown->key = location_hash(&shown->location);
	shown->dso = frame->dso;
	shown->functions = functions;
	map_put_pointer(&visit->shown_frames, pair_key(regardless, id), shown);
	return shown;
}

static void keep_sites(struct sampled_frame *frame, uint32_t first, uint32_t end)
{
	if (end - first == frame->location.site_count)
		return;
	frame->location.sites += first;
	frame->functions += first;
	frame->location.site_count = end - first;
	frame->key = location_hash(&frame->location);
}

/* The function's place among the first `count` sites, or `count`. */
static uint32_t find_site(const struct sampled_frame *frame, uint32_t count, function_id function)
{
	uint32_t at = 0;

	while (at < count && frame->functions[at] != function)
		at++;
	return at;
}

/* Cuts the kept frames back to just above a call of the function, if they have one. */
static bool cut_at_call(struct sampled_frame *frames, size_t *kept, function_id function)
{
	for (size_t at = 0; at < *kept; at++) {
		uint32_t site = find_site(&frames[at], frames[at].location.site_count, function);

		if (site < frames[at].location.site_count) {
			keep_sites(&frames[at], 0, site);
			*kept = at + (site > 0);
			return true;
		}
	}
	return false;
}

/* As in a snapshot, a function that is called again takes the place of its earlier call. */
static void collapse_recursion(struct visit *visit)
{
	autovec VEC(struct sampled_frame) kept = {0};

	vec_each(frame, &visit->frames) {
		struct sampled_frame rest = *frame;

		for (uint32_t site = 0; site < rest.location.site_count; site++) {
			function_id function = rest.functions[site];
			uint32_t earlier = find_site(&rest, site, function);

			/* Inlined in itself: the sites above its first call stay. */
			if (earlier && earlier < site) {
				vec_push(&kept, rest);
				keep_sites(&vec_last(&kept), 0, earlier);
			}
			if (earlier < site || cut_at_call(kept.items, &kept.count, function)) {
				keep_sites(&rest, site, rest.location.site_count);
				site = 0;
			}
		}
		vec_push(&kept, rest);
	}
	visit->frames.count = 0;
	vec_each(frame, &kept)
		vec_push(&visit->frames, *frame);
}

static void list_frames(struct visit *visit, uint32_t stack, struct sample_group *group)
{
	const struct stack *stacks = visit->profile->tables.stacks.items;
	uint32_t depth = 0, joined = group->labels->joined;

	for (uint32_t at = stack; at && joined; at = stacks[at].parent)
		depth++;
	visit->labels = *group->labels;
	group->labels = &visit->labels;
	visit->frames.count = 0;
	for (uint32_t at = stack; at; at = stacks[at].parent, depth--) {
		const struct sampled_frame *frame = show_frame(visit, stacks[at].frame, false);

		if (frame->location.site_count)
			vec_push(&visit->frames, *frame);
		else if (joined && depth <= joined)
			visit->labels.joined--;
	}
	if (stack && !visit->frames.count)
		vec_push(&visit->frames, *show_frame(visit, stacks[stack].frame, true));
	for (size_t low = 0, high = visit->frames.count; low + 1 < high; low++) {
		struct sampled_frame outer = visit->frames.items[--high];

		visit->frames.items[high] = visit->frames.items[low];
		visit->frames.items[low] = outer;
	}
	if (visit->folded->folding.collapse_recursion)
		collapse_recursion(visit);

	group->frames = visit->frames.items;
	group->frame_count = (uint32_t)visit->frames.count;
	vec_each(frame, &visit->frames)
		group->stack_key = hash_combine(group->stack_key, frame->key);
}

static void visit_history(struct profile *profile, const struct query *query,
			  const struct history *history, sample_visitor *visitor, void *context)
{
	cleanup(visit_free) struct visit visit = {.profile = profile};
	struct span span = window_span(profile, &query->window, history);

	visit.folded = folded_tree_for(profile, &query->folding);
	selection_init(&visit.selection, profile, query);
	for (const struct slice *slice = span.first; slice != span.end; slice++) {
		vec_each(entry, &slice->entries) {
			const struct labels *labels = &profile->tables.labels.items[entry->labels];
			struct sample_group group = {slice->start, slice->length, labels,
						     entry->samples, entry->weight};

			if (!query_has_event(query, labels->event) ||
			    !selects_labels(&visit.selection, labels, false) ||
			    !selects_stack(&visit.selection, entry->stack,
					   is_under_root(query, labels, query->through)))
				continue;
			list_frames(&visit, entry->stack, &group);
			visitor(context, &group);
		}
	}
}

void profile_each_sample(struct profile *profile, const struct query *query, sample_visitor *visit,
			 void *context)
{
	visit_history(profile, query, &profile->sampled.history, visit, context);
}

void profile_each_new_sample(struct profile *profile, const struct query *query,
			     sample_visitor *visit, void *context)
{
	visit_history(profile, query, &profile->newest, visit, context);
}
