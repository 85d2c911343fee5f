/*
 * A thread that reads JIT files when they are written to, so that the analyser knows of reused
 * addresses without reading a file itself.
 */
#pragma once

#include "symbols/dso/dso_private.h"

must_check struct error *jit_watcher_create(struct jit_watcher **watcher);
void jit_watcher_destroy(struct jit_watcher *watcher);

/* Has a JIT DSO's files read now, and followed until it is finished. It never blocks. */
void jit_watch(struct dso *dso);
