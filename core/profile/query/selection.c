#include "core/profile/query/selection.h"

enum {
	MARK_KNOWN = 1,
	MARK_DSO = 2,
	MARK_FOCUS = 4,
	MARK_THROUGH = 8,
	MARK_FILTER = 16,
};

static struct pattern *optional_pattern(const char *text)
{
	return text ? pattern_create(text) : NULL;
}

void selection_init(struct selection *selection, struct profile *profile, const struct query *query)
{
	*selection = (struct selection){
		.profile = profile,
		.query = query,
		.comm = optional_pattern(query->comm),
		.capture = optional_pattern(query->capture),
		.dso = optional_pattern(query->dso),
		.focus = optional_pattern(query->focus),
		.filter = optional_pattern(query->filter),
		.needed = (query->dso ? MARK_DSO : 0) | (query->focus ? MARK_FOCUS : 0) |
			  (query->filter ? MARK_FILTER : 0) | (query->through ? MARK_THROUGH : 0),
	};
	if (selection->needed)
		vec_extend(&selection->of_stack, profile->tables.stacks.count);
}

void selection_free(struct selection *selection)
{
	pattern_destroy(selection->comm);
	pattern_destroy(selection->capture);
	pattern_destroy(selection->dso);
	pattern_destroy(selection->focus);
	pattern_destroy(selection->filter);
	vec_free(&selection->of_stack);
	vec_free(&selection->of_function);
	vec_free(&selection->path);
}

static bool allows_id(const uint32_t *ids, size_t count, uint32_t id)
{
	for (size_t i = 0; i < count; i++)
		if (ids[i] == id)
			return true;
	return count == 0;
}

static bool allows_text(const struct pattern *pattern, const char *text)
{
	return !pattern || (text && pattern_matches(pattern, text));
}

bool selects_labels(const struct selection *selection, const struct labels *labels, bool ignore_ids)
{
	const struct query *query = selection->query;

	if (!ignore_ids && !(allows_id(query->pids.items, query->pids.count, labels->pid) &&
			     allows_id(query->tids.items, query->tids.count, labels->tid)))
		return false;
	return (allows_text(selection->comm, labels->comm) ||
		allows_text(selection->comm, labels->process)) &&
	       allows_text(selection->capture, labels->capture);
}

static uint8_t function_marks(struct selection *selection, uint32_t number)
{
	const struct tables *tables = &selection->profile->tables;
	const struct known_function *function = &tables->functions.items[number];

	vec_extend(&selection->of_function, tables->functions.count);

	uint8_t *marks = &selection->of_function.items[number];

	if (*marks)
		return *marks;
	*marks = MARK_KNOWN;
	if (selection->dso &&
	    pattern_matches(selection->dso, tables->libraries.items[function->library].name))
		*marks |= MARK_DSO;
	if (selection->focus &&
	    pattern_matches_name(selection->focus, function->name, function->aliases))
		*marks |= MARK_FOCUS;
	if (selection->filter &&
	    pattern_matches_name(selection->filter, function->name, function->aliases))
		*marks |= MARK_FILTER;
	if (function->id == selection->query->through)
		*marks |= MARK_THROUGH;
	return *marks;
}

bool selects_stack(struct selection *selection, uint32_t stack, bool through_root)
{
	const struct stack *stacks = selection->profile->tables.stacks.items;
	uint8_t needed = selection->needed & (through_root ? ~MARK_THROUGH : ~0);
	uint8_t *marks = selection->of_stack.items;

	if (!needed)
		return true;
	for (uint32_t at = stack; at && !marks[at]; at = stacks[at].parent)
		vec_push(&selection->path, at);
	while (selection->path.count) {
		uint32_t at = selection->path.items[--selection->path.count];
		const struct frame *frame = named_frame(selection->profile, stacks[at].frame);

		marks[at] = marks[stacks[at].parent];
		for (uint32_t i = 0; i < frame->site_count; i++)
			marks[at] |= function_marks(selection, frame->sites[i].function);
	}
	return (marks[stack] & needed) == needed;
}
