#include "unwind/join/switch_planner.h"

#include "core/base/clock.h"
#include "unwind/join/other_stacks.h"
#include "unwind/rules/go_layout.h"

/* Every entry of a thread is read at each of its samples. */
#define ENTRIES_PER_THREAD 48
#define UNUSED_TIME (5 * SECOND)

#define FIRST_POINTED_SIZE KIB
#define POINTED_SIZE_MAX ((uint64_t)READING_PAGES_MAX * STACK_PAGE)

static void remove_unused(struct switch_planner *planner, struct stack_plan *plan, uint64_t time)
{
	for (size_t i = plan->other_count; i-- > 0;) {
		if (time <= planner->last_used[i] + UNUSED_TIME)
			continue;
		plan->others[i] = plan->others[--plan->other_count];
		planner->last_used[i] = planner->last_used[plan->other_count];
	}
}

/* A free position, or else that of the entry which was used longest ago. */
static size_t make_room(const struct switch_planner *planner, struct stack_plan *plan, uint32_t tid)
{
	size_t own = 0, oldest = 0, oldest_own = 0;

	for (size_t i = 0; i < plan->other_count; i++) {
		if (planner->last_used[i] < planner->last_used[oldest])
			oldest = i;
		if (plan->others[i].tid == tid &&
		    (!own++ || planner->last_used[i] < planner->last_used[oldest_own]))
			oldest_own = i;
	}
	if (own >= ENTRIES_PER_THREAD)
		return oldest_own;
	return plan->other_count < OTHER_STACKS ? plan->other_count++ : oldest;
}

/* Blocks that touch are read as one. */
static bool can_merge(const struct other_stack *entry, const struct other_stack *wanted)
{
	if (entry->tid != wanted->tid || entry->kind != wanted->kind)
		return false;
	if (entry->kind != OTHER_AT_ADDRESS)
		return entry->address == wanted->address;
	return wanted->address / STACK_PAGE == entry->address / STACK_PAGE &&
	       wanted->address <= entry->address + entry->size &&
	       entry->address <= wanted->address + wanted->size;
}

static bool want(struct switch_planner *planner, struct stack_plan *plan, struct other_stack wanted,
		 uint64_t time)
{
	size_t at = 0;

	while (at < plan->other_count && !can_merge(&plan->others[at], &wanted))
		at++;
	if (at == plan->other_count) {
		at = make_room(planner, plan, wanted.tid);
	} else {
		const struct other_stack *old = &plan->others[at];
		uint64_t end = MAX(old->address + old->size, wanted.address + wanted.size);

		wanted.address = MIN(old->address, wanted.address);
		wanted.size = (uint32_t)(end - wanted.address);
	}

	bool is_new = memcmp(&plan->others[at], &wanted, sizeof(wanted)) != 0;

	plan->others[at] = wanted;
	planner->last_used[at] = time;
	return is_new;
}

static uint32_t pointed_size(const struct walk_switches *switches)
{
	uint64_t depth = switches->end - switches->sp, size = FIRST_POINTED_SIZE;

	while (depth <= POINTED_SIZE_MAX && size < 2 * depth)
		size *= 2;
	return (uint32_t)size;
}

bool switch_planner_note(struct switch_planner *planner, struct stack_plan *plan,
			 const struct walk_switches *switches, uint64_t time)
{
	struct other_stack pointer = switches->pointer;
	uint64_t count = plan->other_count;

	if (time >= planner->next_sweep) {
		planner->next_sweep = time + SECOND;
		remove_unused(planner, plan, time);
		memset(plan->others + plan->other_count, 0,
		       (count - plan->other_count) * sizeof(*plan->others));
	}

	bool has_changed = count != plan->other_count;

	if (switches->go && !planner->has_seen_go) {
		planner->has_seen_go = true;
		has_changed |= go_layout_find(switches->go, switches->go_bias, &plan->go);
	}
	if (pointer.address) {
		pointer.tid = switches->tid;
		pointer.size = pointed_size(switches);
		has_changed |= want(planner, plan, pointer, time);
	}
	for (uint32_t i = 0; i < switches->word_count; i++) {
		uint64_t word = switches->words[i];
		struct other_stack block = {word - word % OTHER_BLOCK, switches->tid, OTHER_BLOCK};

		has_changed |= want(planner, plan, block, time);
	}
	return has_changed;
}
