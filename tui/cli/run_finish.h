/* The end of a run, with or without the screen. */
#pragma once

#include "tui/cli/run.h"

/*
 * Waits for the session and a launched command to end, and sets run->profile. Afterwards interrupts
 * are no longer caught.
 */
must_check struct error *run_finish(struct run *run);
