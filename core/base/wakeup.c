#include "core/base/wakeup.h"

#include <errno.h>
#include <poll.h>
#include <sys/eventfd.h>

struct error *bell_open(struct bell *bell)
{
	bell->fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (bell->fd >= 0)
		return NULL;
	return error_if_no_descriptors(errno) ?: error_errno(errno, "cannot create an eventfd");
}

void bell_close(struct bell *bell)
{
	close_descriptor(&bell->fd);
}

void bell_ring(const struct bell *bell)
{
	eventfd_write(bell->fd, 1);
}

void bell_silence(const struct bell *bell)
{
	eventfd_t rings;

	eventfd_read(bell->fd, &rings);
}

bool bell_wait(const struct bell *bell, int timeout_ms)
{
	struct pollfd waiter = {.fd = bell->fd, .events = POLLIN};

	if (poll(&waiter, 1, timeout_ms) <= 0)
		return false;
	bell_silence(bell);
	return true;
}
