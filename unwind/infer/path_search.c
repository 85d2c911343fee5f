#include "unwind/infer/path_search.h"

#define PENDING_MAX 256
#define PROBE_LOOP_MAX 32
#define POP_DISTANCE_MAX 8 /* instructions */

/* A call may never return, and the code after it is then unrelated. */
#define CALL_COST 1
#define DOUBT_COST 64
#define UNPOPPED_COST 4096 /* for one that seems to leave its arguments on the stack */

/* Compilers move such calls away from their functions, next to those of others. */
#define COLD_DISTANCE (4 * KIB)

static size_t path_size(const struct path *path)
{
	return offsetof(struct path, state.stores) +
	       path->state.store_count * sizeof(struct stored_value);
}

static struct path *add_pending(struct path_search *search, const struct path *from, uint64_t pc)
{
	if (!pc || map_get(&search->visited, pc))
		return NULL;
	if (search->pending.count == PENDING_MAX) {
		search->is_incomplete = true;
		return NULL;
	}

	struct path *path = xmemdup(from, path_size(from));

	path->pc = pc;
	vec_push(&search->pending, path);
	return path;
}

static void add_doubtful(struct path_search *search, const struct path *from, uint64_t pc)
{
	struct path *path = add_pending(search, from, pc);

	if (path) {
		path->cost += DOUBT_COST;
		path->is_doubtful = true;
	}
}

/* A return is most often at a function's end, so with no goal the highest address is nearest. */
static uint64_t distance_left(const struct path_search *search, const struct path *path)
{
	return search->goal - search->is_goal_return - path->pc;
}

static bool is_better(const struct path_search *search, const struct path *a, const struct path *b)
{
	if (a->cost != b->cost)
		return a->cost < b->cost;
	return distance_left(search, a) < distance_left(search, b);
}

static void take_best(struct path_search *search, struct path *path)
{
	struct path **best = search->pending.items;

	vec_each(each, &search->pending)
		best = is_better(search, *each, *best) ? each : best;
	memcpy(path, *best, path_size(*best));
	free(*best);
	*best = search->pending.items[--search->pending.count];
}

static void note_call(struct path *path, uint64_t target)
{
	const struct value *sp = &path->state.regs[ARCH_SP];

	if (path->call_count && value_equals(&path->calls[path->call_count - 1].sp, sp))
		path->call_count--;
	if (path->call_count == PATH_CALLS_MAX)
		memmove(path->calls, path->calls + 1, --path->call_count * sizeof(*path->calls));
	path->calls[path->call_count++] = (struct passed_call){*sp, target};
}

/* Whether sp is lower than at the path's last call, or else at its start. */
static bool has_pushed(const struct path *path)
{
	struct value before = path->call_count ? path->calls[path->call_count - 1].sp
					       : value_of_register(ARCH_SP);
	int32_t change;

	return value_distance(&path->state.regs[ARCH_SP], &before, &change) && change < 0;
}

static int64_t sp_change(const struct effects *effects)
{
	int64_t change = 0;

	for (unsigned i = 0; i < effects->count; i++)
		if (effects->list[i].kind == EFFECT_ADD && effects->list[i].reg == ARCH_SP)
			change += effects->list[i].offset;
	return change;
}

static bool pops_soon(struct code_source *source, uint64_t pc)
{
	for (int count = 0; count < POP_DISTANCE_MAX; count++) {
		struct effects effects = effects_at(source, pc);

		if (!effects.size || effects.is_padding || effects.flow != FLOW_NEXT)
			break;
		if (sp_change(&effects))
			return sp_change(&effects) > 0;
		pc += effects.size;
	}
	return false;
}

static bool is_misaligned_for_call(const struct path *path)
{
	const struct value *sp = &path->state.regs[ARCH_SP];

	return sp->base == ARCH_SP && !sp->loads &&
	       ((uint32_t)sp->offsets[0] - RETURN_ADDRESS_SIZE) % STACK_POINTER_ALIGNMENT;
}

/*
 * Returns whether the call is the goal.
 *
 * Code that restores sp from a register after a call knows that the callee keeps that register. So
 * only a search from the entry, which has no such evidence, forgets those that the ABI does not
 * keep.
 */
static bool pass_call(struct path_search *search, struct path *path, uint64_t target)
{
	if (search->needs_aligned_calls && is_misaligned_for_call(path))
		return false;
	for (unsigned reg = 0; search->goal && reg < ARCH_REG_COUNT; reg++)
		if (reg != ARCH_SP && !(ARCH_CALLEE_SAVED >> reg & 1))
			machine_clobber(&path->state, reg);
	machine_clobber(&path->state, ARCH_RETURN_COLUMN);
	if (!search->goal)
		path->cost += has_pushed(path) && !pops_soon(search->source, path->pc)
				      ? UNPOPPED_COST
				      : CALL_COST;
	note_call(path, target);
	path->has_popped = false;
	if (search->goal && path->pc == search->goal)
		return true;
	if (path->is_far || effects_at(search->source, path->pc).is_padding)
		add_doubtful(search, path, path->pc);
	else
		add_pending(search, path, path->pc);
	return false;
}

