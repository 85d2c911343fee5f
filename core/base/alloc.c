#include "core/base/alloc.h"

#include <malloc.h>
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

static void advise(const void *memory, size_t size, int advice)
{
	uintptr_t page = (uintptr_t)getpagesize(), start = (uintptr_t)memory & ~(page - 1);

	madvise((void *)start, (uintptr_t)memory + size - start, advice);
}

static inline void *allocate(void *old, size_t count, size_t size, bool zeroed)
{
	count = MAX(count, 1);
	size = MAX(size, 1);
	for (int attempt = 0; attempt < 2; attempt++) {
		void *memory = zeroed ? calloc(count, size) : reallocarray(old, count, size);

		/* Huge pages save most page faults in the tables of a large query. */
		if (unlikely(memory && count * size >= LARGE_TABLE))
			advise(memory, count * size, MADV_HUGEPAGE);
		if (likely(memory))
			return memory;

		void *pages = atomic_exchange(&reserve, NULL);

		atomic_store(&exhausted, true);
		if (pages)
			munmap(pages, RESERVE_SIZE);
	}
	on_no_memory();
	abort();
}

void *xreallocarray(void *old, size_t count, size_t size)
{
	return allocate(old, count, size, false);
}

void *xcalloc(size_t count, size_t size)
{
	return allocate(NULL, count, size, true);
}

void *xmalloc(size_t size)
{
	return xreallocarray(NULL, 1, size);
}

void *xmalloc_small_pages(size_t size)
{
	void *memory = xmalloc(size);

	advise(memory, size, MADV_NOHUGEPAGE);
	return memory;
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
	return FORMATTED(format);
}

void alloc_trim(void)
{
#ifdef HAVE_MALLOC_TRIM
	malloc_trim(0);
#endif
}
