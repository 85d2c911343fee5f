/* For LD_PRELOAD: the first command line that the identity thread opens never arrives. */
#include <linux/fcntl.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

int open(const char *path, int flags, ...);
int open64(const char *path, int flags, ...) __attribute__((alias("open")));

int open(const char *path, int flags, ...)
{
	static atomic_int reads;
	char thread[16] = "";
	va_list rest;

	va_start(rest, flags);

	int mode = va_arg(rest, int);

	va_end(rest);
	prctl(PR_GET_NAME, thread);
	if (strstr(thread, "identity") && strstr(path, "/cmdline") && !reads++)
		for (;;)
			pause();
	return (int)syscall(SYS_openat, AT_FDCWD, path, flags, mode);
}