static void take_jump(struct path_search *search, const struct path *path, uint64_t target)
{
	if (!search->source->read(search->source, target).at) {
		search->left_to = search->left_to ?: target;
		return;
	}

	struct path *taken = add_pending(search, path, target);

	if (taken && target - path->pc + COLD_DISTANCE > 2 * COLD_DISTANCE)
		taken->is_far = target < search->start;
}

/* Whether the short loop from `start` to `end` moves sp, as one that probes a large frame does. */
static bool loop_moves_sp(struct code_source *source, uint64_t start, uint64_t end)
{
	int64_t moved = 0;

	while (end - start - 1 < PROBE_LOOP_MAX) {
		struct effects effects = effects_at(source, start);

		start += effects.size;
		if (!effects.size || (effects.flow != FLOW_NEXT && start != end))
			return false;
		moved += sp_change(&effects);
	}
	return moved;
}

static void pass_branch(struct path_search *search, struct path *path, uint64_t target)
{
	if (loop_moves_sp(search->source, target, path->pc))
		machine_clobber(&path->state, ARCH_SP);
	take_jump(search, path, target);
	add_pending(search, path, path->pc);
}

/* A switch's table is not read. Its cases follow the jump, and start with the same frame. */
static void pass_table_jump(struct path_search *search, const struct path *path)
{
	add_doubtful(search, path, path->pc);
	if (search->goal && !search->at_table_jump)
		search->at_table_jump = xmemdup(path, path_size(path));
}

static void apply(struct path *path, const struct effects *effects)
{
	struct value before = path->state.regs[ARCH_SP];
	int32_t change;

	machine_apply(&path->state, effects);
	if (!value_distance(&path->state.regs[ARCH_SP], &before, &change))
		path->has_popped = path->state.regs[ARCH_SP].base < BASE_UNKNOWN;
	else if (change)
		path->has_popped = change > 0;
}

/* Handles the instruction that ends a block. The path is already past it. */
static enum path_end end_block(struct path_search *search, struct path *path,
			       const struct effects *effects)
{
	if (search->at_table_jump && effects->flow != FLOW_BRANCH && effects->flow != FLOW_CALL &&
	    path->pc <= search->goal)
		add_doubtful(search, search->at_table_jump, path->pc);

	switch (effects->flow) {
	case FLOW_BRANCH:
		pass_branch(search, path, effects->target);
		break;
	case FLOW_JUMP:
		take_jump(search, path, effects->target);
		break;
	case FLOW_CALL:
		return pass_call(search, path, effects->target) ? PATH_GOAL : PATH_NONE;
	case FLOW_RETURN:
		return PATH_RETURN;
	case FLOW_TAIL_CALL:
		machine_return(&path->state);
		search->is_incomplete = true;
		return PATH_TAIL_CALL;
	case FLOW_TABLE_JUMP:
	case FLOW_INDIRECT:
		search->is_incomplete = true;
		if (!path->has_popped)
			pass_table_jump(search, path);
		return effects->flow == FLOW_INDIRECT || path->has_popped ? PATH_INDIRECT
									  : PATH_NONE;
	case FLOW_NEXT:
	case FLOW_TRAP:
		break;
	}
	return PATH_NONE;
}

static enum path_end run_block(struct path_search *search, struct path *path)
{
	struct code code = {0};

	map_put(&search->visited, path->pc, true);
	for (; search->budget; search->budget--) {
		if (path->pc == search->goal && !search->is_goal_return)
			return PATH_GOAL;
		if (code.after < ARCH_INSTRUCTION_MAX)
			code = search->source->read(search->source, path->pc);

		struct effects effects = code.at ? arch_effects(&code) : (struct effects){0};

		if (!effects.size)
			break;
		apply(path, &effects);
		path->last = path->pc;
		path->pc += effects.size;
		if (effects.flow != FLOW_NEXT) {
			search->budget--;
			return end_block(search, path, &effects);
		}
		code = (struct code){code.at + effects.size, code.before + effects.size,
				     code.after - effects.size, path->pc};
	}
	search->is_incomplete = true;
	return PATH_NONE;
}

void path_search_start(struct path_search *search, uint64_t pc, bool follows_call)
{
	struct path path = {.pc = pc};

	search->start = pc;
	machine_init(&path.state);
	if (follows_call) {
		struct code code = search->source->read(search->source, pc);
		uint64_t target = 0;

		if (code.at)
			arch_follows_call(&code, &target);
		pass_call(search, &path, target);
	} else {
		add_pending(search, &path, pc);
	}
}

enum path_end path_search_next(struct path_search *search, struct path *path)
{
	enum path_end end = PATH_NONE;

	while (end == PATH_NONE && search->pending.count) {
		take_best(search, path);
		if (!map_get(&search->visited, path->pc))
			end = run_block(search, path);
	}
	return end;
}

void path_search_free(struct path_search *search)
{
	vec_each(path, &search->pending)
		free(*path);
	vec_free(&search->pending);
	map_free(&search->visited);
	free(take(search->at_table_jump));
}
