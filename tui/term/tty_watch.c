#include "tui/term/tty_watch.h"

#include <sys/inotify.h>

#include "core/base/alloc.h"
#include "core/base/clock.h"

/*
 * All sessions share the name /dev/tty, and sudo copies our own output to it. A write this soon
 * after drawing must not cause more drawing, which would never end.
 */
#define COPY_DELAY (100 * MILLISECOND)

void tty_watch_open(struct tty_watch *watch, int terminal_fd)
{
	autofree char *path = xasprintf("/proc/self/fd/%d", terminal_fd);

	*watch = (struct tty_watch){.fd = inotify_init1(IN_CLOEXEC | IN_NONBLOCK)};
	watch->device = inotify_add_watch(watch->fd, path, IN_MODIFY);
	watch->is_complete =
		inotify_add_watch(watch->fd, "/dev/tty", IN_MODIFY) >= 0 && watch->device >= 0;
}

struct writes {
	bool to_device, to_dev_tty;
};

static struct writes read_events(const struct tty_watch *watch)
{
	struct inotify_event events[64]; /* those of a watched file have no name */
	struct writes writes = {0};
	ssize_t size;

	do {
		size = read(watch->fd, events, sizeof(events));
		for (ssize_t i = 0; i < size / (ssize_t)sizeof(*events); i++) {
			writes.to_device |= events[i].wd == watch->device;
			writes.to_dev_tty |= events[i].wd != watch->device;
		}
	} while (size == sizeof(events));
	return writes;
}

bool tty_watch_read(struct tty_watch *watch)
{
	struct writes writes = read_events(watch);

	watch->was_written |= writes.to_device || writes.to_dev_tty;
	return writes.to_device ||
	       (writes.to_dev_tty && clock_now() > watch->drawn_at + COPY_DELAY);
}

bool tty_watch_needs_repaint(struct tty_watch *watch, bool is_likely)
{
	tty_watch_read(watch);
	return watch->was_written || (is_likely && !watch->is_complete);
}

void tty_watch_drawn(struct tty_watch *watch)
{
	watch->was_written = read_events(watch).to_dev_tty;
	watch->drawn_at = clock_now();
}
