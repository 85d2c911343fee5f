#include "symbols/elf/machine_code.h"

#define LONGEST_SCAN ((uint64_t)2048)

#define X86_ENDBR64 0xfa1e0ff3
#define X86_JUMP 0xe9
#define X86_PUSH 0x68
#define X86_JUMP_INDIRECT 0x25ff

#define ARM64_ADRP_MASK 0x9f000000
#define ARM64_ADRP 0x90000000
#define ARM64_IMMEDIATE_MASK 0xffc00000
#define ARM64_ADD 0x91000000
#define ARM64_LOAD 0xf9400000

static struct reader code_at(const struct elf_file *file, uint64_t start, uint64_t size)
{
	struct reader rest = elf_bytes_at(file, start);

	return reader_part(&rest, MIN(MIN(size, LONGEST_SCAN), rest.size));
}

static void add(struct addresses *list, uint64_t address)
{
	for (size_t i = 0; i < list->count; i++)
		if (list->items[i] == address)
			return;
	if (list->count < ARRAY_SIZE(list->items))
		list->items[list->count++] = address;
}

/* Reads the displacement that ends an instruction, and returns the address that it refers to. */
static uint64_t x86_relative(struct reader *code, uint64_t start)
{
	int32_t displacement = (int32_t)reader_u32(code);

	return code->failed ? 0 : start + code->position + (uint64_t)displacement;
}

/* An address takes two instructions: adrp for its page, then `opcode` with the rest. */
static void arm64_pairs(struct reader code, uint64_t start, uint32_t opcode, struct addresses *list)
{
	uint64_t pages[32] = {0};

	while (reader_left(&code)) {
		uint64_t page = (start + code.position) & ~(uint64_t)0xfff;
		uint32_t word = reader_u32(&code), source = word >> 5 & 31;
		uint64_t rest = (uint64_t)(word >> 10 & 0xfff) * (opcode == ARM64_LOAD ? 8 : 1);

		if ((word & ARM64_ADRP_MASK) == ARM64_ADRP) {
			uint64_t distance = (word >> 5 & 0x7ffff) << 2 | (word >> 29 & 3);

			pages[word & 31] = page + (((distance ^ 0x100000) - 0x100000) << 12);
		} else if ((word & ARM64_IMMEDIATE_MASK) == opcode && pages[source]) {
			add(list, pages[source] + rest);
		}
	}
}

void code_jump_slots(const struct elf_file *file, uint64_t start, uint64_t size,
		     struct addresses *slots)
{
	struct reader code = code_at(file, start, size);

	slots->count = 0;
	if (file->machine == EM_AARCH64)
		arm64_pairs(code, start, ARM64_LOAD, slots);
	for (; file->machine == EM_X86_64 && reader_left(&code); reader_skip(&code, 1)) {
		struct reader at = code;

		if (reader_u16(&at) == X86_JUMP_INDIRECT)
			add(slots, x86_relative(&at, start));
	}
}

void code_taken_addresses(const struct elf_file *file, uint64_t start, uint64_t size,
			  struct addresses *taken)
{
	struct reader code = code_at(file, start, size);

	taken->count = 0;
	if (file->machine == EM_AARCH64)
		arm64_pairs(code, start, ARM64_ADD, taken);
	for (; file->machine == EM_X86_64 && reader_left(&code); reader_skip(&code, 1)) {
		struct reader at = code;

		/* lea DISPLACEMENT(%rip), %REGISTER */
		if ((reader_u8(&at) & 0xfb) == 0x48 && reader_u8(&at) == 0x8d &&
		    (reader_u8(&at) & 0xc7) == 0x05)
			add(taken, x86_relative(&at, start));
	}
}

static void skip_landing_pad(struct reader *code)
{
	struct reader after = *code;

	if (reader_u32(&after) == X86_ENDBR64)
		*code = after;
}

uint64_t code_jump_target(const struct elf_file *file, uint64_t start, uint64_t size)
{
	struct reader code = code_at(file, start, size);

	skip_landing_pad(&code);
	if (file->machine != EM_X86_64 || reader_u8(&code) != X86_JUMP)
		return 0;
	return x86_relative(&code, start);
}

bool code_lazy_stub(const struct elf_file *file, uint64_t start, uint32_t *relocation)
{
	struct reader code = elf_bytes_at(file, start);

	skip_landing_pad(&code);
	if (file->machine != EM_X86_64 || reader_u8(&code) != X86_PUSH)
		return false;
	*relocation = reader_u32(&code);
	return !code.failed;
}
