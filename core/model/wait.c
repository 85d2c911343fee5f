#include "core/model/wait.h"

#include "core/base/clock.h"

static const char *const reason_names[REASON_COUNT] = {
	[REASON_OTHER] = "other",	    [REASON_LOCK] = "lock",
	[REASON_CONDITION] = "condition",   [REASON_DISK] = "disk",
	[REASON_NETWORK] = "network",	    [REASON_PIPE] = "pipe",
	[REASON_TERMINAL] = "terminal",	    [REASON_POLL] = "poll",
	[REASON_SLEEP] = "sleep",	    [REASON_CHILD] = "child",
	[REASON_PAGE_FAULT] = "page fault", [REASON_GIL] = "GIL",
	[REASON_FUTEX] = "futex",	    [REASON_PREEMPTED] = "preempted",
	[REASON_RUNNING] = "running",
};

static const char *const state_names[THREAD_NOT_KNOWN] = {"blocked", "preempted", "running",
							  "lost"};

const char *thread_state_name(enum thread_state state)
{
	return state_names[state];
}

enum thread_state thread_state_in(struct label_list list)
{
	struct figure digits;
	const char *name = label_value(list, LABEL_KEY_STATE, &digits);
	enum thread_state state = 0;

	while (state < THREAD_NOT_KNOWN && !same_text(name, state_names[state]))
		state++;
	return state;
}

const char *wait_reason_name(enum wait_reason reason)
{
	return reason_names[reason];
}

enum wait_reason wait_reason_in(struct label_list list)
{
	struct figure digits;
	const char *name = label_value(list, LABEL_KEY_REASON, &digits);
	enum wait_reason reason = 0;

	while (reason < REASON_COUNT && !same_text(name, reason_names[reason]))
		reason++;
	return reason;
}

bool is_length_label(const char *key)
{
	return same_text(key, LABEL_KEY_DURATION) || same_text(key, LABEL_KEY_WAIT_LENGTH) ||
	       same_text(key, LABEL_KEY_CALL_DURATION);
}

uint64_t round_duration(uint64_t nanoseconds)
{
	bool is_long = nanoseconds >= 100 * MILLISECOND;
	uint64_t step = 1;

	while (nanoseconds / step >= (is_long ? 1000 : 100))
		step *= 10;
	if (!is_long && nanoseconds / step >= 20)
		step *= nanoseconds / step < 50 ? 2 : 5;
	return (nanoseconds + step / 2) / step * step ?: 1;
}
