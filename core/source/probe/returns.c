#include "core/source/probe/returns.h"

#include "core/source/probe/exits.h"

/* Each probe is a descriptor for each CPU, and each of those is slow to close. */
#define PROBES_MAX 64
#define LONGEST_TAIL_CHAIN 4

#define COUNT_INSTEAD "; -e uprobe: counts its calls"

#if defined(__aarch64__) || defined(HAVE_CAPSTONE)
#define UNDECODABLE "its size is unknown, or it has instructions that cannot be decoded"
#else
#define UNDECODABLE "install libcapstone-dev and build again"
#endif

struct planner {
	struct dso *dso;
	VEC(struct function_code) visited;
	struct return_plan *plan;
};

/* Whether the code only forwards calls, like the PLT, which every function in the file shares. */
static bool is_stub(const exit_list *exits)
{
	bool forwards = false;

	vec_each(each, exits) {
		if (each->kind == EXIT_RETURN)
			return false;
		forwards |= each->kind == EXIT_IMPORT || each->kind == EXIT_COMPUTED;
	}
	return forwards;
}

static void add_exits(struct planner *planner, const exit_list *exits, int depth);

/* A tail call's callee, or a function's cold part, returns with the same stack pointer. */
static bool follow(struct planner *planner, uint64_t target, int depth)
{
	struct function_code code = function_code_at(planner->dso, target, 0);
	autovec exit_list exits = {0};
	uint64_t label;

	vec_each(known, &planner->visited)
		if (target - known->address < known->size)
			return true;
	if (!depth || planner->visited.count > PROBES_MAX ||
	    !function_find_exits(&code, &exits, &label) || is_stub(&exits))
		return false;
	vec_push(&planner->visited, code);
	add_exits(planner, &exits, depth - 1);
	return true;
}

static void add_exits(struct planner *planner, const exit_list *exits, int depth)
{
	struct return_plan *plan = planner->plan;
	uint64_t offset;

	vec_each(each, exits) {
		if ((each->kind == EXIT_JUMP || each->kind == EXIT_BRANCH) &&
		    follow(planner, each->target, depth))
			continue;

		/* A probe on one of these would also fire in calls that continue. */
		if (each->kind == EXIT_BRANCH || each->kind == EXIT_COMPUTED ||
		    !dso_address_to_offset(planner->dso, each->address, &offset)) {
			plan->may_miss = true;
			continue;
		}
		plan->ends_early |= each->kind != EXIT_RETURN;
		vec_push(&plan->offsets, offset);
	}
}

static struct error *check_plan(const struct return_plan *plan, uint64_t entry)
{
	if (plan->offsets.count > PROBES_MAX)
		return error_new("the function has %zu exits, and at most %d are probed: time its "
				 "caller" COUNT_INSTEAD,
				 plan->offsets.count, PROBES_MAX);
	if (!plan->offsets.count)
		return error_new("the function never returns, or only by a computed jump: time its "
				 "caller or callee" COUNT_INSTEAD);
	vec_each(offset, &plan->offsets)
		if (*offset == entry)
			return error_new("the function is only a jump or a return: time its "
					 "callee" COUNT_INSTEAD);
	return NULL;
}

struct error *return_plan_make(struct dso *dso, const struct found_symbol *function, uint64_t entry,
			       struct return_plan *plan)
{
	struct function_code code = function_code_at(dso, function->address, function->size);
	struct planner planner = {.dso = dso, .plan = plan};
	autovec exit_list exits = {0};
	uint64_t label;
	struct dso_summary summary;

	dso_summarize(dso, &summary);
	if (summary.go_table)
		return error_new(
			"goroutines change threads and stacks within a call, so a function "
			"in Go cannot be timed" COUNT_INSTEAD);
	if (!function_find_exits(&code, &exits, &label))
		return error_new("cannot find the function's exits: " UNDECODABLE COUNT_INSTEAD);

	/* Follow tail calls as deeply as PROBES_MAX allows. */
	for (int depth = LONGEST_TAIL_CHAIN; depth >= 0; depth--) {
		return_plan_free(plan);
		vec_push(&planner.visited, code);
		add_exits(&planner, &exits, depth);
		planner.visited.count = 0;
		if (plan->offsets.count <= PROBES_MAX)
			break;
	}
	vec_free(&planner.visited);
	return check_plan(plan, entry);
}

void return_plan_free(struct return_plan *plan)
{
	vec_free(&plan->offsets);
	*plan = (struct return_plan){0};
}
