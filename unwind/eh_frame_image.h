/*
 * libdw finds no .eh_frame in a file that has neither section headers nor .eh_frame_hdr. And it
 * overlooks a search table that comes after .eh_frame, as gold's does, to parse and keep every
 * entry instead. For such files it gets a small ELF image that holds the two in the order that it
 * expects.
 */
#pragma once

#include "symbols/eh_frame.h"

/* The caller frees it, after any handle on it. NULL if the tables are too large to be true. */
char *eh_frame_image_create(const struct eh_frame *frame, size_t *size);
