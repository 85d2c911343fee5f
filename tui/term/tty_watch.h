/*
 * Notices when something else writes to our terminal, at no cost while nothing does. inotify
 * reports the writes by the name that was opened: the terminal's own, or /dev/tty.
 */
#pragma once

#include "core/base/util.h"

struct tty_watch {
	int fd;		  /* readable after a write; or -1 */
	int device;	  /* the watch on the terminal's own name, or -1 */
	bool is_complete; /* both names are watched */
	bool was_written; /* possibly; since tty_watch_drawn */
	uint64_t drawn_at;
};

void tty_watch_open(struct tty_watch *watch, int terminal_fd);
void tty_watch_close(struct tty_watch *watch);

/* Reads the events. Returns true for a write that our own drawing cannot have caused. */
bool tty_watch_read(struct tty_watch *watch);

/* Whether the screen may differ from what we drew. It is always so if the watch is not complete. */
bool tty_watch_needs_repaint(struct tty_watch *watch);

/* Call it after drawing, to discard the events of our own writes. */
void tty_watch_drawn(struct tty_watch *watch);
