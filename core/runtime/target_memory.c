#include "core/runtime/target_memory.h"

#include "core/base/alloc.h"
#include "core/base/clock.h"
#include "core/base/hash.h"
#include "core/base/remote_memory.h"

/* A line lies within one page, so it is readable as a whole or not at all. */
#define LINE_SIZE 1024
#define LINE_COUNT 512

struct memory_line {
	uint64_t address;
	uint64_t fetched; /* by clock_now, just before the read; 0 if the line is empty */
	bool is_readable;
	uint8_t bytes[LINE_SIZE];
};

void target_begin_sample(struct target_memory *memory, uint64_t time)
{
	memory->sampled = time;
	if (time >= memory->fresh)
		memory->fresh = clock_now();
}

static bool fetch(struct target_memory *memory, uint64_t address, void *bytes, size_t size)
{
	if (memory->is_denied || memory->is_gone)
		return false;

	ssize_t got = remote_read(memory->pid, address, bytes, size);

	if (got < 0 && errno == ESRCH && memory->tid != memory->pid)
		got = remote_read(memory->tid, address, bytes, size);
	memory->is_denied = got < 0 && remote_read_is_denied(errno);
	memory->is_gone = got < 0 && errno == ESRCH;
	return got == (ssize_t)size;
}

static const struct memory_line *line_at(struct target_memory *memory, uint64_t since,
					 uint64_t address)
{
	if (unlikely(!memory->lines))
		memory->lines = xcalloc(LINE_COUNT, sizeof(*memory->lines));

	struct memory_line *line = &memory->lines[hash_word(address) % LINE_COUNT];

	/* Keep a failure for one burst, or each entry of a bad table would cost a system call. */
	uint64_t oldest = MAX(since, line->is_readable ? 1 : MAX(memory->fresh, 1));

	if (line->address != address || line->fetched < oldest) {
		line->address = address;
		line->fetched = clock_now();
		line->is_readable = fetch(memory, address, line->bytes, LINE_SIZE);
		if (memory->is_gone)
			line->fetched = 0; /* another thread may still be alive to read through */
	}
	return line->is_readable ? line : NULL;
}

static bool read_lines(struct target_memory *memory, uint64_t since, uint64_t address,
		       uint8_t *bytes, size_t size)
{
	for (size_t done = 0, part; done < size; done += part) {
		size_t offset = (address + done) % LINE_SIZE;
		const struct memory_line *line = line_at(memory, since, address + done - offset);

		if (!line)
			return false;
		part = MIN(size - done, LINE_SIZE - offset);
		memcpy(bytes + done, line->bytes + offset, part);
	}
	return true;
}

bool target_read_since(struct target_memory *memory, uint64_t since, uint64_t address, void *bytes,
		       size_t size)
{
	/* Offsets from a null pointer are common here, and not worth a system call. */
	if (address >= LINE_SIZE &&
	    (size > LINE_SIZE ? fetch(memory, address, bytes, size)
			      : read_lines(memory, since, address, bytes, size)))
		return true;
	memset(bytes, 0, size);
	return false;
}

void target_string(struct target_memory *memory, uint64_t address, char *text, size_t size)
{
	for (size_t done = 0, part; done < size; done += part) {
		part = MIN(size - done, LINE_SIZE - (address + done) % LINE_SIZE);
		if (!target_read(memory, address + done, text + done, part))
			*text = '\0';
		if (memchr(text + done, '\0', part))
			return;
	}
	text[size - 1] = '\0';
}

void target_memory_free(struct target_memory *memory)
{
	free(take(memory->lines));
}
