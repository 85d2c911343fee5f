/*
 * Reads the stack beyond the kernel's copy. Outer frames seldom change, so a reading has only each
 * page's fingerprint, and a page is sent when its fingerprint is new.
 */
#pragma once

#include "core/instant/plan_run.h"

/* After a pause, this much reading is allowed at once. See `page_pause`. */
#define STACK_BURST 20000000 /* nanoseconds */

/* The barrier keeps the compiler from dropping the bound, which the verifier needs. */
RUN_INLINE uint64_t stack_top_at(const struct stack_plan *plan, uint64_t index)
{
	__asm__ volatile("" : "+r"(index));
	return plan->tops[index % STACK_TOPS];
}

/* The end of the range to read: the next known top of a stack, if that is within reach. */
RUN_INLINE uint64_t stack_read_end(const struct stack_plan *plan, uint64_t sp)
{
	uint64_t below = 0;

	/* Without branches, which the verifier would follow one by one. */
	for (uint64_t step = STACK_TOPS / 2; step; step /= 2)
		below += step & -((stack_top_at(plan, below + step - 1) - sp - 1) >> 63);

	uint64_t top = stack_top_at(plan, below);

	return top - sp < plan->reach ? top : sp + plan->reach;
}

/* Where the stack goes on, if the copy reaches a link to another. Otherwise 0. */
RUN_INLINE uint64_t stack_linked_to(const struct stack_plan *plan, uint64_t sp, uint64_t copied)
{
	for (int i = 0; i < STACK_LINKS; i++)
		if (plan->links[i].from - sp <= copied)
			return plan->links[i].to;
	return 0;
}

/* False while reads have used up their share of the time. */
RUN_INLINE bool stack_may_read(struct plan_run *run)
{
	uint64_t now = run->reading.began;

	if (run->paused_until > now + STACK_BURST) {
		run->reading.is_stack_skipped = true;
		return false;
	}
	if (run->paused_until < now)
		run->paused_until = now;
	return true;
}

/* Call it after plan_end. The kernel has copied the bytes from `sp` to `copy_end`. */
RUN_INLINE void stack_begin(struct plan_run *run, uint64_t copy_end, uint64_t end)
{
	uint64_t start = copy_end & -(uint64_t)STACK_PAGE;

	run->pages_left = 0;
	if (copy_end >= end || !stack_may_read(run))
		return;
	run->reading.first_page = start;
	run->pages_left = at_most((end - start + STACK_PAGE - 1) / STACK_PAGE, READING_PAGES_MAX);
}

/* Four chains of multiplications run in parallel, at about a word in each cycle. Never 0. */
RUN_INLINE uint64_t stack_page_fingerprint(const struct stack_page *page)
{
	const uint64_t factor = 0x9e3779b97f4a7c15ULL;
	uint64_t a = 0, b = 0, c = 0, d = 0;

	for (int at = 0; at < STACK_PAGE / 8; at += 8) {
		const uint64_t *word = page->words + at;

		a = ((a + word[0]) * factor + word[4]) * factor;
		b = ((b + word[1]) * factor + word[5]) * factor;
		c = ((c + word[2]) * factor + word[6]) * factor;
		d = ((d + word[3]) * factor + word[7]) * factor;
	}
	return run_mix(run_mix(run_mix(run_mix(run_mix(1, page->period), a), b), c), d) ?: 1;
}

/* False if there is no room for it. */
RUN_INLINE bool stack_send_page(struct plan_run *run, struct stack_page *page)
{
	uint64_t *sent = host_sent_slot(run, page->fingerprint);

	if (!sent || *sent == page->fingerprint)
		return sent;
	page->head = (struct instant_message){INSTANT_STACK_PAGE, sizeof(*page)};
	if (!host_send(run, &page->head, sizeof(*page)))
		return false;
	*sent = page->fingerprint;
	return true;
}

/* Adds a page to the reading. False after the last. */
RUN_INLINE bool stack_read_page(struct plan_run *run)
{
	struct reading *reading = &run->reading;
	struct stack_page *page = &run->stack_page;
	uint64_t address = reading->first_page + (uint64_t)reading->page_count * STACK_PAGE;

	if (!run->pages_left)
		return false;
	run->pages_left--;
	run->paused_until += run->page_pause;
	page->period = stack_page_period(reading->began);
	page->fingerprint = 0;
	if (host_read(run, address, page->words, STACK_PAGE))
		page->fingerprint = stack_page_fingerprint(page);
	else if (!run->misses_untouched_pages)
		return false;
	if (page->fingerprint && !stack_send_page(run, page)) {
		reading->is_stack_skipped = true;
		return false;
	}

	uint64_t used =
		at_most((reading->head.size - sizeof(*reading)) / 8, sizeof(run->found) / 8 - 1);

	__builtin_memcpy((uint64_t *)run->found + used, &page->fingerprint, 8);
	reading->head.size += 8;
	reading->page_count++;
	return true;
}
