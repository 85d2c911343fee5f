/* Preloaded into stacktop, it refuses to read other processes' memory, as Yama does. */
#include <errno.h>
#include <sys/types.h>

ssize_t refuse(void) __asm__("process_vm_readv");

ssize_t refuse(void)
{
	errno = EPERM;
	return -1;
}
