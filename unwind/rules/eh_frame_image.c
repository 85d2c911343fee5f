#include "unwind/rules/eh_frame_image.h"

#include <dwarf.h>
#include <elf.h>

#include "core/base/reader.h"
#include "unwind/arch/code.h"

#define ENTRY_MAX MIB
#define LENGTH_SIZE sizeof(uint32_t)

/* .eh_frame_hdr, with a table of one row. Its offsets are from its own start. */
struct search_table {
	uint8_t version, frame_encoding, count_encoding, row_encoding;
	int32_t frame;
	uint32_t count;
	struct eh_frame_row row;
};

struct tiny_elf {
	Elf64_Ehdr file;
	Elf64_Phdr segment;
	struct search_table table;
	uint8_t entries[]; /* the common part (CIE), then the entry (FDE) */
};

/* Returns an entry's bytes, positioned just after its length field. */
static struct reader entry_bytes(const struct eh_frame *frame, uint64_t offset)
{
	struct reader all = reader_over(frame->bytes, frame->size);

	reader_seek(&all, offset);

	uint64_t length = reader_u32(&all);

	reader_seek(&all, length > ENTRY_MAX ? UINT64_MAX : offset);

	struct reader entry = reader_part(&all, LENGTH_SIZE + length);

	reader_skip(&entry, LENGTH_SIZE);
	return entry;
}

/* The FDE keeps its address, since it stores the function's address relative to its own. */
static void write_headers(struct tiny_elf *image, const struct eh_frame_entry *entry,
			  size_t common_size)
{
	uint64_t table_address = entry->fde - common_size - sizeof(image->table);

	image->file = (Elf64_Ehdr){
		.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
			    EV_CURRENT},
		.e_type = ET_DYN,
		.e_machine = ARCH_ELF_MACHINE,
		.e_version = EV_CURRENT,
		.e_phoff = offsetof(struct tiny_elf, segment),
		.e_ehsize = sizeof(image->file),
		.e_phentsize = sizeof(image->segment),
		.e_phnum = 1,
	};
	image->segment = (Elf64_Phdr){.p_type = PT_GNU_EH_FRAME,
				      .p_offset = offsetof(struct tiny_elf, table),
				      .p_vaddr = table_address,
				      .p_filesz = sizeof(image->table)};
	image->table = (struct search_table){
		.version = 1,
		.frame_encoding = DW_EH_PE_datarel | DW_EH_PE_sdata4,
		.count_encoding = DW_EH_PE_udata4,
		.row_encoding = DW_EH_PE_datarel | DW_EH_PE_sdata4,
		.frame = sizeof(image->table),
		.count = 1,
		.row = {(int32_t)(entry->start - table_address),
			(int32_t)(entry->fde - table_address)},
	};
}

char *eh_frame_image_create(const struct eh_frame *frame, const struct eh_frame_entry *entry,
			    size_t *size)
{
	uint64_t offset = entry->fde - frame->address;
	struct reader own = entry_bytes(frame, offset);
	struct reader common = entry_bytes(frame, offset + LENGTH_SIZE - reader_u32(&own));

	if (own.failed || common.failed)
		return NULL;
	*size = offsetof(struct tiny_elf, entries) + common.size + own.size;

	struct tiny_elf *image = xcalloc(1, sizeof(*image) + common.size + own.size);
	uint32_t to_common = (uint32_t)(common.size + LENGTH_SIZE);

	write_headers(image, entry, common.size);
	memcpy(image->entries, common.data, common.size);
	memcpy(image->entries + common.size, own.data, own.size);
	memcpy(image->entries + to_common, &to_common, sizeof(to_common));
	return (char *)image;
}
