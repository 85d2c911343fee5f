/* The labels and marks of waits and of timed calls. Saved profiles use the same keys. */
#pragma once

#include "core/model/label.h"

/* A thread_state_name. */
#define LABEL_KEY_STATE LABEL_KEY_FIELD "state"

/* A wait_reason_name. A wait that has no stack has none. */
#define LABEL_KEY_REASON LABEL_KEY_FIELD "reason"

/* The symbol of the lock that was waited for, as "queue" or "queue+0x28", or else its address. */
#define LABEL_KEY_LOCK LABEL_KEY_FIELD "lock"

/* The thread that ended the wait, as "COMM-TID"; or "timer" or "interrupt". */
#define LABEL_KEY_WAKER LABEL_KEY_FIELD "waker"

/*
 * Each sample with this label ends one wait or one --around call, which took this many nanoseconds,
 * after round_duration. A wait's length is not known while its earlier parts are charged, so those
 * have no such label.
 */
#define LABEL_KEY_DURATION "duration"

/* Beside a duration, as the number 1: the sample's weight is only the last part of its wait. */
#define LABEL_KEY_CONTINUED "continued"

/*
 * With --wakers, one wait may be split among several wakers' stacks. Each part that is charged once
 * the wait has ended, the last one included, has the whole wait's length, after round_duration.
 */
#define LABEL_KEY_WAIT_LENGTH "wait_length"

/* With --around, on the samples of other events: the duration of the call that they are in. */
#define LABEL_KEY_CALL_DURATION "call_duration"

/*
 * With --wakers, a blocked stack goes on with a mark that starts with one of these. The first is
 * followed by the waker's frames.
 */
#define WOKEN_BY_PREFIX "[woken by "
#define NO_WAKER_PREFIX "[no waker: "

/* The leaf of a stack whose thread could run, and waited for a CPU. */
#define PREEMPTED_MARK "[preempted]"

/* With --capture, a mark with the waker's text comes before its frames. */
#define CAPTURE_PREFIX "[capture: "

/* The script frame of a Python thread that is in the interpreter's wait for its lock. */
#define GIL_WAIT_NAME "[waiting for the GIL]"

/* The name of the event that finds wakers, for live_add_events. It has no samples of its own. */
#define WAKERS_EVENT "wakers"

enum thread_state {
	THREAD_BLOCKED,
	THREAD_PREEMPTED,
	THREAD_RUNNING,
	THREAD_LOST,
	THREAD_NOT_KNOWN, /* it has no name */
};

const char *thread_state_name(enum thread_state state);

/* The state in these labels, or THREAD_NOT_KNOWN if they have none. */
enum thread_state thread_state_in(struct label_list list);

enum wait_reason {
	REASON_OTHER,
	REASON_LOCK,
	REASON_CONDITION,
	REASON_DISK,
	REASON_NETWORK,
	REASON_PIPE,
	REASON_TERMINAL,
	REASON_POLL,
	REASON_SLEEP,
	REASON_CHILD,
	REASON_PAGE_FAULT,
	REASON_GIL,
	REASON_FUTEX, /* a lock or a condition, and the stack does not show which */
	REASON_PREEMPTED,
	REASON_RUNNING,
	REASON_COUNT,
};

const char *wait_reason_name(enum wait_reason reason);

/* Whether a thread that waits so usually has nothing to do, rather than being held up. */
static inline bool is_idle_reason(enum wait_reason reason)
{
	return reason == REASON_CONDITION || reason == REASON_TERMINAL || reason == REASON_POLL ||
	       reason == REASON_SLEEP || reason == REASON_CHILD;
}

/* The reason in these labels, or REASON_COUNT if they have none. */
enum wait_reason wait_reason_in(struct label_list list);

/* Whether the label is the length of a wait or a call: a number of nanoseconds. */
bool is_length_label(const char *key);

/*
 * Few distinct values keep a profile small: 35 in each decade, which are within 5 %, and from
 * 100 ms on three digits. Never 0.
 */
uint64_t round_duration(uint64_t nanoseconds);
