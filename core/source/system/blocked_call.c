#include "core/source/system/blocked_call.h"

#include <fcntl.h>
#include <linux/major.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "core/base/file.h"
#include "core/source/system/procfs.h"

#define NO_CALL (-1)

/* The same on every architecture, and newer than some C libraries. */
#define CALL_IO_URING_ENTER 426
#define CALL_CLONE3 435
#define CALL_EPOLL_PWAIT2 441
#define CALL_FUTEX_WAIT 455

/* Older architectures keep calls that newer ones have replaced. */
#ifndef SYS_poll
#define SYS_poll (-2)
#define SYS_select (-3)
#define SYS_epoll_wait (-4)
#define SYS_pause (-5)
#define SYS_vfork (-6)
#endif

static enum wait_reason reason_of_descriptor(uint32_t pid, uint32_t tid, uint64_t fd)
{
	autofree char *path = xasprintf("/proc/%u/task/%u/fd/%u", pid, tid, (unsigned)fd);
	struct statx file;

	/* The thread may be waiting for a file server that does not answer, so do not ask that. */
	if (statx(AT_FDCWD, path, AT_STATX_DONT_SYNC, STATX_TYPE, &file) != 0)
		return REASON_OTHER;

	uint32_t major = file.stx_rdev_major;

	switch (file.stx_mode & S_IFMT) {
	case S_IFIFO:
		return REASON_PIPE;
	case S_IFSOCK:
		return REASON_NETWORK;
	case S_IFCHR:
		return major == TTY_MAJOR || major == TTYAUX_MAJOR ||
				       major - UNIX98_PTY_SLAVE_MAJOR < UNIX98_PTY_MAJOR_COUNT
			       ? REASON_TERMINAL
			       : REASON_OTHER;
	default:
		return REASON_OTHER;
	}
}

static enum wait_reason reason_of_call(uint32_t pid, uint32_t tid, long number,
				       const uint64_t *arguments)
{
	switch (number) {
	case SYS_futex:
	case CALL_FUTEX_WAIT:
		return REASON_FUTEX;
	case SYS_nanosleep:
	case SYS_clock_nanosleep:
	case SYS_pause:
	case SYS_rt_sigsuspend:
	case SYS_rt_sigtimedwait:
		return REASON_SLEEP;
	case SYS_wait4:
	case SYS_waitid:
	case SYS_vfork:
	case SYS_clone:
	case CALL_CLONE3:
		return REASON_CHILD;
	case SYS_select:
	case SYS_pselect6:
		return (uint32_t)arguments[0] ? REASON_POLL : REASON_SLEEP;
	case SYS_poll:
	case SYS_ppoll:
		return (uint32_t)arguments[1] ? REASON_POLL : REASON_SLEEP;
	case SYS_epoll_wait:
	case SYS_epoll_pwait:
	case CALL_EPOLL_PWAIT2:
	case CALL_IO_URING_ENTER:
		return REASON_POLL;
	case SYS_flock:
	case SYS_fcntl:
	case SYS_semop:
	case SYS_semtimedop:
	case SYS_brk:
	case SYS_mmap:
	case SYS_munmap:
	case SYS_mprotect:
	case SYS_madvise:
		return REASON_LOCK;
	case SYS_accept:
	case SYS_accept4:
	case SYS_connect:
	case SYS_recvfrom:
	case SYS_recvmsg:
	case SYS_recvmmsg:
	case SYS_sendto:
	case SYS_sendmsg:
	case SYS_sendmmsg:
		return REASON_NETWORK;
	case SYS_read:
	case SYS_readv:
	case SYS_write:
	case SYS_writev:
		return reason_of_descriptor(pid, tid, arguments[0]);
	default:
		return REASON_OTHER;
	}
}

/* A wait for a file or a page cannot be interrupted, unlike a thread that a signal has stopped. */
static enum wait_reason reason_of_state(uint32_t pid, uint32_t tid, long number)
{
	struct proc_thread thread;

	if (!proc_read_thread(pid, tid, &thread) || thread.state != 'D')
		return REASON_OTHER;
	return number == NO_CALL ? REASON_PAGE_FAULT : REASON_DISK;
}

bool blocked_call_read(uint32_t pid, uint32_t tid, struct blocked_call *call)
{
	/* "running", or the call's number, its arguments if there is one, and then sp and pc. */
	autofree char *text = file_read_text("/proc/%u/task/%u/syscall", pid, tid);
	uint64_t words[8];
	size_t count = 0;
	char *rest;

	if (!text)
		return false;

	long number = strtol(text, &rest, 10);

	while (count < ARRAY_SIZE(words) && *rest == ' ')
		words[count++] = strtoull(rest, &rest, 16);
	if (count < 2) {
		errno = EAGAIN;
		return false;
	}
	*call = (struct blocked_call){.sp = words[count - 2], .pc = words[count - 1]};
	if (!call->sp)
		return true;
	call->has_arguments = count == ARRAY_SIZE(words);
	if (call->has_arguments)
		memcpy(call->arguments, words, sizeof(call->arguments));

	/* A 32-bit process numbers its calls differently. */
	if (call->sp > UINT32_MAX || call->pc > UINT32_MAX)
		call->reason = reason_of_call(pid, tid, number, call->arguments);
	call->reason = call->reason ?: reason_of_state(pid, tid, number);
	return true;
}
