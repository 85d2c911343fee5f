/*
 * A thread that keeps the time limits on holding the target's files: a second for one that is
 * deleted and unused, and ten for any other unused one. Among many files, the deletion of one that
 * seems to be in use is noticed later. A DSO's files are normally closed sooner, once its frames
 * are named (dso_files.h). If naming is slow, this copies them to memory.
 */
#pragma once

#include "core/base/clock.h"
#include "core/base/notices.h"
#include "symbols/files/process_fs.h"

/* How long a container's root stays open after its last process. Naming may need its files. */
#define ROOT_KEPT (7 * SECOND)

struct releaser;

/* `max_copied` limits the bytes in memory at one time. A file that does not fit gets a notice. */
must_check struct error *releaser_create(size_t max_copied, struct notices *notices,
					 struct releaser **releaser);
void releaser_destroy(struct releaser *releaser); /* NULL is allowed */

/* Calls process_fs_unpin at that time, by clock_now. */
void releaser_unpin_at(struct releaser *releaser, struct process_fs *fs, uint64_t time);
