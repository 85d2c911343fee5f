/*
 * --around: pairs a function's entries and returns in each thread. Its calls, its time, and the
 * samples of other events in between are all charged to the stack that the call was made from.
 */
#pragma once

#include "core/pipeline/sample/sample_stack.h"

struct call_timer;

/* `event` is the one of ROLE_CALL_TIME; `number` is its number in the maker's intake. */
never_null struct call_timer *call_timer_create(const struct record_event *event, uint32_t number,
						struct stack_maker *maker, struct notices *notices);

/* Tells of the calls that could not be timed. NULL is allowed. */
void call_timer_destroy(struct call_timer *timer);

/*
 * Takes a sample of any event, which `labels` names. `elapsed` is its time in the profile. A sample
 * outside every call is dropped.
 */
void call_timer_add(struct call_timer *timer, struct task *task, const struct record_sample *sample,
		    struct labels *labels, uint64_t elapsed);

/* Takes every record, to learn of losses, and of threads that exit or call exec. */
void call_timer_observe(struct call_timer *timer, const struct record *record);

/* The intake was renewed. */
void call_timer_forget_stacks(struct call_timer *timer);
