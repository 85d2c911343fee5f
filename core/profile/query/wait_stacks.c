#include "core/profile/query/wait_stacks.h"

#include "core/model/sql_mask.h"
#include "core/model/wait.h"

static const char *const c_libraries[] = {"libc.so", "libc-",	"libc.musl", "libpthread",
					  "librt.",  "ld-musl", NULL};

/* The C library calls the program here, and not the other way round. */
static const char *const thread_starts[] = {"start_thread", "clone",	       "__clone",
					    "__libc_start", "libc_start_main", NULL};

/* In a static program, only its name shows that a function is the C library's. */
static const char *const static_helpers[] = {
	"__lll_lock_wait",	     "__lll_lock_wake", "__futex_abstimed_wait", "__syscall_cancel",
	"__internal_syscall_cancel", "__syscall_cp",	"__timedwait",		 NULL};

/* Every wait or wake-up of a kernel thread ends in these. */
static const char *const scheduler[] = {"schedule",	    "__schedule",     "io_schedule",
					"preempt_schedule", "try_to_wake_up", "wake_up_",
					"__wake_up",	    "perf_trace_",    NULL};

enum wait_kind wait_kind_of(const struct labels *labels)
{
	enum thread_state state = thread_state_in(labels->list);

	if (state == THREAD_BLOCKED)
		return wait_reason_in(labels->list) == REASON_PAGE_FAULT ? WAIT_IN_PLACE
									 : WAIT_IN_CALL;
	return state == THREAD_PREEMPTED ? WAIT_IN_PLACE : NOT_A_WAIT;
}

static uint32_t caller_of(const struct tables *tables, uint32_t stack)
{
	return tables->stacks.items[stack].parent;
}

/* "" for code, which need not be named to find that out. */
const char *mark_name(const struct tables *tables, uint32_t stack)
{
	const struct frame *frame = &tables->frames.items[tables->stacks.items[stack].frame];

	if (!stack || frame->dso || !frame->sites)
		return "";

	const char *name = tables->functions.items[frame->sites[0].function].name;

	return *name == '[' ? name : "";
}

struct wait_parts wait_parts_of(const struct tables *tables, uint32_t stack)
{
	uint32_t capture = 0;

	for (uint32_t at = stack; at; at = caller_of(tables, at)) {
		const char *name = mark_name(tables, at);

		if (starts_waker_part(name))
			return (struct wait_parts){caller_of(tables, at), at, capture};
		capture = starts_with(name, CAPTURE_PREFIX) ? at : 0;
	}
	return (struct wait_parts){stack};
}

char *capture_mark_name(const struct selection *selection, uint32_t stack)
{
	const char *name = mark_name(&selection->profile->tables, stack);

	if (!selection->query->masks_literals)
		return xstrdup(name);

	const char *inside = name + strlen(CAPTURE_PREFIX);
	autofree char *text = xstrndup(inside, strlen(inside) - ends_with(inside, "]"));

	return xasprintf(CAPTURE_PREFIX "%s]", sql_mask(text));
}

/* Valid until the next frame is named. The empty stack passes for a mark. */
static const struct known_function *leaf_of(struct profile *profile, uint32_t stack)
{
	static const struct known_function none = {.name = "", .kind = CODE_MARK};

	if (!stack)
		return &none;

	const struct frame *frame = named_frame(profile, profile->tables.stacks.items[stack].frame);

	return &profile->tables.functions.items[frame->sites[0].function];
}

static const char *library_of(const struct profile *profile, const struct known_function *function)
{
	return function->kind == CODE_USER ? profile->tables.libraries.items[function->library].name
					   : "";
}

static bool is_in_c_library(const struct profile *profile, const struct known_function *function)
{
	return starts_with_any(library_of(profile, function), c_libraries);
}

static uint32_t without_scheduler(struct profile *profile, uint32_t stack)
{
	while (leaf_of(profile, caller_of(&profile->tables, stack))->kind == CODE_KERNEL &&
	       starts_with_any(leaf_of(profile, stack)->name, scheduler))
		stack = caller_of(&profile->tables, stack);
	return stack;
}

/* The function of --around stays, since the waits in it are part of its calls' cost. */
static uint32_t outermost_library_call(struct profile *profile, uint32_t stack)
{
	uint32_t call = stack;

	for (uint32_t at = stack; at; at = caller_of(&profile->tables, at)) {
		const struct known_function *function = leaf_of(profile, at);
		uint32_t caller = caller_of(&profile->tables, at);

		if (is_timed_function(profile, function) && is_in_c_library(profile, function))
			return at;
		if (is_in_c_library(profile, function)) {
			if (starts_with_any(function->name, thread_starts))
				break;
			if (!is_unnamed(function->name, library_of(profile, function)))
				call = at;
		} else if (starts_with_any(function->name, static_helpers) &&
			   leaf_of(profile, caller)->kind != CODE_MARK) {
			call = caller;
		} else {
			break;
		}
	}
	return call;
}

