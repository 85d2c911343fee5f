#include "core/profile/query/visit.h"

#include "core/profile/query/grouping.h"
#include "core/profile/query/wait_stacks.h"
#include "core/profile/query/weighing.h"

typedef VEC(struct sampled_frame) frame_list;

/* In place of a stack's content: show only the non-inlined function, even if that is hidden. */
#define FORCE_OUTER STACK_CONTENTS

struct visit {
	struct profile *profile;
	struct selection selection;
	struct folded_tree *folded;
	struct map shown_frames; /* by frame id: the frame without its hidden sites */
	struct arena arena;
	VEC(uint32_t) path; /* the current stack, and then its callers' stacks */
	frame_list frames;
	struct labels labels; /* `joined` counts only the frames that are shown */
	struct buffer masked; /* its list, with literals masked or without a command line */
};

static void visit_free(struct visit *visit)
{
	selection_free(&visit->selection);
	map_free(&visit->shown_frames);
	arena_free(&visit->arena);
	vec_free(&visit->path);
	vec_free(&visit->frames);
	buffer_free(&visit->masked);
}

static const struct sampled_frame *show_frame(struct visit *visit, uint32_t id,
					      enum stack_content content)
{
	struct sampled_frame *shown = map_get_pointer(&visit->shown_frames, pair_key(content, id));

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
		if (content == FORCE_OUTER ? i > 0
					   : folds_away(visit->folded, &frame->sites[i], content))
			continue;
		functions[kept] = tables->functions.items[frame->sites[i].function].id;
		sites[kept++] = sites[i];
	}
	shown->location.site_count = kept;
	shown->key = location_hash(&shown->location);
	shown->dso = frame->dso;
	shown->functions = functions;
	map_put_pointer(&visit->shown_frames, pair_key(content, id), shown);
	return shown;
}

/* Steps through the folded tree, as a snapshot does, and keeps the sites on the current path. */
static void collapse_recursion(struct visit *visit)
{
	autovec frame_list all = visit->frames;
	frame_list kept = {0};
	uint32_t node = 0;

	vec_each(frame, &all) {
		for (uint32_t i = 0; i < frame->location.site_count; i++) {
			struct site site = {map_get(&visit->profile->tables.function_numbers,
						    frame->functions[i]),
					    .inlined = frame->location.sites[i].inlined};
			uint32_t caller = node;

			node = fold_call(visit->folded, caller, &site);

			const struct folded_node *nodes = visit->folded->nodes.items;
			bool starts_frame = i == 0 || caller != nodes[node].parent;

			for (; kept.count && caller != nodes[node].parent;
			     caller = nodes[caller].parent)
				if (--vec_last(&kept).location.site_count == 0)
					kept.count--;
			if (starts_frame) {
				vec_push(&kept, *frame);
				vec_last(&kept).functions += i;
				vec_last(&kept).location.sites += i;
				vec_last(&kept).location.site_count = 0;
			}
			vec_last(&kept).location.site_count++;
		}
	}
	vec_each(frame, &kept)
		frame->key = location_hash(&frame->location);
	visit->frames = kept;
}

/* The file of the native frame that the outermost script frame is in. */
static struct dso *find_runtime(const struct visit *visit)
{
	const struct tables *tables = &visit->profile->tables;
	struct dso *runtime = NULL;

	for (size_t at = visit->path.count; at-- > 0;) {
		uint32_t frame = tables->stacks.items[visit->path.items[at]].frame;
		struct dso *dso = tables->frames.items[frame].dso;

		if (is_script_frame(tables, frame))
			break;
		if (dso && dso_identity(dso)->kind == DSO_FILE)
			runtime = dso;
	}
	return runtime;
}

