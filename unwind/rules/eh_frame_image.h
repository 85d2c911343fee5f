/*
 * A tiny ELF image with one entry of a file's .eh_frame, for libdw. Given the real file, libdw
 * finds nothing without section headers or .eh_frame_hdr; keeps every entry that it has read; and
 * parses them all if the search table follows .eh_frame, as gold's does.
 */
#pragma once

#include "symbols/dso/eh_frame.h"

/* The caller frees it, after any handle on it. NULL if the entry is damaged. */
char *eh_frame_image_create(const struct eh_frame *frame, const struct eh_frame_entry *entry,
			    size_t *size);
