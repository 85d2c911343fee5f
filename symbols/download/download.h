/* Fetches debug files from the servers in DEBUGINFOD_URLS, and gives up on those that stall. */
#pragma once

#include "core/base/notices.h"
#include "symbols/elf/elf_file.h"

struct download_progress {
	char text[160]; /* empty while nothing is being fetched; safe for a terminal */
};

struct downloader;

/* Whether the user has named a server. */
bool download_possible(void);

/* `on_start` is called as each download starts, on the thread that fetches. */
never_null struct downloader *downloader_create(struct notices *notices,
						void (*on_start)(void *context), void *context);
void downloader_destroy(struct downloader *downloader);

/* For one thread, and it can take minutes. NULL if there is none; any failure is a notice. */
struct elf_file *downloader_fetch(struct downloader *downloader, const struct build_id *id,
				  const char *name);

/* These two are for any thread. After a skip, only files in the cache are found. */
void downloader_skip(struct downloader *downloader);
struct download_progress downloader_progress(struct downloader *downloader);
