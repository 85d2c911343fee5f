#include "symbols/elf/elf_symbols.h"

#define VERSION_HIDDEN 0x8000

/* A sparse file can declare any number of symbols and take no disk space. */
#define SYMBOLS_MAX ((size_t)16 << 20)

static size_t entry_size(const struct elf_symbols *symbols)
{
	return symbols->is_64_bit ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);
}

static void set_count(struct elf_symbols *symbols, size_t count)
{
	const struct reader *names = &symbols->names;

	symbols->damaged = !names->size || names->data[names->size - 1] || count > SYMBOLS_MAX ||
			   count > symbols->entries.size / entry_size(symbols);
	symbols->count = symbols->damaged ? 0 : count;
}

static struct elf_symbols from_section(const struct elf_file *file, uint32_t type)
{
	const struct elf_section *section = elf_section_of_type(file, type);
	struct elf_symbols symbols = {0};

	if (!section)
		return symbols;
	symbols.is_64_bit = file->is_64_bit;
	symbols.entries = section->bytes;
	if (section->link < file->sections.count)
		symbols.names = file->sections.items[section->link].bytes;
	set_count(&symbols, section->bytes.size / entry_size(&symbols));
	return symbols;
}

struct elf_symbols elf_symtab(const struct elf_file *file)
{
	return from_section(file, SHT_SYMTAB);
}

/* The last symbol is the one that ends the chain of the highest bucket. */
static size_t count_by_gnu_hash(const struct elf_file *file, struct reader table)
{
	uint32_t bucket_count = reader_u32(&table), first = reader_u32(&table);
	uint32_t filter_words = reader_u32(&table);
	size_t last = 0;

	reader_u32(&table); /* the filter's shift */
	reader_array(&table, filter_words, file->is_64_bit ? 8 : 4);
	for (size_t i = 0; i < MIN(bucket_count, SYMBOLS_MAX) && !table.failed; i++) {
		size_t start = reader_u32(&table);

		last = MAX(last, start);
	}
	if (last < first)
		return first;
	reader_array(&table, last - first, sizeof(uint32_t));
	while (last < SYMBOLS_MAX && !(reader_u32(&table) & 1) && !table.failed)
		last++;
	return last + 1;
}

static struct elf_symbols from_dynamic_segment(const struct elf_file *file)
{
	uint64_t hash = elf_dynamic(file, DT_HASH), gnu_hash = elf_dynamic(file, DT_GNU_HASH);
	struct reader names = elf_bytes_at(file, elf_dynamic(file, DT_STRTAB));
	struct elf_symbols symbols = {
		.entries = elf_bytes_at(file, elf_dynamic(file, DT_SYMTAB)),
		.names = reader_part(&names, elf_dynamic(file, DT_STRSZ)),
		.is_64_bit = file->is_64_bit,
	};

	if (hash) {
		struct reader chain_count = reader_from(elf_bytes_at(file, hash), sizeof(uint32_t));

		set_count(&symbols, reader_u32(&chain_count));
	} else if (gnu_hash) {
		set_count(&symbols, count_by_gnu_hash(file, elf_bytes_at(file, gnu_hash)));
	}
	return symbols;
}

struct elf_symbols elf_dynsym(const struct elf_file *file)
{
	struct elf_symbols symbols = from_section(file, SHT_DYNSYM);
	uint64_t versions = elf_dynamic(file, DT_VERSYM);

	if (!symbols.count)
		symbols = from_dynamic_segment(file);
	if (versions)
		symbols.versions = elf_bytes_at(file, versions);
	return symbols;
}

struct elf_symbol elf_symbol_at(const struct elf_symbols *symbols, size_t position)
{
	struct reader entry = reader_from(symbols->entries, position * entry_size(symbols));
	struct reader version = reader_from(symbols->versions, position * sizeof(uint16_t));
	Elf32_Sym narrow;
	Elf64_Sym raw;

	if (symbols->is_64_bit) {
		reader_copy(&entry, sizeof(raw), &raw);
	} else {
		reader_copy(&entry, sizeof(narrow), &narrow);
		raw = (Elf64_Sym){narrow.st_name,  narrow.st_info,  narrow.st_other,
				  narrow.st_shndx, narrow.st_value, narrow.st_size};
	}

	bool named = raw.st_name && raw.st_name < symbols->names.size;

	return (struct elf_symbol){
		.name = named ? (const char *)symbols->names.data + raw.st_name : "",
		.address = raw.st_value,
		.size = raw.st_size,
		.type = ELF64_ST_TYPE(raw.st_info),
		.binding = ELF64_ST_BIND(raw.st_info),
		.defined = named && raw.st_shndx != SHN_UNDEF && raw.st_shndx != SHN_ABS,
		.hidden = ELF64_ST_VISIBILITY(raw.st_other) != STV_DEFAULT,
		.old_version = reader_u16(&version) & VERSION_HIDDEN,
	};
}
