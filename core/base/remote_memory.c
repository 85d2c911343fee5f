#include "core/base/remote_memory.h"

ssize_t remote_read_ranges(uint32_t tid, const struct iovec *ranges, size_t count, void *bytes,
			   size_t size)
{
	return count ? process_vm_readv((pid_t)tid, &(struct iovec){bytes, size}, 1, ranges, count,
					0)
		     : 0;
}

/* Linux copies page by page, so even a single range is read up to its first unmapped page. */
ssize_t remote_read(uint32_t tid, uint64_t address, void *bytes, size_t size)
{
	return remote_read_ranges(tid, &(struct iovec){(void *)(uintptr_t)address, size}, 1, bytes,
				  size);
}
