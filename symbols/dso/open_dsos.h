/* The DSOs whose files the cache holds, and when each is due for a check or for retirement. */
#pragma once

#include "symbols/dso/dso_private.h"

/* A zeroed struct is empty. */
struct open_dsos {
	dso_list list; /* borrowed from the cache */
	uint64_t checked_at, all_checked_at;
};

/* The DSO must come with a hold. */
void open_dsos_add(struct open_dsos *open, struct dso *dso);
void open_dsos_remove(struct open_dsos *open, const struct dso *dso);

/* Notes that a process has the DSO mapped. */
void dso_mark_used(struct dso *dso);

/*
 * Notes that a process has this file, which is the DSO's own or a copy of it. The DSO moves to a
 * copy if its own is deleted or seems unused.
 */
void dso_note_file(struct dso *dso, uint64_t file_key, uint64_t inode, int fd);

/* These are dso_cache_begin_check, dso_cache_retire and dso_cache_retire_all. */
bool open_dsos_begin_check(struct open_dsos *open, uint64_t now);
bool open_dsos_retire(struct open_dsos *open, uint64_t now, dso_list *retired);
void open_dsos_retire_all(struct open_dsos *open, dso_list *retired);
