#include "symbols/files/image.h"

#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>

#include "core/base/thread.h"

/* Each image takes two of the 65,530 mappings that a process may have by default. */
#define IMAGES_MAX 24000

struct guard {
	_Atomic uintptr_t start, end; /* `end` is 0 while the guard is free */
	atomic_bool truncated;
};

/* A signal handler has no argument and can take no lock, so it reads a fixed global table. */
static struct guard guards[IMAGES_MAX];
static pthread_mutex_t guards_lock = PTHREAD_MUTEX_INITIALIZER;
static struct sigaction previous_action;
static size_t page_size;

static bool replace_with_zeros(uintptr_t address)
{
	for (struct guard *guard = guards; guard < guards + IMAGES_MAX; guard++) {
		uintptr_t end = guard->end, page = address & ~(page_size - 1);

		if (address >= end || address < guard->start)
			continue;
		guard->truncated = true;
		return mmap((void *)page, end - page, PROT_READ,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED;
	}
	return false;
}

static void on_bus_error(int number, siginfo_t *info, void *context)
{
	int saved_errno = errno;
	bool absorbed = info->si_code > 0 && replace_with_zeros((uintptr_t)info->si_addr);

	errno = saved_errno;
	if (absorbed)
		return;
	if (previous_action.sa_handler == SIG_DFL || previous_action.sa_handler == SIG_IGN) {
		signal(number, SIG_DFL);
		raise(number);
	} else if (previous_action.sa_flags & SA_SIGINFO) {
		previous_action.sa_sigaction(number, info, context);
	} else {
		previous_action.sa_handler(number);
	}
}

static void install_handler(void)
{
	struct sigaction ours = {.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO | SA_ONSTACK};
	struct sigaction current;

	if (!page_size)
		page_size = (size_t)getpagesize();
	sigaction(SIGBUS, NULL, &current);
	if (current.sa_sigaction == on_bus_error)
		return;
	previous_action = current;
	sigaction(SIGBUS, &ours, NULL);
}

static struct guard *claim_guard(uintptr_t start, size_t size)
{
	HOLD(&guards_lock);
	install_handler();
	for (struct guard *guard = guards; guard < guards + IMAGES_MAX; guard++) {
		if (guard->end)
			continue;
		guard->truncated = false;
		guard->start = start;
		guard->end = start + size;
		return guard;
	}
	return NULL;
}

static size_t reserved_size(size_t size)
{
	return ALIGN_UP(size + 1, (size_t)getpagesize()) + (size_t)getpagesize();
}

struct error *image_map(int fd, size_t size, struct image *image)
{
	size_t reserved = reserved_size(size);
	void *base = mmap(NULL, reserved, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	*image = (struct image){0};
	if (base == MAP_FAILED)
		return error_errno(errno, "cannot map it");
	if (size && mmap(base, size, PROT_READ, MAP_PRIVATE | MAP_FIXED, fd, 0) == MAP_FAILED) {
		int code = errno;

		munmap(base, reserved);
		return error_errno(code, "cannot map it");
	}

	struct guard *guard = claim_guard((uintptr_t)base, reserved);

	if (!guard) {
		munmap(base, reserved);
		return error_new("%d files are mapped already", IMAGES_MAX);
	}
	*image = (struct image){.data = base, .size = size, .guard = guard};
	return NULL;
}

void image_free(struct image *image)
{
	if (image->guard) {
		image->guard->end = 0;
		munmap((void *)image->data, reserved_size(image->size));
	}
	free(image->heap);
	*image = (struct image){0};
}

void image_release_pages(const struct image *image)
{
	if (image->guard)
		madvise((void *)image->data, image->size, MADV_DONTNEED);
}

bool image_truncated(const struct image *image)
{
	return image->guard && image->guard->truncated;
}
