/* One wait of a thread, and how its time is charged: with its labels, and after it its waker. */
#pragma once

#include "core/pipeline/stages/wakers.h"
#include "core/pipeline/waits/lock_names.h"
#include "core/pipeline/waits/wait_classifier.h"

#define STILL_WAITING_MARK NO_WAKER_PREFIX "still waiting]"
#define UNSEEN_WAKER_MARK NO_WAKER_PREFIX "not sampled]"

/* The time that a thread spends in one state. */
struct thread_wait {
	enum thread_state state;
	int32_t cpu;
	uint64_t since;	     /* when the state began */
	uint64_t charged_to; /* time in this state is charged up to here */

	/* These are set from its sample, which comes just before it begins or some time after. */
	struct held_stack stack;
	struct buffer labels, lock_label;
	enum wait_reason reason;
	uint64_t lock;	     /* as in struct ended_wait */
	bool is_one_of_many; /* only some switches were being sampled */
};

/* What an event's waits share. */
struct wait_charger {
	struct analysis *analysis;
	uint32_t event;
	struct wait_classifier classifier;
	struct lock_names lock_names;
	struct buffer labels;
};

void wait_charger_free(struct wait_charger *charger);

/* Replaces the wait's stack and labels with the sample's. */
void wait_take_sample(struct wait_charger *charger, struct thread_wait *wait,
		      const struct stage_sample *sample);
void wait_drop_stack(struct wait_charger *charger, struct thread_wait *wait);
void wait_free(struct wait_charger *charger, struct thread_wait *wait);

static inline bool wait_is_for_lock(const struct thread_wait *wait)
{
	return wait->stack.handle && (wait->reason == REASON_LOCK || wait->reason == REASON_GIL);
}

/* Adds the state's label, and its reason if that is the state itself. */
void wait_add_state(struct buffer *labels, enum thread_state state);

/* The next three have no time or weight yet. Their labels are valid until the next call. */

/* The wait's own stack and labels. With --wakers, the mark `no_waker` follows, if not NULL. */
struct charge wait_describe(struct wait_charger *charger, const struct thread_wait *wait,
			    const struct task *task, const char *no_waker);

/* Likewise, followed by its waker. */
struct charge wait_describe_woken(struct wait_charger *charger, const struct thread_wait *wait,
				  const struct task *task, const struct waker *waker);

/* Time with no stack is charged to a mark frame, whose name is the reason. */
struct charge wait_describe_mark(struct wait_charger *charger, const struct task *task,
				 enum thread_state state, int32_t cpu, const char *mark);

/* Adds a number to the labels of the last description. */
void wait_add_label(struct wait_charger *charger, struct charge *charge, const char *key,
		    uint64_t number);

/* Charges a wait that is not known to end, up to `time`. */
void wait_charge_so_far(struct wait_charger *charger, struct thread_wait *wait, struct task *task,
			uint64_t time);

/*
 * Charges the rest of a wait that ends at `time`, with its duration. With --wakers it is divided as
 * `parts` says, or if there are none, followed by the mark `no_waker`.
 */
void wait_charge_rest(struct wait_charger *charger, struct thread_wait *wait, struct task *task,
		      uint64_t time, const waker_spans *parts, const char *no_waker);
