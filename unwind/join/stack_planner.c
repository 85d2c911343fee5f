#include "unwind/join/stack_planner.h"

#include "core/base/clock.h"
#include "core/base/hash.h"

/* Where a stack's top is not known, reads go this many times as far as a walk has wanted to. */
#define REACH_FACTOR 4
#define REACH_MAX ((uint64_t)READING_PAGES_MAX * STACK_PAGE)

/* A plan takes effect some 50 ms later, so it is made before the largest copy is outgrown. */
#define NEARLY_TOO_DEEP (48 * KIB)
#define IDLE_TIME (10 * SECOND)

/* The kernel shortens the largest copy by the rest of its record. */
#define BEYOND_ANY_COPY (62 * KIB)

/* Cuts that go on after the copy has had time to grow need BPF, or readers if frequent. */
#define GROWTH_TIME (100 * MILLISECOND)
#define WALKS_PER_CUT 20

/* No copy helps with a stack switch, so a few of those cuts start readers at once. */
#define SWITCH_CUTS_MIN 8
#define WALKS_PER_SWITCH_CUT 50

static bool ran_out(const struct walk *walk)
{
	return walk->wanted_end;
}

static bool is_nearly_too_deep(const struct walk *walk)
{
	return walk->end - walk->sp >= NEARLY_TOO_DEEP && walk->end - walk->sp <= WALK_COPY_MAX;
}

bool walk_needs_stack_plan(const struct walk *walk)
{
	return ran_out(walk) || walk->joined || walk->switches || is_nearly_too_deep(walk);
}

