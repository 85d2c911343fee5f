#include "core/profile/query/selection.h"

#include "core/model/sql_mask.h"
#include "core/profile/query/grouping.h"
#include "core/profile/query/idle_threads.h"
#include "core/profile/store/fold.h"

/* Which filters a function matches. A stack has the flags of all of its functions. */
enum {
	MATCH_COMPUTED = 1,
	MATCH_DSO = 2,
	MATCH_FOCUS = 4,
	MATCH_THROUGH = 8,
	MATCH_FILTER = 16,
	MATCH_IGNORE = 32,
	MATCH_WAKER_MARK = 64,
};

static struct pattern *optional_pattern(const struct profile *profile, const char *text)
{
	return text ? pattern_report_to(pattern_create(text), profile_notices(profile)) : NULL;
}

bool has_wait_event(const struct dataset *dataset)
{
	vec_each(event, &dataset->events)
		if (is_wait_event(event))
			return true;
	return false;
}

/* Filters see what is shown. Listed wakers have no rows of their own, so only --focus sees them. */
static uint8_t flags_of_wakers(const struct profile *profile, const struct query *query)
{
	if (query_stacks_have_wakers(query) || !has_wait_event(&profile->sampled))
		return UINT8_MAX;
	return query->wakers ? MATCH_FOCUS : 0;
}

static bool filters_stacks(const struct selection *selection)
{
	return selection->needed || selection->ignore || selection->query->ignored.count;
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
		.ignore = optional_pattern(profile, query->ignore),
		.dataset = &profile->sampled,
		.of_wakers = flags_of_wakers(profile, query),
		.needed = (query->dso ? MATCH_DSO : 0) | (query->focus ? MATCH_FOCUS : 0) |
			  (query->filter ? MATCH_FILTER : 0) | (query->through ? MATCH_THROUGH : 0),
	};
	if (filters_stacks(selection))
		vec_extend(&selection->of_stack, profile->tables.stacks.count);
}

void selection_free(struct selection *selection)
{
	pattern_destroy(selection->comm);
	pattern_destroy(selection->label_value);
	pattern_destroy(selection->dso);
	pattern_destroy(selection->focus);
	pattern_destroy(selection->filter);
	pattern_destroy(selection->ignore);
	map_free(&selection->idle);
	vec_free(&selection->of_stack);
	vec_free(&selection->of_function);
	vec_free(&selection->path);
}

bool profile_has_label(const struct profile *profile, const char *key)
{
	struct figure digits;

	vec_each(labels, &profile->tables.labels)
		if (recorded_label_value(labels, key, &digits))
			return true;
	return false;
}

void selection_find_idle(struct selection *selection, struct span span)
{
	map_free(&selection->idle);
	find_idle_threads(&selection->profile->tables, selection->dataset, span, &selection->idle);
}

struct length_verdict judge_sample(const struct selection *selection, const struct labels *labels)
{
	if (selection->query->no_idle && is_idle_thread(selection, labels))
		return (struct length_verdict){false};
	return judge_length(selection->dataset, labels, selection->query->longer_than);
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

/* Either form matches, so that a picked text stays selected when masking is switched on or off. */
static bool allows_label_value(const struct selection *selection, const struct labels *labels)
{
	struct figure digits;

	if (!selection->label_value)
		return true;

	const char *value = label_value(labels->list, selection->query->label, &digits);
	autofree char *masked = value ? sql_mask(xstrdup(value)) : NULL;

	return allows_text(selection->label_value, value) ||
	       allows_text(selection->label_value, masked);
}

static bool allows_cmdline(const struct selection *selection, const struct labels *labels)
{
	const struct identity *latest =
		latest_identity(&selection->profile->tables.identities, labels->identity);

	return selection->query->comm_or_cmdline && latest &&
	       allows_text(selection->comm, latest->cmdline);
}

bool selects_labels(const struct selection *selection, const struct labels *labels, bool ignore_ids)
{
	const struct query *query = selection->query;

	if (!ignore_ids && !(allows_id(query->pids.items, query->pids.count, labels->pid) &&
			     allows_id(query->tids.items, query->tids.count, labels->tid)))
		return false;
	return (allows_text(selection->comm, labels->comm) ||
		allows_text(selection->comm, labels->process) ||
		allows_cmdline(selection, labels)) &&
	       allows_label_value(selection, labels);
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
	if (selection->ignore && allows_function(selection->ignore, function))
		*flags |= MATCH_IGNORE;
	vec_each(id, &selection->query->ignored)
		*flags |= *id == function->id ? MATCH_IGNORE : 0;
	if (starts_waker_part(function->name))
		*flags |= MATCH_WAKER_MARK;
	return *flags;
}

bool selects_stack(struct selection *selection, uint32_t stack, bool through_root)
{
	const struct stack *stacks = selection->profile->tables.stacks.items;
	uint8_t needed = selection->needed & (through_root ? ~MATCH_THROUGH : ~0);
	uint8_t *flags = selection->of_stack.items;

	if (!filters_stacks(selection))
		return true;
	for (uint32_t at = stack; at && !flags[at]; at = stacks[at].parent)
		vec_push(&selection->path, at);
	while (selection->path.count) {
		uint32_t at = selection->path.items[--selection->path.count];
		const struct frame *frame = named_frame(selection->profile, stacks[at].frame);
		uint8_t outer = flags[stacks[at].parent], own = 0;

		for (uint32_t i = 0; i < frame->site_count; i++)
			own |= function_flags(selection, frame->sites[i].function);
		if ((outer | own) & MATCH_WAKER_MARK)
			own &= selection->of_wakers | MATCH_COMPUTED | MATCH_WAKER_MARK;
		flags[at] = outer | own;
	}
	return (flags[stack] & (needed | MATCH_IGNORE)) == needed;
}
