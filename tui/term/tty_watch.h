/*
 * Notices when something else writes to our terminal, at no cost while nothing does. inotify
 * reports the writes by the name that was opened: the terminal's own, or /dev/tty.
 */
#pragma once

#include "core/base/util.h"

struct tty_watch {
	int fd;		  /* readable after a write; or -1 */
	int device;	  /* the watch on the terminal's own name, or -1 */
	bool is_complete; /* both names are watched; after su, the own name cannot be */
	bool was_written; /* possibly; since tty_watch_drawn */
	uint64_t drawn_at;
};

/* It stays open until we exit: closing it waits for the kernel, for milliseconds. */
void tty_watch_open(struct tty_watch *watch, int terminal_fd);

/* Reads the events. Returns true for a write that our own drawing cannot have caused. */
bool tty_watch_read(struct tty_watch *watch);

/* Whether the screen may differ from what we drew. `is_likely` stands in for a missing watch. */
bool tty_watch_needs_repaint(struct tty_watch *watch, bool is_likely);

/* Call it after drawing, to discard the events of our own writes. */
void tty_watch_drawn(struct tty_watch *watch);
