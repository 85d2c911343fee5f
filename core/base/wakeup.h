/* An eventfd that wakes another thread. No signal is lost; several before a wait count as one. */
#pragma once

#include "core/base/error.h"

struct wakeup {
	int fd; /* readable from wakeup_signal until it is cleared */
};

must_check struct error *wakeup_open(struct wakeup *wakeup);
void wakeup_close(struct wakeup *wakeup);

/*
 * Safe in a signal handler. Hold no lock that the woken thread takes: it may preempt the caller,
 * and would then wait for that lock while other tasks have the CPU.
 */
void wakeup_signal(const struct wakeup *wakeup);
void wakeup_clear(const struct wakeup *wakeup);

/* Waits for a signal and clears it. False after `timeout` nanoseconds; 0 means no timeout. */
bool wakeup_wait(const struct wakeup *wakeup, uint64_t timeout);
