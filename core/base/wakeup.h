/* Wakes another thread. A ring is never missed, and many rings before a wait count as one. */
#pragma once

#include "core/base/error.h"

struct bell {
	int fd; /* readable once rung */
};

must_check struct error *bell_open(struct bell *bell);
void bell_close(struct bell *bell);

/* Safe in a signal handler. */
void bell_ring(const struct bell *bell);
void bell_silence(const struct bell *bell);

/* Waits and silences; false if `timeout_ms` passed first. -1 waits for ever. */
bool bell_wait(const struct bell *bell, int timeout_ms);
