#include "unwind/eh_frame_image.h"

#include <dwarf.h>
#include <elf.h>

#include "unwind/arch/code.h"

#define TABLES_MAX (256 * MIB)

/* What .eh_frame_hdr starts with. */
struct table_header {
	uint8_t version, frame_encoding, count_encoding, row_encoding;
	int32_t frame; /* from the start of this header */
	uint32_t count;
};

struct image {
	Elf64_Ehdr file;
	Elf64_Phdr segment;
	struct table_header table;
	struct eh_frame_row rows[]; /* .eh_frame follows */
};

char *eh_frame_image_create(const struct eh_frame *frame, size_t *size)
{
	size_t table_size = sizeof(struct table_header) + frame->row_count * sizeof(*frame->rows);
	uint64_t table_address = frame->address - table_size;
	uint32_t shift = (uint32_t)(frame->table_base - table_address);

	if (table_size + frame->size > TABLES_MAX)
		return NULL;
	*size = offsetof(struct image, table) + table_size + frame->size;

	struct image *image = xmalloc(sizeof(*image) + table_size + frame->size);

	image->file = (Elf64_Ehdr){
		.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
			    EV_CURRENT},
		.e_type = ET_DYN,
		.e_machine = ARCH_ELF_MACHINE,
		.e_version = EV_CURRENT,
		.e_phoff = offsetof(struct image, segment),
		.e_ehsize = sizeof(image->file),
		.e_phentsize = sizeof(image->segment),
		.e_phnum = 1,
	};
	image->segment = (Elf64_Phdr){.p_type = PT_GNU_EH_FRAME,
				      .p_offset = offsetof(struct image, table),
				      .p_vaddr = table_address,
				      .p_filesz = table_size};
	image->table = (struct table_header){.version = 1,
					     .frame_encoding = DW_EH_PE_datarel | DW_EH_PE_sdata4,
					     .count_encoding = DW_EH_PE_udata4,
					     .row_encoding = DW_EH_PE_datarel | DW_EH_PE_sdata4,
					     .frame = (int32_t)table_size,
					     .count = (uint32_t)frame->row_count};
	for (size_t i = 0; i < frame->row_count; i++) {
		image->rows[i].start = (int32_t)((uint32_t)frame->rows[i].start + shift);
		image->rows[i].fde = (int32_t)((uint32_t)frame->rows[i].fde + shift);
	}
	memcpy(image->rows + frame->row_count, frame->bytes, frame->size);
	return (char *)image;
}
