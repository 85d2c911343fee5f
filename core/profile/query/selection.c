#include "core/profile/query/selection.h"

/* Which filters a function matches. A stack has the flags of all of its functions. */
enum {
	MATCH_COMPUTED = 1,
	MATCH_DSO = 2,
	MATCH_FOCUS = 4,
	MATCH_THROUGH = 8,
	MATCH_FILTER = 16,
};

static struct pattern *optional_pattern(const struct profile *profile, const char *text)
{
	return text ? pattern_report_to(pattern_create(text), profile_notices(profile)) : NULL;
}

void selection_init(struct selection *selection, struct profile *profile, const struct query *query)
{
	*selection = (struct selection){
		.profile = profile,
		.query = query,
		.comm = optional_pattern(profile, query->comm),
		.label_value = optional_pattern(profile, query->label_value),
		.dso = optional_pattern(profile, query->dso),
		.focus = optional_pattern(profile, query->focus),
		.filter = optional_pattern(profile, query->filter),
		.needed = (query->dso ? MATCH_DSO : 0) | (query->focus ? MATCH_FOCUS : 0) |
			  (query->filter ? MATCH_FILTER : 0) | (query->through ? MATCH_THROUGH : 0),
	};
	if (selection->needed)
		vec_extend(&selection->of_stack, profile->tables.stacks.count);
}

void selection_free(struct selection *selection)
{
	pattern_destroy(selection->comm);
	pattern_destroy(selection->label_value);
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

static bool allows_function(const struct pattern *pattern, const struct known_function *function)
{
	return !pattern || pattern_matches_name(pattern, function->name, function->aliases);
}

bool selects_labels(const struct selection *selection, const struct labels *labels, bool ignore_ids)
{
	const struct query *query = selection->query;
	struct figure digits;

	if (!ignore_ids && !(allows_id(query->pids.items, query->pids.count, labels->pid) &&
			     allows_id(query->tids.items, query->tids.count, labels->tid)))
		return false;
	return (allows_text(selection->comm, labels->comm) ||
		allows_text(selection->comm, labels->process)) &&

	       (!selection->label_value ||
		allows_text(selection->label_value,
			    label_value(labels->list, query->label, &digits)));
}

static uint8_t function_flags(struct selection *selection, uint32_t number)
{
	const struct tables *tables = &selection->profile->tables;
	const struct known_function *function = &tables->functions.items[number];

	vec_extend(&selection->of_function, tables->functions.count);

	uint8_t *flags = &selection->of_function.items[number];

	if (*flags)
		return *flags;

	const struct library_info *library = &tables->libraries.items[function->library];
	const char *identity = library_identity(library, function->kind);

	*flags = MATCH_COMPUTED;
	if (allows_text(selection->dso,
			query_dso_subject(selection->query, library->name, identity)))
		*flags |= MATCH_DSO;
	if (allows_function(selection->focus, function))
		*flags |= MATCH_FOCUS;
	if (allows_function(selection->filter, function))
		*flags |= MATCH_FILTER;
	if (function->id == selection->query->through)
		*flags |= MATCH_THROUGH;
	return *flags;
}

bool selects_stack(struct selection *selection, uint32_t stack, bool through_root)
{
	const struct stack *stacks = selection->profile->tables.stacks.items;
	uint8_t needed = selection->needed & (through_root ? ~MATCH_THROUGH : ~0);
	uint8_t *flags = selection->of_stack.items;

	if (!needed)
		return true;
	for (uint32_t at = stack; at && !flags[at]; at = stacks[at].parent)
		vec_push(&selection->path, at);
	while (selection->path.count) {
		uint32_t at = selection->path.items[--selection->path.count];
		const struct frame *frame = named_frame(selection->profile, stacks[at].frame);

		flags[at] = flags[stacks[at].parent];
		for (uint32_t i = 0; i < frame->site_count; i++)
			flags[at] |= function_flags(selection, frame->sites[i].function);
	}
	return (flags[stack] & needed) == needed;
}
