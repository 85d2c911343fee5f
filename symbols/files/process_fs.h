/*
 * A profiled process's view of the file system: its root and its credentials. Every path that comes
 * from a target is opened by process_fs_open. Thread-safe.
 */
#pragma once

#include <dirent.h>
#include <sys/stat.h>

#include "core/base/error.h"

/* What /proc and the kernel's records add to the path of a deleted file. */
#define DELETED_SUFFIX " (deleted)"

struct process_fs;

enum open_rule {
	OPEN_MAPPED,	/* the process has mapped it, and the caller checks that it is that file */
	OPEN_SUGGESTED, /* the process or its files only name it: use its credentials */
	OPEN_OWNED,	/* as OPEN_SUGGESTED; no symbolic link, and owned by that user or root */
	OPEN_PROC_LINK, /* one of the kernel's links in our /proc, such as /proc/PID/exe */
};

/* NULL if the process is gone. */
struct process_fs *process_fs_of(uint32_t pid);

/*
 * Returns a new reference to the view for opening paths that a binary names, such as its debuglink.
 * If root runs another user's binary, or the process has exited (NULL), that view has the
 * credentials of the file's owner.
 */
never_null struct process_fs *process_fs_for_binary(struct process_fs *process,
						    const struct stat *status);

/* Whether both have the same root and the same credentials. */
bool process_fs_equal(const struct process_fs *a, const struct process_fs *b);
bool process_fs_same_root(const struct process_fs *a, const struct process_fs *b);

/* Whether its root differs from ours, as a container's does. */
bool process_fs_is_foreign(const struct process_fs *fs);

/* Keeps a foreign root accessible after its last process exits. It holds two descriptors. */
void process_fs_pin(struct process_fs *fs);
void process_fs_unpin(struct process_fs *fs);

struct process_fs *process_fs_ref(struct process_fs *fs); /* NULL is allowed */
void process_fs_unref(struct process_fs *fs);		  /* NULL is allowed */

/*
 * Opens a regular file for reading. Neither ".." nor a link leads out of the target's root, and a
 * FIFO or device is never opened. A NULL `fs` means our own root and credentials.
 */
must_check struct error *process_fs_open(struct process_fs *fs, const char *path,
					 enum open_rule rule, struct stat *status, int *fd);

/* Opens a folder in the target's root, to list it with our own credentials; or returns NULL. */
DIR *process_fs_open_folder(struct process_fs *fs, const char *path);

/* In seconds since 1970; 0 if the process has gone. */
time_t process_start_time(uint32_t pid);

/* NULL if the process has gone, or may not be examined. The caller frees it. */
char *process_working_folder(uint32_t pid);
