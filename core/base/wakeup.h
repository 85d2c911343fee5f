/* Wakes another thread. A ring is never missed, and many rings before a wait count as one. */
#pragma once

#include "core/base/error.h"

struct wakeup {
	int fd; /* readable once rung */
};

must_check struct error *wakeup_open(struct wakeup *wakeup);
void wakeup_close(struct wakeup *wakeup);

/* Safe in a signal handler. */
void wakeup_signal(const struct wakeup *wakeup);
void wakeup_clear(const struct wakeup *wakeup);

/* Waits and silences; false if `timeout_ms` passed first. -1 waits for ever. */
bool wakeup_wait(const struct wakeup *wakeup, int timeout_ms);
