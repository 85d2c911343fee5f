#include "core/format/io/scratch.h"

#include <fcntl.h>

/* Small, since most reads are of a few bytes at a random offset. */
#define PAGE_BYTES KIB

/* /tmp is often in memory. */
static const char *folder(void)
{
	return secure_getenv("TMPDIR") ?: "/var/tmp";
}

static void create_file(struct scratch *scratch)
{
	autoclose int fd = open(folder(), O_TMPFILE | O_EXCL | O_RDWR | O_CLOEXEC, 0600);

	scratch->file = fd >= 0 ? fdopen(fd, "w+") : tmpfile();
	if (scratch->file) {
		take_descriptor(&fd);
		return;
	}
	notice_warning(scratch->notices, "no-temporary-file", folder(), strerror(errno));
	scratch->max_memory = 0;
}

static void replace_page(struct scratch *scratch, struct scratch_page *page, uint64_t number)
{
	int fd = fileno(scratch->file);

	/* A short write sets no errno. */
	errno = ENOSPC;
	if (page->dirty && !scratch->failure &&
	    RETRY(pwrite(fd, page->bytes, PAGE_BYTES, (off_t)(page->number * PAGE_BYTES))) !=
		    (ssize_t)PAGE_BYTES)
		scratch->failure = errno;
	memset(page->bytes, 0, PAGE_BYTES);
	if (!scratch->failure &&
	    RETRY(pread(fd, page->bytes, PAGE_BYTES, (off_t)(number * PAGE_BYTES))) < 0)
		scratch->failure = errno;
	page->number = number;
	page->dirty = false;
}

static struct scratch_page *page_at(struct scratch *scratch, uint64_t offset)
{
	uint64_t number = offset / PAGE_BYTES, fitting = howmany(scratch->max_memory, PAGE_BYTES);

	if (unlikely(fitting && number >= fitting && !scratch->file))
		create_file(scratch);

	size_t slot = scratch->file && fitting ? number % fitting : number;

	vec_extend(&scratch->cache, slot + 1);

	struct scratch_page *page = &scratch->cache.items[slot];

	if (!page->bytes)
		*page = (struct scratch_page){slot, .bytes = xcalloc(1, PAGE_BYTES)};
	if (page->number != number)
		replace_page(scratch, page, number);
	return page;
}

void scratch_read(struct scratch *scratch, uint64_t offset, void *bytes, size_t size)
{
	for (size_t done = 0, part; done < size; done += part) {
		size_t start = (offset + done) % PAGE_BYTES;

		part = MIN(size - done, PAGE_BYTES - start);
		memcpy((char *)bytes + done, page_at(scratch, offset + done)->bytes + start, part);
	}
	if (scratch->failure && size)
		memset(bytes, 0, size);
}

void scratch_write(struct scratch *scratch, uint64_t offset, const void *bytes, size_t size)
{
	for (size_t done = 0, part; done < size; done += part) {
		struct scratch_page *page = page_at(scratch, offset + done);
		size_t start = (offset + done) % PAGE_BYTES;

		part = MIN(size - done, PAGE_BYTES - start);
		memcpy(page->bytes + start, (const char *)bytes + done, part);
		page->dirty = true;
	}
}

uint64_t scratch_reserve(struct scratch *scratch, size_t size)
{
	scratch->size += size;
	return scratch->size - size;
}

uint64_t scratch_add(struct scratch *scratch, const void *bytes, size_t size)
{
	uint64_t offset = scratch_reserve(scratch, size);

	scratch_write(scratch, offset, bytes, size);
	return offset;
}

struct error *scratch_check(const struct scratch *scratch)
{
	if (!scratch->failure)
		return NULL;
	return error_new("cannot use a temporary file (%s); set TMPDIR, or raise --max-memory",
			 strerror(scratch->failure));
}

size_t scratch_memory(const struct scratch *scratch)
{
	return scratch->cache.count * PAGE_BYTES;
}

void scratch_free(struct scratch *scratch)
{
	vec_each(page, &scratch->cache)
		free(page->bytes);
	vec_free(&scratch->cache);
	if (scratch->file)
		fclose(take(scratch->file));
}
