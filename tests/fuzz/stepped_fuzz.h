/*
 * For a runtime whose frames are stepped. The target makes a small process that has one known
 * stack, with all of its memory, stack and registers in `image`. The input is changes to that:
 * three bytes each, an offset and a value. The stack is walked after each half of them, so caches
 * go stale too.
 */
#pragma once

#include <sys/uio.h>

#include "core/base/clock.h"
#include "core/base/reader.h"
#include "core/runtime/stepped_process.h"
#include "tests/fuzz/fuzz.h"

#define IMAGE_BASE UINT64_C(0x7f0000000000)
#define IMAGE_SIZE (8 * KIB)
#define STACK_WORDS 48
#define MAX_STACK 32
#define READS_PER_WALK_MAX 100000

static uint8_t image[IMAGE_SIZE];
static size_t image_used, reads;
static uint64_t registers, stack; /* their addresses */

/* Replaces the C library's. */
ssize_t process_vm_readv(pid_t pid, const struct iovec *lvec, unsigned long liovcnt,
			 const struct iovec *rvec, unsigned long riovcnt, unsigned long flags)
{
	uint64_t offset = (uintptr_t)rvec->iov_base - IMAGE_BASE;

	(void)pid, (void)flags;
	promise(liovcnt == 1 && riovcnt == 1 && reads++ < READS_PER_WALK_MAX);
	if (offset >= IMAGE_SIZE) {
		errno = EFAULT;
		return -1;
	}

	size_t size = MIN(lvec->iov_len, IMAGE_SIZE - offset);

	memcpy(lvec->iov_base, image + offset, size);
	return (ssize_t)size;
}

static inline uint64_t reserve(size_t size, size_t alignment)
{
	image_used = ALIGN_UP(image_used, alignment) + size;
	promise(image_used <= IMAGE_SIZE);
	return IMAGE_BASE + image_used - size;
}

static inline void put_bytes(uint64_t address, const void *bytes, size_t size)
{
	memcpy(image + (address - IMAGE_BASE), bytes, size);
}

static inline void put(uint64_t address, uint64_t value, size_t size)
{
	put_bytes(address, &value, size);
}

#define PUT_TEXT(address, text) put_bytes(address, text, sizeof(text) - 1)

static inline uint64_t add_bytes(const void *bytes, size_t size)
{
	uint64_t address = reserve(size, 8);

	put_bytes(address, bytes, size);
	return address;
}

#define ADD_WORDS(...) add_bytes((uint64_t[]){__VA_ARGS__}, sizeof((uint64_t[]){__VA_ARGS__}))
#define ADD_TEXT(text) add_bytes(text, sizeof(text))

static inline void set_register(unsigned number, uint64_t value)
{
	put(registers + 8 * (uint64_t)number, value, 8);
}

/* The target defines it. `code` is the DSO of all of the image. */
static struct runtime_process *make_process(struct dso *code);

/* The frames, innermost first, as "name:line;". */
static inline void walk_image(struct runtime_process *process, struct unwinder *unwinder,
			      struct address_map *map, struct buffer *frames)
{
	struct user_regs regs = {.valid = (UINT64_C(1) << ARCH_REG_COUNT) - 1};
	struct walk walk;
	struct runtime_sample input = {&walk, unwinder, .tid = 1};
	struct unwind_sample sample = {1,
				       clock_now(),
				       map,
				       &regs,
				       image + (stack - IMAGE_BASE),
				       8 * (size_t)STACK_WORDS,
				       stepped_begin_walk(process, &input)};
	struct unwind_thread *thread = unwind_thread_create();
	struct script_stack script = {0};

	reads = 0;
	memcpy(regs.value, image + (registers - IMAGE_BASE), sizeof(regs.value));
	unwinder_walk(unwinder, thread, &sample, &walk);
	stepped_add_frames(process, &input, &script);
	promise(walk.count <= MAX_STACK && walk.status < STACK_STATUS_COUNT);
	for (uint32_t depth = walk.count; depth--;) {
		promise(scope_depth(walk.frames[depth].scope) <= INLINED_SCOPES_MAX);
		for (const struct script_scope *at = walk.frames[depth].scope; at; at = at->caller)
			buffer_printf(frames, "%s:%u;", at->function->name, at->line);
	}
	unwind_thread_destroy(thread);
}

static inline void change_image(struct reader *input, size_t count)
{
	while (count--) {
		size_t offset = reader_u16(input) % image_used;

		image[offset] = reader_u8(input);
	}
}

/* With no changes, the frames must be `expected`. Neither runtime is read on another machine. */
static inline int fuzz_stepped(const uint8_t *data, size_t size, const char *expected)
{
	struct reader input = reader_over(data, size);
	struct dso_cache *dsos =
		dso_cache_create(&(struct dso_cache_options){.offline = true}, NULL);
	struct mapping_info info = {
		.pid = 1, .start = IMAGE_BASE, .end = IMAGE_BASE + IMAGE_SIZE, .path = "//anon"};
	struct mapping mapping = {info.start, info.end};
	struct address_map *map = address_map_create();
	struct unwinder *unwinder =
		unwinder_create(&(struct unwinder_options){.max_stack = MAX_STACK}, NULL);

	mapping.dso = dso_cache_map(dsos, &info, &mapping.offset);
	address_map_insert(map, &mapping);
	memset(image, 0, sizeof(image));
	image_used = 0;
	registers = reserve(8 * (size_t)ARCH_REG_COUNT, 8);
	stack = reserve(8 * (size_t)STACK_WORDS, 16);
	set_register(ARCH_SP, stack);

	struct runtime_process *process = make_process(mapping.dso);

	for (int half = 0; half < 2 && same_text(ARCH_NAME, "x86_64"); half++) {
		autobuffer struct buffer frames = {0};

		change_image(&input, (size / 3 + (size_t)half) / 2);
		walk_image(process, unwinder, map, &frames);
		if (size < 3 && !same_text(frames.data, expected))
			fprintf(stderr, "the frames are %s\n", buffer_text(&frames));
		promise(size >= 3 || same_text(frames.data, expected));
	}
	process->file->runtime->detach(process);
	unwinder_destroy(unwinder);
	address_map_destroy(map);
	dso_unref(mapping.dso);
	dso_cache_destroy(dsos);
	return 0;
}
