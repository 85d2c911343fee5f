#include "core/base/wakeup.h"

#include <poll.h>
#include <sys/eventfd.h>

#include "core/base/clock.h"

struct error *wakeup_open(struct wakeup *wakeup)
{
	wakeup->fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (wakeup->fd >= 0)
		return NULL;
	return error_if_no_descriptors(errno) ?: error_errno(errno, "cannot create an eventfd");
}

void wakeup_close(struct wakeup *wakeup)
{
	close_descriptor(&wakeup->fd);
}

void wakeup_signal(const struct wakeup *wakeup)
{
	eventfd_write(wakeup->fd, 1);
}

void wakeup_clear(const struct wakeup *wakeup)
{
	eventfd_t count;

	eventfd_read(wakeup->fd, &count);
}

bool wakeup_wait(const struct wakeup *wakeup, uint64_t timeout)
{
	struct pollfd waiter = {.fd = wakeup->fd, .events = POLLIN};
	struct timespec length = to_timespec(timeout);

	if (ppoll(&waiter, 1, timeout ? &length : NULL, NULL) <= 0)
		return false;
	wakeup_clear(wakeup);
	return true;
}
