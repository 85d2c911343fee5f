#include "symbols/files/image.h"

#include <signal.h>
#include <sys/mman.h>

#include "core/base/thread.h"

/* Each image takes two of the 65,530 mappings that a process may have by default. */
#define IMAGES_MAX 24000

#define COPIED_AT_ONCE (4 * MIB)

struct guard {
	_Atomic uintptr_t start, end; /* `end` is 0 while the guard is free */
	atomic_bool truncated;
	struct watched_image *watched; /* or NULL */
};

/* A signal handler has no argument and can take no lock, so it reads a fixed global table. */
static struct guard guards[IMAGES_MAX];
static size_t guards_used; /* no later one has ever been claimed */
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
		guards_used = MAX(guards_used, (size_t)(guard - guards) + 1);
		return guard;
	}
	return NULL;
}

static size_t reserved_size(size_t size)
{
	return ALIGN_UP(size + 1, (size_t)getpagesize()) + (size_t)getpagesize();
}

/* Takes ownership of `pages`. */
static bool replace_pages(const void *address, size_t size, void *pages)
{
	if (mremap(pages, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, address) != MAP_FAILED)
		return true;
	munmap(pages, size);
	return false;
}

/*
 * The kernel writes any tracer's uprobe breakpoints into private mappings, where they would be read
 * as the file's code. But FUSE with direct I/O and sealed memfds may refuse a shared one.
 */
static bool replace_with_file(const void *address, size_t size, int fd)
{
	void *pages = mmap(NULL, size, PROT_READ, MAP_SHARED, fd, 0);

	if (pages == MAP_FAILED)
		pages = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
	return pages != MAP_FAILED && replace_pages(address, size, pages);
}

struct error *image_map(int fd, size_t size, struct image *image)
{
	size_t reserved = reserved_size(size);
	void *base = mmap(NULL, reserved, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	*image = (struct image){0};
	if (base == MAP_FAILED)
		return error_errno(errno, "cannot map it");
	if (size && !replace_with_file(base, size, fd)) {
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

static void free_guard(struct guard *guard)
{
	HOLD(&guards_lock);
	free(take(guard->watched));
	guard->end = 0;
}

void image_free(struct image *image)
{
	if (image->guard) {
		free_guard(image->guard);
		munmap((void *)image->data, reserved_size(image->size));
	}
	free(image->heap);
	*image = (struct image){0};
}

void image_release_pages(const struct image *image)
{
	/* A copy's pages would come back as zeros. */
	HOLD(&guards_lock);
	if (image->guard && !(image->guard->watched && image->guard->watched->is_copy))
		madvise((void *)image->data, image->size, MADV_DONTNEED);
}

bool image_truncated(const struct image *image)
{
	return image->guard && image->guard->truncated;
}

void image_watch(const struct image *image, const char *path, const struct file_use *use,
		 bool is_debug_file)
{
	struct watched_image watched = {image->data, image->size, path, use, is_debug_file};

	HOLD(&guards_lock);
	if (image->guard)
		image->guard->watched = xmemdup(&watched, sizeof(watched));
}

const struct watched_image *image_watched(const struct image *image)
{
	return image->guard ? image->guard->watched : NULL;
}

void image_each_watched(void (*visit)(void *context, struct watched_image *image), void *context)
{
	HOLD(&guards_lock);
	for (struct guard *guard = guards; guard < guards + guards_used; guard++)
		if (guard->watched)
			visit(context, guard->watched);
}

bool image_copy_to_memory(struct watched_image *image)
{
	uint8_t *copy = mmap(NULL, image->size, PROT_READ | PROT_WRITE,
			     MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);

	if (copy == MAP_FAILED)
		return false;

	/* In parts, so that the file and its copy are not both resident. */
	for (size_t at = 0; at < image->size; at += COPIED_AT_ONCE) {
		size_t size = MIN(image->size - at, COPIED_AT_ONCE);

		memcpy(copy + at, image->data + at, size);
		madvise((void *)(image->data + at), size, MADV_DONTNEED);
	}
	mprotect(copy, image->size, PROT_READ);
	image->is_copy = replace_pages(image->data, image->size, copy);
	return image->is_copy;
}

bool image_move_to_file(const struct image *image, int fd)
{
	HOLD(&guards_lock);
	struct watched_image *watched = image->guard->watched;

	if (!replace_with_file(image->data, image->size, fd))
		return false;
	watched->deleted_since = 0;
	watched->is_copy = watched->reported = false;
	return true;
}