/* The outer part of a stack, down to the last function that the program called or ran. */
static uint32_t trim_stack(struct profile *profile, uint32_t stack, enum wait_kind kind)
{
	uint32_t user = stack;

	while (leaf_of(profile, user)->kind == CODE_KERNEL)
		user = caller_of(&profile->tables, user);
	if (leaf_of(profile, user)->kind == CODE_MARK)
		return user == stack ? stack : without_scheduler(profile, stack);
	return kind == WAIT_IN_CALL ? outermost_library_call(profile, user) : user;
}

static uint32_t without_inlined_helpers(const struct folded_tree *tree, uint32_t node)
{
	const struct folded_node *nodes = tree->nodes.items;
	const struct known_function *functions = tree->profile->tables.functions.items;

	while (nodes[node].site.inlined && nodes[node].parent &&
	       is_in_c_library(tree->profile, &functions[nodes[node].site.function]))
		node = nodes[node].parent;
	return node;
}

static uint32_t fold_trimmed(struct folded_tree *tree, uint32_t trimmed, enum wait_kind kind)
{
	uint32_t node = fold_stack(tree, trimmed);

	return kind == WAIT_IN_CALL ? without_inlined_helpers(tree, node) : node;
}

static bool ends_preempted(const struct tables *tables, uint32_t stack)
{
	return same_text(mark_name(tables, stack), PREEMPTED_MARK);
}

uint32_t fold_blocking_call(struct folded_tree *tree, uint32_t stack, enum wait_kind kind,
			    uint32_t shown)
{
	uint32_t waiter = wait_parts_of(&tree->profile->tables, stack).waiter;

	if (ends_preempted(&tree->profile->tables, waiter))
		return shown;
	return fold_trimmed(tree, trim_stack(tree->profile, waiter, kind), kind);
}

static uint32_t fold_waiter(struct folded_tree *tree, struct selection *selection, uint32_t stack,
			    enum wait_kind kind)
{
	const struct tables *tables = &tree->profile->tables;
	bool is_preempted = ends_preempted(tables, stack);
	uint32_t whole = is_preempted ? caller_of(tables, stack) : stack;

	if (selection->query->wait_frames || !whole)
		return fold_stack(tree, stack);

	uint32_t trimmed = trim_stack(tree->profile, whole, kind);

	/* What a filter asked for stays in sight. */
	if (selects_stack(selection, whole, false) && !selects_stack(selection, trimmed, false))
		return fold_stack(tree, stack);
	if (is_preempted)
		return fold_frame(tree, fold_prefix(tree, trimmed, trimmed), stack, STACK_NATIVE);
	return fold_trimmed(tree, trimmed, kind);
}

uint32_t fold_waker(struct folded_tree *tree, const struct query *query, uint32_t caller,
		    uint32_t stack, struct wait_parts parts)
{
	const struct tables *tables = &tree->profile->tables;
	uint32_t last_mark = parts.capture ?: parts.mark;
	enum stack_content content = STACK_NATIVE;
	autovec VEC(uint32_t) path = {0};

	if (!query->wait_frames)
		stack = trim_stack(tree->profile, stack, WAIT_IN_CALL);

	/* A stack's id is higher than its callers'. */
	for (uint32_t at = stack; at > last_mark; at = caller_of(tables, at)) {
		vec_push(&path, at);
		if (is_script_frame(tables, tables->stacks.items[at].frame))
			content = stack_content(tree, stack);
	}
	while (path.count)
		caller = fold_frame(tree, caller, path.items[--path.count], content);
	return query->wait_frames ? caller : without_inlined_helpers(tree, caller);
}

static uint32_t fold_capture(struct folded_tree *tree, const struct selection *selection,
			     uint32_t caller, uint32_t stack)
{
	struct tables *tables = &tree->profile->tables;
	autofree char *name = capture_mark_name(selection, stack);
	uint32_t frame = tables_mark_frame(tables, name);
	const struct site *site = tables->frames.items[frame].sites;

	return folds_away(tree, site, STACK_NATIVE) ? caller : fold_call(tree, caller, site);
}

uint32_t fold_wait(struct folded_tree *tree, struct selection *selection, uint32_t stack,
		   enum wait_kind kind)
{
	const struct query *query = selection->query;

	if (kind == NOT_A_WAIT || query->wait_style == WAITS_AS_RECORDED)
		return fold_stack(tree, stack);

	struct wait_parts parts = wait_parts_of(&tree->profile->tables, stack);
	uint32_t node = fold_waiter(tree, selection, parts.waiter, kind);

	if (!parts.mark || !query_stacks_have_wakers(query))
		return node;
	node = fold_frame(tree, node, parts.mark, STACK_NATIVE);
	if (parts.capture)
		node = fold_capture(tree, selection, node, parts.capture);
	return fold_waker(tree, query, node, stack, parts);
}
