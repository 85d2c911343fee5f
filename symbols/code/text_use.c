#include "symbols/code/text_use.h"

#include "symbols/dso/dso_private.h"
#include "symbols/elf/machine_code.h"

/* One window's addresses fit in `struct addresses`. Windows overlap, so that no load is split. */
#define WINDOW_SIZE ((uint64_t)448)

#define X86_MOVE_IMMEDIATE 0xb8 /* plus the register's number */

static bool is_text_at(const struct elf_file *file, uint64_t address, const char *prefix)
{
	struct reader rest = elf_bytes_at(file, address);
	const void *text = reader_bytes(&rest, strlen(prefix));

	return text && memcmp(text, prefix, strlen(prefix)) == 0;
}

/* A program that is linked at a fixed address has the string's address in the instruction. */
static bool moves_text(const struct elf_file *file, uint64_t start, uint64_t end,
		       const char *prefix)
{
	struct reader rest = elf_bytes_at(file, start);
	struct reader code = reader_part(&rest, MIN(end - start, rest.size));

	while (reader_left(&code)) {
		bool is_move = (reader_u8(&code) & ~7) == X86_MOVE_IMMEDIATE;
		struct reader operand = code;

		if (is_move && is_text_at(file, reader_u32(&operand), prefix))
			return true;
	}
	return false;
}

bool code_uses_text(const struct dso *dso, uint64_t start, uint64_t end, const char *prefix)
{
	const struct elf_file *file = dso->file;
	struct addresses taken;

	if (!file || end <= start)
		return false;

	uint64_t size = MIN(end - start, elf_bytes_at(file, start).size);

	for (uint64_t at = 0; at < size; at += WINDOW_SIZE / 2) {
		code_taken_addresses(file, start + at, MIN(WINDOW_SIZE, size - at), &taken);
		for (size_t i = 0; i < taken.count; i++)
			if (is_text_at(file, taken.items[i], prefix))
				return true;
	}
	return file->machine == EM_X86_64 && file->type == ET_EXEC &&
	       moves_text(file, start, end, prefix);
}
