/* Fetches debug files from the servers in DEBUGINFOD_URLS, and gives up on those that stall. */
#pragma once

#include "core/base/notices.h"
#include "symbols/elf/elf_file.h"

struct download_progress {
	char text[160]; /* empty while nothing is being fetched; safe for a terminal */
};

struct downloader;

/* Whether DEBUGINFOD_URLS names a server. */
bool download_possible(void);

/* `on_start` is called as each download starts, on the thread that fetches. */
never_null struct downloader *downloader_create(struct notices *notices,
						void (*on_start)(void *context), void *context);
void downloader_destroy(struct downloader *downloader);

/* Can take minutes; call it from one thread only. Returns NULL if not found, or with a notice. */
struct elf_file *downloader_fetch(struct downloader *downloader, const struct build_id *id,
				  const char *name);

/* These two are thread-safe. After a skip, only cached files are found. */
void downloader_skip(struct downloader *downloader);
struct download_progress downloader_progress(struct downloader *downloader);
