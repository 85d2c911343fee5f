/*
 * A profiled process's view of the file system: its root, and its owner's rights. Every file that
 * a target names is opened by target_open. Any thread.
 */
#pragma once

#include <sys/stat.h>

#include "core/base/error.h"

struct target;

enum open_rule {
	OPEN_MAPPED,	/* the process has mapped it, and the caller checks that it is that file */
	OPEN_SUGGESTED, /* the process or its files merely name it: with its owner's rights */
	OPEN_OWNED,	/* as OPEN_SUGGESTED, but no symbolic link, and the owner's or root's */
	OPEN_PROC_LINK, /* one of the kernel's links in our /proc, such as /proc/PID/exe */
};

/* NULL if the process is gone. */
struct target *target_of_process(uint32_t pid);

/*
 * The target on whose behalf a binary's own suggestions are followed, as a new reference. Root's
 * rights are never lent to another user's binary, nor assumed for a process that is gone (NULL):
 * both get those of the file's owner.
 */
never_null struct target *target_for_binary(struct target *process, const struct stat *status);

/* The same root and the same rights. */
bool target_equal(const struct target *a, const struct target *b);

/* Whether its root differs from ours, as a container's does. */
bool target_is_foreign(const struct target *target);

/* Keeps a foreign root within reach after its last process exits, at two descriptors' cost. */
void target_pin(struct target *target);
void target_unpin(struct target *target);

struct target *target_ref(struct target *target); /* NULL is allowed */
void target_unref(struct target *target);	  /* NULL is allowed */

/*
 * Opens a regular file for reading. Neither ".." nor a link leads out of the target's root, and a
 * FIFO or device is never opened. A NULL target is our own root, with our own rights.
 */
must_check struct error *target_open(struct target *target, const char *path, enum open_rule rule,
				     struct stat *status, int *fd);
