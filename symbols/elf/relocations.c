#include "symbols/elf/relocations.h"

struct reader elf_relocations(const struct elf_file *file)
{
	uint64_t address = file->is_64_bit ? elf_dynamic(file, DT_RELA) : 0;
	struct reader rest = elf_bytes_at(file, address);

	return reader_part(&rest, address ? elf_dynamic(file, DT_RELASZ) : 0);
}

bool elf_next_relocated_word(struct reader *relocations, struct relocated_word *word)
{
	Elf64_Rela entry;

	while (reader_left(relocations) >= sizeof(entry)) {
		reader_copy(relocations, sizeof(entry), &entry);
		if (entry.r_info == R_X86_64_RELATIVE || entry.r_info == R_AARCH64_RELATIVE) {
			*word = (struct relocated_word){entry.r_offset, (uint64_t)entry.r_addend};
			return true;
		}
	}
	return false;
}

uint8_t *elf_relocated_copy(const struct elf_file *file, uint64_t address, struct reader bytes)
{
	struct reader relocations = elf_relocations(file);
	uint8_t *copy = xmalloc(bytes.size);
	struct relocated_word word;

	reader_copy(&bytes, bytes.size, copy);
	while (elf_next_relocated_word(&relocations, &word)) {
		uint64_t at = word.address - address;

		if (at < bytes.size && bytes.size - at >= sizeof(word.value))
			memcpy(copy + at, &word.value, sizeof(word.value));
	}
	return copy;
}
