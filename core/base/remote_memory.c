#include "core/base/remote_memory.h"

#include <sys/uio.h>

/* Linux copies page by page, so even a single range is read up to its first unmapped page. */
ssize_t remote_read(uint32_t tid, uint64_t address, void *bytes, size_t size)
{
	struct iovec local = {bytes, size}, remote = {(void *)(uintptr_t)address, size};

	return process_vm_readv((pid_t)tid, &local, 1, &remote, 1, 0);
}
