#include "core/base/alloc.h"

#include <stdatomic.h>
#include <sys/mman.h>

#define RESERVE_SIZE (48 * MIB)
#define LARGE_TABLE (4 * MIB)

static _Atomic(void *) reserve;
static atomic_bool exhausted;
static void (*on_no_memory)(void) = abort;

void alloc_keep_reserve(void (*last_resort)(void))
{
	/* Never touched, so it costs address space and no memory. */
	void *pages = mmap(NULL, RESERVE_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			   -1, 0);

	if (pages != MAP_FAILED)
		atomic_store(&reserve, pages);
	on_no_memory = last_resort;
}

bool alloc_exhausted(void)
{
	return atomic_load(&exhausted);
}

static void release_reserve(void)
{
	void *pages = atomic_exchange(&reserve, NULL);

	atomic_store(&exhausted, true);
	if (pages)
		munmap(pages, RESERVE_SIZE);
}

/* A pass over a million stacks fills tables of many megabytes, at a fault for each page. */
static void ask_for_huge_pages(const void *memory, size_t size)
{
	uintptr_t page = (uintptr_t)getpagesize(), start = (uintptr_t)memory & ~(page - 1);

	madvise((void *)start, (uintptr_t)memory + size - start, MADV_HUGEPAGE);
}

static void *check_allocation(void *memory, size_t size)
{
	if (unlikely(!memory)) {
		on_no_memory();
		abort();
	}
	if (unlikely(size >= LARGE_TABLE))
		ask_for_huge_pages(memory, size);
	return memory;
}

void *xreallocarray(void *old, size_t count, size_t size)
{
	void *memory = NULL;

	for (int attempt = 0; !memory && attempt < 2; attempt++) {
		if (attempt)
			release_reserve();
		memory = reallocarray(old, MAX(count, 1), MAX(size, 1));
	}
	return check_allocation(memory, count * size);
}

void *xcalloc(size_t count, size_t size)
{
	void *memory = calloc(MAX(count, 1), MAX(size, 1));

	if (unlikely(!memory)) {
		release_reserve();
		memory = calloc(MAX(count, 1), MAX(size, 1));
	}
	return check_allocation(memory, count * size);
}

void *xmalloc(size_t size)
{
	return xreallocarray(NULL, 1, size);
}

void *xmemdup(const void *bytes, size_t size)
{
	void *copy = xmalloc(size);

	return size ? memcpy(copy, bytes, size) : copy;
}

char *xstrndup(const char *text, size_t length)
{
	size_t used = strnlen(text, length);
	char *copy = xmalloc(used + 1);

	copy[used] = '\0';
	return memcpy(copy, text, used);
}

char *xstrdup(const char *text)
{
	return xmemdup(text, strlen(text) + 1);
}

char *xvasprintf(const char *format, va_list arguments)
{
	va_list measured;

	va_copy(measured, arguments);
	int length = vsnprintf(NULL, 0, format, measured);
	va_end(measured);

	size_t size = (size_t)MAX(length, 0) + 1;
	char *text = xcalloc(1, size);

	vsnprintf(text, size, format, arguments);
	return text;
}

char *xasprintf(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	char *text = xvasprintf(format, arguments);
	va_end(arguments);
	return text;
}
