#include "symbols/elf/plt.h"

#include "symbols/elf/elf_symbols.h"
#include "symbols/elf/machine_code.h"

#define USUAL_STUB_SIZE 16

static struct reader dynamic_table(const struct elf_file *file, uint64_t tag, uint64_t size_tag)
{
	struct reader rest = elf_bytes_at(file, elf_dynamic(file, tag));

	return reader_part(&rest, elf_dynamic(file, size_tag));
}

static struct reader stub_relocations(const struct elf_file *file)
{
	const struct elf_section *section = elf_section_named(file, ".rela.plt");

	return section ? section->bytes : dynamic_table(file, DT_JMPREL, DT_PLTRELSZ);
}

static void use_relocation(const struct elf_file *file, const Elf64_Rela *relocation,
			   struct plt_stub *stub)
{
	struct elf_symbols symbols = elf_dynsym(file);
	size_t position = ELF64_R_SYM(relocation->r_info);
	const char *name = elf_symbol_at(&symbols, position).name;

	if (!position)
		stub->resolver = (uint64_t)relocation->r_addend;
	else if (*name)
		stub->symbol = name;
}

static bool match_slots(const struct elf_file *file, struct reader relocations,
			const struct addresses *slots, struct plt_stub *stub)
{
	Elf64_Rela relocation;

	while (slots->count && reader_left(&relocations)) {
		reader_copy(&relocations, sizeof(relocation), &relocation);
		if (!relocation.r_info)
			break;
		for (size_t i = 0; i < slots->count; i++) {
			if (relocation.r_offset == slots->items[i]) {
				use_relocation(file, &relocation, stub);
				return true;
			}
		}
	}
	return false;
}

static void match_lazy_stub(const struct elf_file *file, struct plt_stub *stub)
{
	struct reader relocations = stub_relocations(file);
	Elf64_Rela relocation;
	uint32_t position;

	if (!code_lazy_stub(file, stub->start, &position))
		return;
	reader_array(&relocations, position, sizeof(relocation));
	reader_copy(&relocations, sizeof(relocation), &relocation);
	use_relocation(file, &relocation, stub);
}

/* If the linker wrote no entry size, a jump in each of the first two words means 8-byte stubs. */
static uint64_t stub_size(const struct elf_file *file, const struct elf_section *section)
{
	struct addresses first, second;

	if (section->entry_size >= 8 && section->entry_size <= 32)
		return section->entry_size;
	code_jump_slots(file, section->address, 8, &first);
	code_jump_slots(file, section->address + 8, 8, &second);
	return section->size == 8 || (first.count && second.count) ? 8 : USUAL_STUB_SIZE;
}

bool plt_find(const struct elf_file *file, uint64_t address, struct plt_stub *stub)
{
	const struct elf_section *section = elf_code_section_at(file, address);
	bool in_table = section &&
			(starts_with(section->name, ".plt") || same_text(section->name, ".iplt"));
	uint64_t size = in_table ? stub_size(file, section) : USUAL_STUB_SIZE;
	uint64_t start = address - (address - (in_table ? section->address : 0)) % size;
	struct addresses slots;

	if (!file->is_64_bit || (!in_table && file->sections.count))
		return false;
	*stub = (struct plt_stub){.start = start, .end = start + size};
	code_jump_slots(file, start, size, &slots);

	/* With no section headers, any code that jumps through a PLT slot counts as a stub. */
	if (match_slots(file, stub_relocations(file), &slots, stub))
		return true;
	if (in_table && !match_slots(file, dynamic_table(file, DT_RELA, DT_RELASZ), &slots, stub))
		match_lazy_stub(file, stub);
	return in_table;
}
