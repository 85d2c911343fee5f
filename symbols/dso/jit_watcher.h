/*
 * A thread that reads JIT files when they are written to, so that the analyser learns of reused
 * addresses without reading a file for a sample.
 */
#pragma once

#include "symbols/dso/dso_private.h"

must_check struct error *jit_watcher_create(struct jit_watcher **watcher);
void jit_watcher_destroy(struct jit_watcher *watcher);

/* Makes the watcher read a JIT DSO's files now, and until the process exits. It never blocks. */
void jit_watch(struct dso *dso);
