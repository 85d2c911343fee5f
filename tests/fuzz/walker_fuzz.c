/*
 * The walker on random stacks, over this program's own code and libraries. The input is a run of
 * samples. Each word of one is four bytes: a kind, and a number that the kind makes into a code
 * address, a stack address or itself, so that walks get beyond their first frame.
 */
#include "core/base/clock.h"
#include "core/base/reader.h"
#include "tests/fuzz/fuzz.h"
#include "tests/unit/own_code.h"
#include "unwind/unwinder.h"

#define STACK_BASE UINT64_C(0x7ff000000000)
#define MAX_STACK 24
#define METHODS (UNWIND_LIBUNWIND + 1)

static struct address_map *own_code(void)
{
	static struct dso_cache *cache;
	static struct address_map *map;

	if (!cache) {
		cache = dso_cache_create(&(struct dso_cache_options){0}, NULL);
		map = map_own_code(cache);
	}
	return map;
}

static uint64_t read_word(struct reader *input)
{
	uint32_t word = reader_u32(input), kind = word & 0xff, number = word >> 8;
	const struct mapping *code = kind < 128 ? address_map_at(own_code(), kind % 16) : NULL;

	if (code)
		return code->start + number % (code->end - code->start);
	if (kind < 224)
		return STACK_BASE + (uint64_t)(number % 300) * (kind < 216 ? 8 : 1);
	return kind < 240 ? number : -(uint64_t)number;
}

static void check(const struct walk *walk)
{
	promise(walk->count <= MAX_STACK && walk->known <= walk->count);
	promise(walk->status < STACK_STATUS_COUNT && walk->wanted_copy <= 65528);
	promise(walk->count > walk->joined || (!walk->joined && stack_is_cut(walk->status)));
	promise(walk->joined || walk->status != STACK_JOINED);
	for (uint32_t i = 0; i + 1 < walk->count; i++)
		promise(walk->frames[i].dso);
}

static void walk_one(struct reader *input, struct unwinder *unwinder, struct unwind_thread *memory,
		     uint64_t time)
{
	uint8_t flags = reader_u8(input), count = reader_u8(input);
	autofree uint64_t *words = xcalloc(MAX(count, 1), sizeof(*words));
	struct user_regs regs = {0};
	struct unwind_sample sample = {.tid = 1,
				       .time = time,
				       .map = own_code(),
				       .regs = &regs,
				       .stack = (const uint8_t *)words,
				       .stack_size = count * sizeof(*words)};
	struct walk walk;

	for (unsigned number = 0; number < ARCH_REG_COUNT; number++)
		regs_set(&regs, number, number == ARCH_PC || (flags & 1) ? read_word(input) : 0);
	if (!(flags & 2))
		regs.value[ARCH_SP] = STACK_BASE;
	if (flags & 4)
		regs.valid = UINT64_C(1) << ARCH_SP | UINT64_C(1) << ARCH_PC;
	for (size_t i = 0; i < count; i++)
		words[i] = read_word(input);
	if (flags & 8)
		unwinder_adopt_chain(unwinder, memory, &sample, words, count, &walk);
	else
		unwinder_walk(unwinder, memory, &sample, &walk);
	check(&walk);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct reader input = reader_over(data, size);
	struct unwinder_options options = {.method = reader_u8(&input) % METHODS,
					   .max_stack = MAX_STACK};
	struct unwinder *unwinder = unwinder_create(&options, NULL);
	struct unwind_thread *memory = unwind_thread_create();

	for (uint64_t time = SECOND; reader_left(&input); time += reader_u8(&input) * MILLISECOND)
		walk_one(&input, unwinder, memory, time);
	unwind_thread_destroy(memory);
	unwinder_destroy(unwinder);
	return 0;
}
