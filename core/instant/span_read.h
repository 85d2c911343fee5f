/* Copies parts of other stacks into the reading. They are small, and change at every sample. */
#pragma once

#include "core/instant/stack_page_read.h"

/* Of one stack. The rest is read as pages. */
#define SPAN_RANGE_MAX (2 * STACK_PAGE)

/* Has the next steps copy the stack from `start` to `end`. */
RUN_INLINE void span_want(struct plan_run *run, uint64_t start, uint64_t end)
{
	struct other_stacks_run *other = &run->other;

	start &= -8ULL;
	end = (end + 7) & -8ULL;
	other->next = start;
	other->end = end;
	if (start >= end || end - start <= SPAN_RANGE_MAX)
		return;
	other->end = start + SPAN_RANGE_MAX;
	if (!other->rest_end || (other->rest_end == end && other->end < other->rest)) {
		other->rest = other->end;
		other->rest_end = end;
	}
}

/* Copies the wanted range up to the end of its page, since the next may be unmapped. */
RUN_INLINE void span_read(struct plan_run *run)
{
	struct other_stacks_run *other = &run->other;
	struct reading *reading = &run->reading;
	uint64_t address = other->next;
	uint64_t size = at_most(other->end - address, STACK_PAGE - address % STACK_PAGE);
	uint64_t used = at_most(reading->head.size - sizeof(*reading), sizeof(run->found));
	struct stack_span *span = (void *)((char *)run->found + used);

	other->next += size;
	if (!stack_may_read(run) || reading->span_size + sizeof(*span) + size > READING_SPANS_MAX ||
	    !host_read(run, address, span + 1, at_most(size, STACK_PAGE))) {
		other->next = other->end;
		return;
	}
	run->paused_until += run->page_pause * size / STACK_PAGE;
	*span = (struct stack_span){address, size};
	reading->span_size += sizeof(*span) + size;
	reading->head.size += sizeof(*span) + size;
}
