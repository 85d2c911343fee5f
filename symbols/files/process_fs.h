/*
 * A profiled process's view of the file system: its root, and its owner's rights. Every file that
 * a target names is opened by process_fs_open. Any thread.
 */
#pragma once

#include <sys/stat.h>

#include "core/base/error.h"

struct process_fs;

enum open_rule {
	OPEN_MAPPED,	/* the process has mapped it, and the caller checks that it is that file */
	OPEN_SUGGESTED, /* the process or its files merely name it: with its owner's rights */
	OPEN_OWNED,	/* as OPEN_SUGGESTED, but no symbolic link, and the owner's or root's */
	OPEN_PROC_LINK, /* one of the kernel's links in our /proc, such as /proc/PID/exe */
};

/* NULL if the process is gone. */
struct process_fs *process_fs_of(uint32_t pid);

/*
 * The target on whose behalf a binary's own suggestions are followed, as a new reference. Root's
 * rights are never lent to another user's binary, nor assumed for a process that is gone (NULL):
 * both get those of the file's owner.
 */
never_null struct process_fs *process_fs_for_binary(struct process_fs *process,
						    const struct stat *status);

/* The same root and the same rights. */
bool process_fs_equal(const struct process_fs *a, const struct process_fs *b);

/* Whether its root differs from ours, as a container's does. */
bool process_fs_is_foreign(const struct process_fs *fs);

/* Keeps a foreign root within reach after its last process exits, at two descriptors' cost. */
void process_fs_pin(struct process_fs *fs);
void process_fs_unpin(struct process_fs *fs);

struct process_fs *process_fs_ref(struct process_fs *fs); /* NULL is allowed */
void process_fs_unref(struct process_fs *fs);		  /* NULL is allowed */

/*
 * Opens a regular file for reading. Neither ".." nor a link leads out of the target's root, and a
 * FIFO or device is never opened. A NULL target is our own root, with our own rights.
 */
must_check struct error *process_fs_open(struct process_fs *fs, const char *path,
					 enum open_rule rule, struct stat *status, int *fd);