static void list_frames(struct visit *visit, uint32_t stack, struct sample_group *group)
{
	const struct stack *stacks = visit->profile->tables.stacks.items;
	enum stack_content content = stack_content(visit->folded, stack);

	visit->labels = *group->labels;
	visit->path.count = visit->frames.count = 0;
	for (uint32_t at = stack; at; at = stacks[at].parent)
		vec_push(&visit->path, at);
	for (uint32_t depth = 1; depth <= visit->path.count; depth++) {
		uint32_t at = visit->path.items[visit->path.count - depth];
		const struct sampled_frame *frame = show_frame(visit, stacks[at].frame, content);

		if (frame->location.site_count && !folds_as_unnamed(&visit->folded->unnamed, at))
			vec_push(&visit->frames, *frame);
		else if (depth <= group->labels->joined)
			visit->labels.joined--;
	}

	uint32_t last = visit->frames.count ? 0 : fold_last_frame(visit->folded, stack);

	if (last)
		vec_push(&visit->frames, *show_frame(visit, last, FORCE_OUTER));
	if (visit->folded->folding.collapse_recursion)
		collapse_recursion(visit);
	group->runtime = content != STACK_NATIVE ? find_runtime(visit) : NULL;
	group->labels = &visit->labels;
	group->frames = visit->frames.items;
	group->frame_count = (uint32_t)visit->frames.count;
}

static void mask_labels(struct visit *visit)
{
	struct label_list rest = visit->labels.list;
	const struct query *query = visit->selection.query;
	autofree char *text = shown_label_value(query, LABEL_KEY_CAPTURE, &visit->labels);

	buffer_clear(&visit->masked);
	for (struct label label; label_next(&rest, &label);) {
		if (same_text(label.key, LABEL_KEY_CAPTURE))
			label.text = text;
		if (!query->no_cmdline || !is_cmdline_key(label.key))
			label_add(&visit->masked, &label);
	}
	visit->labels.list = label_list_in(&visit->masked);
}

static uint64_t holder_key_of(const struct tables *tables, const struct entry *entry)
{
	uint64_t hash = labels_hash(&tables->labels.items[entry->labels]);

	for (uint32_t at = entry->stack; at; at = tables->stacks.items[at].parent) {
		const struct frame *frame = &tables->frames.items[tables->stacks.items[at].frame];

		hash = hash_combine(hash, frame->dso ? (uintptr_t)frame->dso : frame->names_hash);
		hash = hash_combine(hash, frame->offset);
	}
	return hash;
}

/* False if the query drops the entry. */
static bool make_group(struct visit *visit, const struct entry *entry, struct sample_group *group)
{
	const struct query *query = visit->selection.query;
	const struct labels *labels = group->labels;

	if (!query_has_event(query, labels->event))
		return false;

	struct length_verdict verdict = judge_sample(&visit->selection, labels);
	uint32_t stack = entry->stack;

	if (!verdict.is_kept || !selects_labels(&visit->selection, labels, false) ||
	    !selects_stack(&visit->selection, stack, is_under_root(query, labels, query->through)))
		return false;
	if (verdict.each)
		group->weight = scale_weight((wide_weight)verdict.each * entry->samples, 0);
	if (!query_stacks_have_wakers(query) && wait_kind_of(labels) != NOT_A_WAIT)
		stack = wait_parts_of(&visit->profile->tables, stack).waiter;
	if (is_gauge_entry(visit->profile, &visit->profile->sampled, entry))
		group->holder_key = holder_key_of(&visit->profile->tables, entry);
	list_frames(visit, stack, group);
	if (query->masks_literals || query->no_cmdline)
		mask_labels(visit);
	return true;
}

static void visit_history(struct profile *profile, const struct query *query,
			  const struct history *history, sample_visitor *visitor, void *context)
{
	cleanup(visit_free) struct visit visit = {.profile = profile};
	struct span span = window_span(profile, &query->window, history);

	visit.folded = folded_tree_for(profile, &query->folding, query->dso);
	selection_init(&visit.selection, profile, query);
	if (query->no_idle)
		selection_find_idle(&visit.selection, span);
	for (const struct slice *slice = span.first; slice != span.end; slice++) {
		vec_each(entry, &slice->entries) {
			const struct labels *labels = &profile->tables.labels.items[entry->labels];
			struct sample_group group = {slice->start, labels, entry->samples,
						     entry->weight};

			if (make_group(&visit, entry, &group))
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
	visit_history(profile, query, &profile->newest.sums, visit, context);
}

void profile_each_new_charge(struct profile *profile, const struct query *query,
			     sample_visitor *visit, void *context)
{
	visit_history(profile, query, &profile->newest.charges, visit, context);
}

void profile_each_new_release(struct profile *profile, const struct query *query,
			      sample_visitor *visit, void *context)
{
	visit_history(profile, query, &profile->newest.releases, visit, context);
}

bool profile_gauges_changed(const struct profile *profile)
{
	return profile->newest.charges.entry_count || profile->newest.releases.entry_count;
}
