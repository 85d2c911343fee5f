#include "symbols/dso/go_module.h"

#include "symbols/elf/relocations.h"

/* Each takes a pass over the relocations. A real binary has one pointer to its table. */
#define CANDIDATES_MAX 8

typedef VEC(uint64_t) address_list;

static void find_relocated_pointers(const struct elf_file *file, uint64_t target,
				    address_list *found)
{
	struct reader relocations = elf_relocations(file);
	struct relocated_word word;

	while (found->count < CANDIDATES_MAX && elf_next_relocated_word(&relocations, &word))
		if (word.value == target)
			vec_push(found, word.address);
}

static void find_stored_pointers(const struct elf_file *file, bool is_64_bit, uint64_t target,
				 address_list *found)
{
	vec_each(segment, &file->segments) {
		struct reader bytes = elf_segment_bytes(file, segment);

		if (segment->type != PT_LOAD || !(segment->flags & PF_W))
			continue;
		while (found->count < CANDIDATES_MAX && reader_left(&bytes)) {
			uint64_t address = segment->address + bytes.position;

			if (reader_word(&bytes, is_64_bit) == target)
				vec_push(found, address);
		}
	}
}

static struct go_module read_module(const struct elf_file *file, bool is_64_bit, uint64_t address)
{
	struct go_module module;
	struct reader rest = elf_bytes_at(file, address);
	struct reader stored = reader_part(&rest, MIN(rest.size, sizeof(module)));
	autofree uint8_t *copy = elf_relocated_copy(file, address, stored);
	struct reader words = reader_over(copy, stored.size);

	for (size_t i = 0; i < GO_MODULE_WORDS; i++)
		module.words[i] = reader_word(&words, is_64_bit);
	return module;
}

struct go_module go_module_find(const struct elf_file *file, bool is_64_bit, uint64_t table,
				uint64_t names)
{
	autovec address_list candidates = {0};

	find_relocated_pointers(file, table, &candidates);
	find_stored_pointers(file, is_64_bit, table, &candidates);
	vec_each(address, &candidates) {
		struct go_module module = read_module(file, is_64_bit, *address);

		if (module.words[1] == names)
			return module;
	}
	return (struct go_module){0};
}
