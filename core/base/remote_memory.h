/* Reads another process's memory, without stopping it. */
#pragma once

#include <sys/uio.h>

#include "core/base/util.h"

/*
 * Returns how many bytes were read: fewer than `size` where the mapping ends. On failure it returns
 * -1, with errno EFAULT for an unmapped address and ESRCH for a thread that is gone.
 */
ssize_t remote_read(uint32_t tid, uint64_t address, void *bytes, size_t size);

/* Reads the ranges end to end, up to the first that is not mapped. At most IOV_MAX of them. */
ssize_t remote_read_ranges(uint32_t tid, const struct iovec *ranges, size_t count, void *bytes,
			   size_t size);

/* Whether that errno means that no read of the process will work. See memory_read_fix. */
static inline bool remote_read_is_denied(int code)
{
	return code == EPERM || code == EACCES || code == ENOSYS;
}