/* The number of tops that are at or below the address. */
static uint32_t tops_up_to(const struct stack_planner *planner, uint64_t address)
{
	uint32_t low = 0, high = planner->top_count;

	while (low < high) {
		uint32_t middle = (low + high) / 2;

		if (planner->plan.tops[middle] <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* A stack spans this range, so any top inside it was that of an earlier stack. */
static void remove_tops(struct stack_planner *planner, uint64_t sp, uint64_t end)
{
	uint64_t *tops = planner->plan.tops;
	uint32_t first = tops_up_to(planner, sp), next = tops_up_to(planner, end - 1);

	if (first >= next)
		return;
	memmove(tops + first, tops + next, (planner->top_count - next) * sizeof(*tops));
	for (; first < next; first++)
		tops[--planner->top_count] = NO_STACK_TOP;
	planner->has_changed = true;
}

static void add_top(struct stack_planner *planner, uint64_t sp, uint64_t top)
{
	uint64_t *tops = planner->plan.tops;

	remove_tops(planner, sp, top);

	uint32_t at = tops_up_to(planner, sp);

	if (tops[at] - top < STACK_PAGE)
		return;

	/* The last slot stays unused. In a full table, any top gives way to one in use. */
	if (planner->top_count == STACK_TOPS - 1) {
		uint64_t old = tops[hash_word(top ^ planner->walks) % planner->top_count];

		remove_tops(planner, old - 1, old + 1);
		at = tops_up_to(planner, sp);
	}
	memmove(tops + at + 1, tops + at, (planner->top_count++ - at) * sizeof(*tops));
	tops[at] = top;
	planner->has_changed = true;
}

static void add_link(struct stack_planner *planner, uint64_t from, uint64_t to)
{
	struct stack_link *links = planner->plan.links, *link = links;

	while (link < links + STACK_LINKS && link->from != from)
		link++;
	if (link == links + STACK_LINKS)
		link = &links[planner->added_links++ % STACK_LINKS];
	else if (to - link->to < planner->plan.reach / 2)
		return;
	*link = (struct stack_link){from, to - to % STACK_PAGE};
	planner->plan.is_extended = true;
}

static void reach_to(struct stack_planner *planner, uint64_t depth)
{
	uint64_t reach = MAX(planner->plan.reach, STACK_PAGE);

	while (reach < MIN(REACH_FACTOR * depth, REACH_MAX))
		reach = MIN(2 * reach, REACH_MAX);
	planner->plan.is_extended |= reach != planner->plan.reach;
	planner->plan.reach = reach;
}

static void raise_need(struct stack_planner *planner, enum stack_need need)
{
	planner->plan.is_extended |= need > planner->plan.need;
	planner->plan.need = MAX(planner->plan.need, need);
}

static void judge_need(struct stack_planner *planner, const struct walk *walk, uint64_t time)
{
	bool is_lasting_cut = ran_out(walk) && time >= planner->first_need + GROWTH_TIME;

	if (is_lasting_cut || is_nearly_too_deep(walk))
		raise_need(planner, STACK_NEED_BPF);
	if (ran_out(walk) && (walk->left_at || walk->wanted_end - walk->sp > BEYOND_ANY_COPY))
		raise_need(planner, STACK_NEED_READERS);

	/* This may be the only sample of a wait that began after the plan was last posted. */
	if (ran_out(walk) && planner->plan.need == STACK_NEED_SLIGHT)
		planner->plan.is_extended = true;
	planner->walks++;
	planner->cuts += is_lasting_cut && time >= planner->created + GROWTH_TIME;
	if (time < planner->counted_since + 2 * GROWTH_TIME)
		return;
	if (planner->cuts > planner->walks / WALKS_PER_CUT)
		raise_need(planner, STACK_NEED_READERS);
	planner->counted_since = time;
	planner->walks = planner->cuts = 0;
}

static void note_switches(struct stack_planner *planner, const struct walk *walk, uint64_t time)
{
	const struct walk_switches *switches = walk->switches;
	struct stack_plan *plan = &planner->plan;
	bool has_changed = switch_planner_note(&planner->switches, plan, switches, time);
	bool is_cut = walk->status == STACK_OTHER_STACK || ran_out(walk);
	uint64_t depth = switches->end - switches->sp;

	planner->has_changed |= has_changed;
	plan->is_extended |= has_changed && is_cut;
	if (switches->pointer.address && depth && depth <= REACH_MAX) {
		if (switches->is_end_known)
			add_top(planner, switches->sp, switches->end);
		else
			remove_tops(planner, switches->sp, switches->end);
		if (depth > plan->reach / 2)
			reach_to(planner, depth);
	}
	if (!is_cut || (!plan->go.thread_goroutine && !plan->other_count))
		return;
	raise_need(planner, switches->is_blocked ? STACK_NEED_READERS : STACK_NEED_BPF);
	if (++planner->switch_cuts < SWITCH_CUTS_MIN)
		return;
	if (planner->walks_since_count < SWITCH_CUTS_MIN * WALKS_PER_SWITCH_CUT)
		raise_need(planner, STACK_NEED_READERS);
	planner->switch_cuts = planner->walks_since_count = 0;
}

void stack_planner_note(struct stack_planner *planner, const struct walk *walk, uint64_t time)
{
	if (!planner->plan.reach) {
		for (size_t i = 0; i < STACK_TOPS; i++)
			planner->plan.tops[i] = NO_STACK_TOP;
		planner->first_need = planner->counted_since = time;
		reach_to(planner, 0);
	}
	if (walk_needs_stack_plan(walk))
		planner->last_need = MAX(planner->last_need, time);
	judge_need(planner, walk, time);
	planner->walks_since_count++;
	if (walk->switches)
		note_switches(planner, walk, time);
	if (is_nearly_too_deep(walk))
		reach_to(planner, WALK_COPY_MAX);
	if (walk->left_at) {
		reach_to(planner, STACK_PAGE);
		add_link(planner, walk->left_at, walk->sp);
	}
	if (ran_out(walk) && walk->wanted_end - walk->sp <= REACH_MAX) {
		remove_tops(planner, walk->sp, walk->wanted_end);
		reach_to(planner, walk->wanted_end - walk->sp);
	} else if (!ran_out(walk) && (walk->switches || !stack_is_cut(walk->status)) &&
		   walk->end > walk->sp && walk->end - walk->sp <= REACH_MAX) {
		add_top(planner, walk->sp, walk->end);
	}
	planner->has_changed |= planner->plan.is_extended;
}

bool stack_planner_is_idle(const struct stack_planner *planner, uint64_t time)
{
	return time > planner->last_need + IDLE_TIME;
}
