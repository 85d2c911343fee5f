#include "core/profile/store/fold_unnamed.h"

static const char *library_name(const struct tables *tables, const struct known_function *function)
{
	return tables->libraries.items[function->library].name;
}

static struct unnamed_frame judge_frame(const struct tables *tables, const struct frame *frame,
					uint32_t named_caller)
{
	uint32_t number = frame->sites[0].function;
	const struct known_function *function = &tables->functions.items[number];
	const char *library = library_name(tables, function);

	/* A script's frames lie between those of its interpreter. */
	if (function->kind == CODE_SCRIPT)
		return (struct unnamed_frame){named_caller};
	if (function->kind != CODE_USER)
		return (struct unnamed_frame){0};
	if (frame->site_count > 1 || !is_unnamed(function->name, library))
		return (struct unnamed_frame){number};
	if (!named_caller || !*library)
		return (struct unnamed_frame){0};

	const char *callers = library_name(tables, &tables->functions.items[named_caller]);

	/* In folded text a named function has no library, so any may be the right one. */
	if (*callers && !same_text(callers, library))
		return (struct unnamed_frame){0};
	return (struct unnamed_frame){named_caller, .folds = true};
}

/* A parent's id is lower than its children's, so one pass over the new stacks is enough. */
void find_unnamed_frames(struct profile *profile, unnamed_frames *frames)
{
	const struct tables *tables = &profile->tables;
	size_t first = MAX(frames->count, 1);

	vec_extend(frames, tables->stacks.count);
	for (size_t at = first; at < tables->stacks.count; at++) {
		struct stack stack = tables->stacks.items[at];

		frames->items[at] = judge_frame(tables, named_frame(profile, stack.frame),
						frames->items[stack.parent].named);
	}
}
